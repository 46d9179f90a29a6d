"""What the page's frame needs: the runs, and what suits each."""

from typing import Any

from glassnet.lab import plans
from glassnet.lab.bench import Bench
from glassnet.lab.damage import CORRUPTIONS
from glassnet.lab.query import Query
from glassnet.lab.subject import Subject
from glassnet.report.style import DIVERGING


def runs(bench: Bench, query: Query) -> dict[str, Any]:
    return {
        "runs": [_about(number, subject, bench.runs[number].state) for number, subject in bench.subjects().items()],
        "training": bench.training and bench.training[0],
        "diverging": DIVERGING,
        "activations": plans.ACTIVATIONS,
        "rates": plans.RATES,
    }


def _about(number: int, subject: Subject, state: str) -> dict[str, Any]:
    model, has_pixels = subject.model, subject.model.encoder.is_pixels
    return {
        "id": number,
        "name": subject.name,
        "state": state,
        "data": f"{subject.dataset.checksum} {subject.recipe.fold} {len(subject.test)}",
        "hasImages": subject.has_images,
        "hasHandwriting": subject.has_handwriting,
        "views": model.task.lab_views,
        "measure": {"name": model.task.measure.name, "isShare": model.task.measure.is_share},
        "hasClasses": model.task.has_classes,
        "hasColumns": model.encoder.has_columns,
        "classes": subject.classes,
        "outputs": subject.output_names,
        "parameters": model.parameters.count,
        "testCount": len(subject.test),
        "wholeTestCount": len(subject.splits.test),
        "hidden": [
            {
                "name": name,
                "noun": layer.noun,
                "hasStart": name in model.start,
                "title": subject.title(layer),
                "count": model.parameters[name].shape[-1],
                "position": layer.output_position,
            }
            for name, layer in subject.hidden.items()
        ],
        "lastPosition": len(model.network.bound_layers) - 1,
        "takesNoise": has_pixels or model.encoder.has_columns,
        "corruptions": list(CORRUPTIONS) if has_pixels and len(model.sample_shape) in (2, 3) else [],
        "takesAttacks": has_pixels and model.task.has_class_logits,
        "form": plans.first_form(subject.dataset),
    }

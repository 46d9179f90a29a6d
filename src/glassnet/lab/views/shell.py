"""What the page's frame needs: the runs, and what suits each."""

from typing import Any

from glassnet.lab import plans
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession
from glassnet.lab.stress_tests import CORRUPTIONS
from glassnet.report.style import DIVERGING


def runs(session: LabSession, query: Query) -> dict[str, Any]:
    return {
        "runs": [_about(number, context, session.runs[number].state) for number, context in session.contexts().items()],
        "training": session.training and session.training[0],
        "diverging": DIVERGING,
        "activations": plans.ACTIVATIONS,
        "rates": plans.RATES,
    }


def _about(number: int, context: RunContext, state: str) -> dict[str, Any]:
    model, has_pixels = context.model, context.model.encoder.is_pixels
    return {
        "id": number,
        "name": context.name,
        "state": state,
        "data": f"{context.dataset.checksum} {context.recipe.fold} {len(context.test)}",
        "hasImages": context.has_images,
        "hasHandwriting": context.has_handwriting,
        "views": model.task.lab_views,
        "measure": {"name": model.task.measure.name, "isShare": model.task.measure.is_share},
        "hasClasses": model.task.has_classes,
        "hasColumns": model.encoder.has_columns,
        "classes": context.classes,
        "outputs": context.output_names,
        "parameters": model.parameters.count,
        "split": "test" if context.splits.has_test else "training",
        "testCount": len(context.test),
        "wholeTestCount": len(context.splits.test),
        "hidden": [
            {
                "name": name,
                "noun": layer.noun,
                "hasStart": name in model.start,
                "title": context.title(layer),
                "count": model.parameters[name].shape[-1],
                "position": layer.output_position,
            }
            for name, layer in context.hidden.items()
        ],
        "lastPosition": len(model.network.bound_layers) - 1,
        "takesNoise": has_pixels or model.encoder.has_columns,
        "corruptions": list(CORRUPTIONS) if has_pixels and len(model.sample_shape) in (2, 3) else [],
        "takesAttacks": has_pixels and model.task.has_class_logits,
        "form": plans.first_form(context.dataset),
    }

"""What the page's frame needs: the runs, and what suits each."""

from typing import Any

from glassnet.lab import plans, prompt
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession
from glassnet.lab.stress_tests import CORRUPTIONS
from glassnet.lab.views import VIEWS
from glassnet.report.style import DIVERGING


def runs(session: LabSession, query: Query) -> dict[str, Any]:
    return {
        "launch": session.launch,
        "views": [view.name for view in VIEWS],
        "runs": [_about(session, number, context) for number, context in session.contexts().items()],
        "diverging": DIVERGING,
        "activations": plans.ACTIVATIONS,
        "rates": plans.RATES,
    }


def _about(session: LabSession, number: int, context: RunContext) -> dict[str, Any]:
    model, has_pixels = context.model, context.encoder.is_pixels
    plan, shown = session.plans.get(number), context.shown_layers
    is_scored = context.has_test and not model.task.has_context
    return {
        "id": number,
        "name": context.name,
        "state": session.runs[number].state,
        "data": context.data_key,
        "dataSummary": context.data_summary,
        "hasImages": context.has_images,
        "hasBackbone": model.encoder.is_pretrained and context.has_images,
        "isSlow": context.is_slow,
        "canTrain": bool(context.own_data),
        "prompt": prompt.first(context) if model.task.has_context else None,
        "hasHandwriting": context.has_handwriting,
        "views": [view.name for view in VIEWS if view.suits(context)],
        "measure": {"name": model.task.measure.name, "isShare": model.task.measure.is_share},
        "hasClasses": model.task.has_classes,
        "hasColumns": model.encoder.has_columns,
        "classes": context.classes,
        "shortClasses": context.short_classes,
        "predictsLabels": context.predicts_labels,
        "outputUnits": context.output_units,
        "outputs": context.output_names if context.predicts_labels else [],
        "parameters": model.parameters.count,
        "split": "training" if context.own_data and not context.splits.has_test else "test",
        "testCount": len(context.test) if is_scored else 0,
        "subsetCount": len(context.test_subset) if is_scored else 0,
        "hidden": [
            {
                "name": name,
                "noun": layer.noun,
                "hasStart": name in model.start,
                "isShown": layer in shown,
                "title": context.title(layer),
                "count": model.parameters[name].shape[-1],
                "position": layer.output_position,
            }
            for name, layer in context.hidden.items()
        ],
        "lastPosition": len(model.network.bound_layers) - 1,
        "takesNoise": context.takes_noise,
        "corruptions": list(CORRUPTIONS) if has_pixels and len(model.sample_shape) in (2, 3) else [],
        "takesAttacks": has_pixels and model.task.has_class_logits,
        "form": plan.form if plan else context.own_data and plans.first_form(context.own_data),
    }

"""Mistakes: the confusion matrix, the samples behind it, and what spoke for and against each answer."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.attribution import integrated_gradients
from glassnet.analysis.class_scores import confused_pairs
from glassnet.analysis.coverage import Coverage, coverage
from glassnet.analysis.images import as_images, takes_photos
from glassnet.analysis.importance import column_importance
from glassnet.analysis.responses import confidences
from glassnet.analysis.saliency import saliency_maps
from glassnet.analysis.worst import worst_samples
from glassnet.compute import Array
from glassnet.data.stacking import resized
from glassnet.errors import InputError
from glassnet.lab import pictures
from glassnet.lab.auditing import LiveAudit
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession
from glassnet.lab.view import View
from glassnet.studies.audit import Audit

PAGE, DOUBTED = 6, 12
UNLIT = 0.15  # The brightness that is left where the network did not look.
PATH_WORK = 2 * 10**8  # Multiply-adds for one map. More steps along its path bring its sum closer.


class Answers(NamedTuple):
    result: Any
    confidences: Array  # All 1, unless the task has classes.
    curve: Coverage | None


@lru_cache(maxsize=4)
def _answers(context: RunContext) -> Answers:
    result = context.model.evaluate(context.prepare(context.test))
    if not context.model.task.has_classes:
        return Answers(result, np.ones(result.count), None)
    found = confidences(context.model, context.test.inputs)
    return Answers(result, found, coverage(found, result.sample_scores))


def _answered(answers: Answers, query: Query) -> Array:
    return answers.confidences >= query.number("threshold", 0, 1, 0)


def overview(session: LabSession, query: Query) -> dict[str, Any]:
    context = session.context(query)
    answers = _answers(context)
    found = pictures.outcome(context, answers.result, _answered(answers, query))
    if not answers.curve:
        return found
    commonest = [[pair.true, pair.predicted] for pair in confused_pairs(answers.result, 1)]
    smoothing = getattr(context.model.network.loss_function, "smoothing", 0)
    return found | {
        "curve": answers.curve._asdict(),
        "commonest": commonest[0] if commonest else [0, 0],
        "ceiling": 1 - smoothing + smoothing / len(context.classes) if smoothing else None,
    }


def cases(session: LabSession, query: Query) -> dict[str, Any]:
    """A page of one cell's samples, most confident first. Without classes, of all errors, worst first."""
    context = session.context(query)
    result, confidence, _ = answers = _answers(context)
    if context.model.task.has_classes:
        predicted, true = (query.whole(key, 0, len(context.classes) - 1) for key in ("predicted", "true"))
        numbers = np.flatnonzero((result.true == true) & (result.predicted == predicted) & _answered(answers, query))
        numbers = numbers[np.argsort(-confidence[numbers], kind="stable")]
    else:
        numbers = worst_samples(context.model, context.test.inputs, result, result.count)
    size = PAGE if context.has_images else PAGE // 2
    first = size * query.whole("page", 0, 10**6, 0)
    shown = [_case(context, answers, number) for number in numbers[first : first + size].tolist()]
    return {"count": len(numbers), "first": first, "size": size, "cases": shown}


def _case(context: RunContext, answers: Answers, number: int) -> dict[str, Any]:
    model, inputs = context.model, context.test.inputs[number : number + 1]
    found = {
        "number": number,
        "confidence": answers.confidences[number],
        "true": context.model.answer_text(context.test.labels[number]),
        "predicted": context.model.answer_text(model.predict(inputs)[0]),
        "picture": pictures.samples(context, inputs),
        "reasons": [],
    }
    if takes_photos(model):  # Integrated gradients would take minutes.
        with suppress(InputError):  # Not every kind of network shows where it looked.
            return found | _looked(context, inputs)
    if model.network.takes == "tokens":  # Integrated gradients need inputs that can change gradually.
        return found
    return found | {"reasons": _reasons(context, inputs, list(answers.result.error_signs(number)))}


def _looked(context: RunContext, inputs: Any) -> dict[str, Any]:
    """The photo, darkened except where the network looked."""
    saliency, levels = saliency_maps(context.whole, inputs), context.levels(inputs)
    maps = np.sqrt(saliency.maps) if saliency.is_attention else saliency.maps  # Attention has a few sharp peaks.
    lit = levels * (UNLIT + (1 - UNLIT) * resized(maps, levels.shape[1:3]))[..., None]
    return {"looked": pictures.images(lit), "method": "its attention" if saliency.is_attention else "Grad-CAM"}


def _reasons(context: RunContext, inputs: Any, targets: list[int]) -> list[dict[str, Any]]:
    model = context.whole
    steps = int(np.clip(PATH_WORK // model.network.multiply_adds, 128, 512))
    found = [integrated_gradients(model, inputs, target, steps) for target in targets]
    if context.has_images:
        maps = np.array([as_images(each.values[None], context.shape)[0].sum(axis=2) for each in found])
        shown = [pictures.tiles(each[None], pictures.limit_of(maps)) for each in maps]
    else:
        shares = [model.encoder.by_column(each.values) for each in found]
        shown = [pictures.bars(each, context.column_names, most=12) for each in shares]
    return [
        {"name": context.output_names[target], "picture": picture, "total": each.total, "change": each.change}
        for target, picture, each in zip(targets, shown, found, strict=True)
    ]


def columns(session: LabSession, query: Query) -> dict[str, Any]:
    context = session.context(query)
    importance = column_importance(context.model, context.test)
    return {"picture": pictures.first_bars(importance.drops, importance.names, 12), "rows": importance.rows}


def doubts(session: LabSession, query: Query) -> dict[str, Any]:
    """A page of the training samples, as `audit` ranks them. That takes a while, so it waits to be told to `start`."""
    context = session.context(query)
    dataset, backbone = context.dataset, context.recipe.backbone
    live = session.audits.get(dataset.checksum)
    if query.flag("start") and (not live or live.fault):
        live = session.audits[dataset.checksum] = LiveAudit(dataset, {"backbone": backbone} if backbone else {})
    if not live or live.fault:
        return {"state": "offered", "fault": live and live.fault}
    if not (audit := live.result):
        return {"state": "running", "done": live.done}
    first = DOUBTED * query.whole("page", 0, (len(dataset.train) - 1) // DOUBTED, 0)
    positions = audit.suspects[first : first + DOUBTED]
    return {
        "state": "finished",
        "summary": audit.summary,
        "count": len(dataset.train),
        "first": first,
        "size": DOUBTED,
        "positions": positions,
        "names": [_origin(audit, each) for each in positions],
        "given": context.label_texts(dataset.train.labels[positions]),
        "likely": [context.model.answer_text(each) for each in audit.likely[positions]],
        "confidences": None if audit.confidences is None else audit.confidences[positions],
        "picture": pictures.samples(context, dataset.train[positions].inputs),
    }


def _origin(audit: Audit, position: int) -> str:
    heading, names = audit.origins
    if heading == "file":
        return "/".join(Path(names[position]).parts[-2:])
    return f"{heading} {names[position]}" if heading else f"sample {position:,}"


VIEW: View = View(
    "mistakes",
    lambda context: context.predicts_labels and context.has_test,
    {"sample": [doubts], "scores": [overview, cases], "background": [columns]},
    order=50,
)

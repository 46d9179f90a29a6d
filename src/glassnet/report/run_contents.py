"""What a run's page says, apart from its figures."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.analysis.diagnoses import all_clear, diagnose
from glassnet.analysis.ranking import mean_auc, rankings
from glassnet.compute import Shape
from glassnet.display import counted
from glassnet.nn.frozen import Frozen, frozen_parameters
from glassnet.nn.network import Network
from glassnet.report import tables
from glassnet.report.context import RunContext
from glassnet.report.wording import short
from glassnet.training.recipe import Recipe

MOST_FROZEN_ROWS = 10
UNEVEN = 3  # When the commonest class is this many times the rarest, accuracy alone can flatter.


def of_run(context: RunContext) -> dict[str, Any]:
    run, results, model = context.run, context.results, context.model
    data, tested = short(Path(run.recipe.data).name, 100), results.get("test_count")
    tested = context.evaluation.count if tested is None else tested  # Format 1 did not save it.
    classes, aim = tables.classes(context), short(model.task.aim, 70)
    trained = f"trained on {data}" if data else "trained"
    diagnoses = None if context.missing else diagnose(model, context.learnt_from, context.test, run.recipe.optimizer)
    return {
        "name": run.folder.resolve().name,
        "lead": f"{_size(run.model.network)}, {trained} to {aim}, "
        + (f"and tested on {counted(tested, model.task.sample_noun)}." if tested else "and not tested."),
        "results": results,
        "scores": _with_test_scores(context, classes) if tested else _scores(context),
        "tested": tested,
        "split": context.split,
        "baseline": model.task.baseline_text(results),
        "diagnoses": diagnoses,
        "data_summary": [line.replace(run.recipe.data, data) for line in run.record["data_summary"]],
        "network": run.model.network,
        "layers": _layers(run.model.network),
        "all_clear": all_clear(model),
        "recipe": _recipe(run.recipe),
        "classes": classes,
        "worst_rows": tables.worst_rows(context),
        "outputs": None if classes or context.missing else context.evaluation.breakdown,
        "has_probabilities": model.task.has_probabilities,
    }


def _size(network: Network) -> str:
    frozen = sum(network.parameters[name].size for name in frozen_parameters(network))
    return counted(network.parameters.count, "parameter") + (f" ({frozen:,} of them frozen)" if frozen else "")


def _recipe(recipe: Recipe) -> dict[str, Any]:
    """The page may be sent to others, so it names files without their folders."""
    keys = {key: value for key, value in recipe.keys().items() if (value or key == "seed") and key != "layers"}
    paths = {key: Path(keys[key]) for key in ("data", "test", "backbone") if key in keys}
    return keys | {key: path.name for key, path in paths.items() if path.is_absolute()}


def _with_test_scores(context: RunContext, classes: tables.Classes | None) -> dict[str, str]:
    scores = _scores(context) | _mean_recall(classes) | _auc(context)
    loss = {"Test loss": f"{context.test_loss:.4g}"}
    return loss | scores if context.model.task.has_context else scores | loss  # A language model is judged by its loss.


def _scores(context: RunContext) -> dict[str, str]:
    results, recipe, measure = context.results, context.run.recipe, context.model.task.measure
    test = "Clean test" if f"noisy_test_{measure.key}" in results else "Test"
    noisy = (
        f"Test {measure.name}, corrupted as in training" if recipe.corruption else f"At {recipe.noise:g}% test noise"
    )
    titles = {
        "test": f"{test} {measure.name}",
        "noisy_test": noisy,
        "validation": f"Validation {measure.name}",
        "train": f"Train {measure.name}",
    }
    others = context.model.task.other_scores(results, "test_") if "test_loss" in results else {}
    found = {f"{test} {name}": text for name, text in others.items()}
    for split, title in titles.items():
        if (key := f"{split}_{measure.key}") in results:
            found[title] = measure.text(results[key])
    if measure.is_share and (headline := titles["test"]) in found:  # The page highlights the first score.
        return {headline: found[headline]} | found
    return found


def _auc(context: RunContext) -> dict[str, str]:
    if context.missing or not context.has_ranking or not (found := rankings(context.model, context.test)):
        return {}
    return {"Test AUC" if len(found) == 1 else "Mean test AUC": f"{mean_auc(found):.3f}"}


def _mean_recall(classes: tables.Classes | None) -> dict[str, str]:
    if classes is None or classes.scores.counts.max() < UNEVEN * max(1, classes.scores.counts.min()):
        return {}
    return {"Mean test recall": f"{np.nanmean(classes.scores.recall):.2%}"}


def _layers(network: Network) -> list[dict[str, Any]]:
    """A backbone takes a single row, so that the layers which learnt stay in sight."""
    frozen = frozen_parameters(network)
    rows: list[dict[str, Any]] = []

    def row(name: str, shape: Shape, names: Collection[str]) -> dict[str, Any]:
        count = sum(network.parameters[each].size for each in names)
        is_frozen = bool(frozen.intersection(names))
        return {"name": name, "shape": shape, "count": count, "parameters": list(names), "is_frozen": is_frozen}

    for part in network.root.children["layers"]:
        layers = [(bound, depth) for bound, depth in part.outline() if bound in network.bound_layers]
        if isinstance(part.layer, Frozen) and len(layers) > MOST_FROZEN_ROWS:
            names = {name for bound, _ in layers for name in bound.parameters.values()}
            backbone = row(f"Frozen: {len(layers):,} layers", part.output_shape, names)
            rows.append(backbone | {"parameters": []})
        else:
            rows += [
                row("│ " * depth + each.title, each.output_shape, each.parameters.values()) for each, depth in layers
            ]
    return rows

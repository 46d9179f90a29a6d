"""What a run's page says, apart from its figures."""

from pathlib import Path
from typing import Any

import numpy as np

from glassnet.analysis.diagnoses import diagnose
from glassnet.display import counted
from glassnet.nn.network import Network
from glassnet.report import tables
from glassnet.report.subject import Subject
from glassnet.report.wording import short

UNEVEN = 3  # When the commonest class is this many times the rarest, accuracy alone can flatter.


def of_run(subject: Subject) -> dict[str, Any]:
    run, results, model = subject.run, subject.results, subject.model
    data, tested = Path(run.recipe.data).name, results.get("test_count")
    tested = subject.evaluation.count if tested is None else tested  # Format 1 did not save it.
    classes, aim = tables.classes(subject), short(model.task.aim, 70)
    trained = f"trained on {data}" if data else "trained"
    diagnoses = None if subject.missing else diagnose(model, subject.learnt_from, subject.test, run.recipe.optimizer)
    return {
        "name": run.folder.resolve().name,
        "lead": f"{counted(model.parameters.count, 'parameter')}, {trained} to {aim}, "
        + (f"and tested on {counted(tested, 'sample')}." if tested else "and not tested."),
        "results": results,
        "scores": _scores(subject) | (_mean_recall(classes) if tested else {}),
        "tested": tested,
        "diagnoses": diagnoses,
        "data_summary": run.record["data_summary"],
        "network": model.network,
        "layers": _layers(model.network),
        "recipe": run.recipe.keys(),
        "classes": classes,
        "worst_rows": tables.worst_rows(subject),
        "outputs": None if classes or subject.missing else subject.evaluation.breakdown,
        "has_probabilities": model.task.has_probabilities,
    }


def _scores(subject: Subject) -> dict[str, str]:
    results, recipe, measure = subject.results, subject.run.recipe, subject.model.task.measure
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
    others = subject.model.task.other_scores(results, "test_") if "test_loss" in results else {}
    found = {f"{test} {name}": text for name, text in others.items()}
    for split, title in titles.items():
        if (key := f"{split}_{measure.key}") in results:
            found[title] = measure.text(results[key])
    return found


def _mean_recall(classes: tables.Classes | None) -> dict[str, str]:
    if classes is None or classes.scores.counts.max() < UNEVEN * max(1, classes.scores.counts.min()):
        return {}
    return {"Mean test recall": f"{np.nanmean(classes.scores.recall):.2%}"}


def _layers(network: Network) -> list[dict[str, Any]]:
    return [
        {
            "name": "│ " * depth + bound.title,
            "shape": bound.output_shape,
            "parameters": list(bound.parameters.values()),
            "count": sum(network.parameters[name].size for name in bound.parameters.values()),
        }
        for bound, depth in network.root.outline()
        if bound in network.bound_layers
    ]

"""What each kind of page says, apart from its figures."""

from pathlib import Path
from typing import Any

from glassnet.nn.network import Network
from glassnet.report.board import Board
from glassnet.report.cells import labels
from glassnet.report.sections import Subject
from glassnet.report.wording import counted
from glassnet.studies.comparison import Comparison
from glassnet.studies.findings import findings
from glassnet.studies.results import Results


def of_run(subject: Subject) -> dict[str, Any]:
    run, results = subject.run, subject.results
    titles = {
        "test": "Clean test accuracy" if "noisy_test_accuracy" in results else "Test accuracy",
        "noisy_test": "Test accuracy, corrupted as in training"
        if run.recipe.corruption
        else f"At {run.recipe.noise:g}% test noise",
        "validation": "Validation accuracy",
        "train": "Train accuracy",
    }
    return {
        "name": run.folder.resolve().name,
        "data": Path(run.recipe.data).name,
        "results": results,
        "accuracies": {title: results[key] for name, title in titles.items() if (key := f"{name}_accuracy") in results},
        "test_samples": subject.evaluation.count,
        "network": subject.model.network,
        "layers": _layers(subject.model.network),
        "recipe": run.recipe.keys(),
    }


def _layers(network: Network) -> list[dict[str, Any]]:
    return [
        {
            "name": repr(link.layer),
            "shape": link.output_shape,
            "parameters": list(link.names.values()),
            "count": sum(network.parameters[name].size for name in link.names.values()),
        }
        for link in network.links
    ]


def of_study(results: Results) -> dict[str, Any]:
    record, board, diverged = results.record, Board(results), results.diverged
    data = Path(record["data"]).name or "arrays"
    factors = [counted(len(results.cells), "cell"), counted(record["repeats"], "seed")]
    factors += [counted(record["folds"], "fold")] * (record["folds"] > 1)
    tests = [f"{kind} at {', '.join(f'{test.level:g}' for test in tests)}" for kind, tests in board.kinds.items()]
    seeds = [sorted({seed for other, seed in diverged if other == cell}) for cell in results.cells]
    return _scores(board, labels(results), seeds) | {
        "name": record["name"],
        "lead": f"{counted(len(record['trials']), 'trial')} on {data}: {' × '.join(factors)}, "
        f"scored under {counted(len(results.tests), 'test condition')}.",
        "findings": findings(results),
        "diverged": len(diverged),
        "left_out": {},  # The findings list them.
        "facts": [
            *((f"Axis: {key}", ", ".join(map(str, values))) for key, values in results.axes.items()),
            ("Tests", "; ".join(["clean", *tests])),
            ("Seeds", ", ".join(map(str, sorted({trial["seed"] for trial in record["trials"]})))),
            ("Folds", record["folds"] if record["folds"] > 1 else "none: the data's own train and test sets"),
            ("Data", data),
            ("Data checksum", record["data_checksum"]),
            ("Versions", ", ".join(f"{name} {version}" for name, version in record["versions"].items())),
        ],
    }


def of_comparison(comparison: Comparison) -> dict[str, Any]:
    names = comparison.names
    return _scores(Board(comparison), names, [[] for _ in names]) | {
        "name": " against ".join(names) if len(names) <= 2 else counted(len(names), "run"),
        "lead": f"{counted(len(names), 'saved run')}, scored on the same {comparison.right.shape[2]:,} test samples "
        f"under {counted(len(comparison.tests), 'test condition')}.",
        "names": names,
        "differences": comparison.differences,
        "left_out": comparison.left_out,
    }


def _scores(board: Board, names: list[str], diverged_seeds: list[list[int]]) -> dict[str, Any]:
    columns, scores, note = board.table()
    return {
        "columns": columns,
        "rows": list(zip(names, scores, diverged_seeds, strict=True)),
        "number": "{:.1f}" if len(columns) > 8 else "{:.2f}",
        "note": note,
        "method": board.method,
    }

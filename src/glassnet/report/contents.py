"""What the page of a study or a comparison says, apart from its figures."""

from pathlib import Path
from typing import Any

from glassnet.display import counted
from glassnet.report.score_table import ScoreTable
from glassnet.studies.comparison import Comparison
from glassnet.studies.comparison_findings import comparison_findings
from glassnet.studies.compatibility import left_out_lines
from glassnet.studies.findings import findings
from glassnet.studies.results import Results


def of_study(results: Results) -> dict[str, Any]:
    record, table, diverged = results.record, ScoreTable(results), results.diverged
    data = Path(record["data"]).name or "arrays"
    factors = [counted(len(results.cells), "cell"), counted(record["repeats"], "seed")]
    if record["folds"] > 1:
        factors.append(counted(record["folds"], "fold"))
    tests = [f"{kind} at {', '.join(f'{test.level:g}' for test in tests)}" for kind, tests in table.kinds.items()]
    seeds = [sorted({seed for other, seed in diverged if other == cell}) for cell in results.cells]
    return _scores(table, results.names, seeds) | {
        "name": record["name"],
        "lead": f"{counted(len(record['trials']), 'trial')} on {data}: {' × '.join(factors)}, "
        f"scored under {counted(len(results.tests), 'test condition')}.",
        "findings": findings(results),
        "diverged": len(diverged),
        "left_out": [],  # The findings list them.
        "facts": [
            *((f"Axis: {key}", ", ".join(map(str, values))) for key, values in results.axes.items()),
            ("Tests", "; ".join(["clean", *tests])),
            ("Seeds", ", ".join(map(str, sorted({trial["seed"] for trial in record["trials"]})))),
            ("Folds", record["folds"] if record["folds"] > 1 else "none: the data's own train and test sets"),
            ("Data", " ".join([f"{data}.", *record.get("data_summary", ())])),
            ("Data checksum", record["data_checksum"]),
            ("Versions", ", ".join(f"{name} {version}" for name, version in record["versions"].items())),
        ],
    }


def of_comparison(comparison: Comparison) -> dict[str, Any]:
    names = comparison.names
    return _scores(ScoreTable(comparison), names, [[] for _ in names]) | {
        "name": " against ".join(names) if len(names) <= 2 else counted(len(names), "run"),
        "lead": f"{counted(len(names), 'saved run')}, scored on the same {comparison.outcomes.shape[2]:,} test samples "
        f"under {counted(len(comparison.tests), 'test condition')}.",
        "names": names,
        "findings": comparison_findings(comparison),
        "differences": comparison.differences,
        "left_out": left_out_lines(comparison.left_out),
    }


def _scores(table: ScoreTable, names: list[str], diverged_seeds: list[list[int]]) -> dict[str, Any]:
    columns, scores, note = table.subject.summary()
    return {
        "columns": columns,
        "rows": list(zip(names, scores, diverged_seeds, strict=True)),
        "measure": table.measure,
        "digits": 1 if len(columns) > 8 else 2,
        "note": note,
        "method": table.method,
    }

"""Times every feature beside its fastest peer, and prints one table, worst first.

`python benchmarks/run.py TEXT...` runs only the rows whose titles hold any of the texts.
"""

import importlib
import sys

import harness

SUITES = (
    "steps",
    "deep",
    "commands",
    "predictions",
    "tables",
    "readers",
    "studies",
    "outputs",
    "reports",
    "estimators",
    "handwriting",
    "lab",
)


def main(texts):
    harness.prepare_environment("jax", "torch", "scikit-learn", "onnxruntime", "pandas", "polars", "pillow")
    rows = []
    for suite in SUITES:
        for row in importlib.import_module(suite).rows(lambda title: not texts or any(text in title for text in texts)):
            print(row, file=sys.stderr, flush=True)
            rows.append(row)
    print("| What | glassnet | Fastest peer, or baseline | Lead | Peak memory |\n|---|--:|--:|--:|---|")
    print(*sorted(rows, key=lambda row: row.lead), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])

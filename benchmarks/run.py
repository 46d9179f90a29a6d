"""Times every feature beside its fastest peer, and prints a table for each topic, worst first.

`python benchmarks/run.py TEXT...` runs only the rows whose titles hold any of the texts.
"""

import importlib
import sys

import harness

TOPICS = {
    "Training steps": ("steps", "deep"),
    "Whole commands": ("commands", "tables", "studies", "outputs", "reports"),
    "Predicting and attacking": ("predictions",),
    "Reading data": ("readers",),
    "The scikit-learn estimators": ("estimators",),
    "Handwriting and the lab": ("handwriting", "lab", "playground"),
}


def measured(suites, texts):
    for suite in suites:
        for row in importlib.import_module(suite).rows(lambda title: not texts or any(text in title for text in texts)):
            print(row, file=sys.stderr, flush=True)
            yield row


def print_table(title, rows, other, ratio):
    if rows:
        print(f"### {title}\n\n| What | glassnet | {other} | {ratio} | Peak memory |\n|---|--:|--:|--:|---|")
        print(*sorted(rows, key=lambda row: row.lead), "", sep="\n")


def main(texts):
    harness.prepare_environment("jax", "torch", "scikit-learn", "onnxruntime", "pandas", "polars", "pillow")
    topics = {title: list(measured(suites, texts)) for title, suites in TOPICS.items()}
    for title, rows in topics.items():
        print_table(title, [row for row in rows if row.has_peer], "Fastest peer", "Lead")
    others = [row for rows in topics.values() for row in rows if not row.has_peer]
    print_table("Jobs that have no peer", others, "Goal or baseline", "Ratio")


if __name__ == "__main__":
    main(sys.argv[1:])

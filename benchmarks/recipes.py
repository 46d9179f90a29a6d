"""The quick recipes' test accuracy and time on MNIST. `python benchmarks/recipes.py RECIPE...` runs those instead."""

import json
import statistics
import sys

import harness
from commands import GLASSNET, run

SEEDS = {"relu-100": 5, "sigmoid-50": 5, "mlp": 5, "cnn": 8}  # Any other recipe is run once.
DEFAULT_MLP_CLASSIFIER = """
import sys, time; sys.path.insert(0, sys.argv[1])
from cases import Case, as_floats, load
from sklearn.neural_network import MLPClassifier
(x, t), (test_x, test_t) = load(Case(())), load(Case(()), "t10k")
x, began = as_floats(x), time.perf_counter()
model = MLPClassifier().fit(x, t)
print(time.perf_counter() - began, model.score(as_floats(test_x), test_t))
"""


def glassnet(recipe, seed):
    seconds, peak, printed = run([*GLASSNET, "train", "--recipe", recipe, "--seed", str(seed), "--no-report", "--json"])
    results = json.loads(printed.splitlines()[-1])
    return results["test_accuracy"], results["train_seconds"], seconds, peak


def scikit_learn():
    seconds, peak, printed = run([sys.executable, "-c", DEFAULT_MLP_CLASSIFIER, sys.path[0]])
    fitting, accuracy = map(float, printed.splitlines()[-1].split())
    return accuracy, fitting, seconds, peak


def print_row(title, runs):
    accuracies, training, whole, peaks = zip(*runs, strict=True)
    spread = f"{min(accuracies):.2%}–{max(accuracies):.2%}"
    times = f"{statistics.median(training):.1f} | {statistics.median(whole):.1f} | {statistics.median(peaks):.0f}"
    print(f"| {title} | {len(runs)} | {statistics.mean(accuracies):.2%} | {spread} | {times} |", flush=True)


if __name__ == "__main__":
    harness.prepare_environment("scikit-learn")
    harness.print_header("recipe", "seeds", "mean test accuracy", "range", "training, s", "whole command, s", "peak MB")
    for recipe in sys.argv[1:] or SEEDS:
        run([*GLASSNET, "train", "--recipe", recipe, "--steps", "2", "--no-report"])  # Fills the compile cache.
        ours, theirs = [], []
        for seed in range(SEEDS.get(recipe, 1)):
            ours.append(glassnet(recipe, seed))
            if recipe == "mlp" and seed % 2 == 0:
                theirs.append(scikit_learn())
        print_row(f"`{recipe}`", ours)
        if theirs:
            print_row("scikit-learn's `MLPClassifier()`, float32", theirs)

"""The default recipe against a standardised scikit-learn MLP, on five splits of each of its small data sets."""

import warnings

import numpy as np
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import glassnet as gn

import harness


def scores(name, seed):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    is_regression = name == "diabetes"
    X1, X2, y1, y2 = train_test_split(X, y, test_size=0.2, random_state=seed, stratify=None if is_regression else y)
    ours = gn.fit("auto", gn.Dataset.from_arrays(X1, y1, test=(X2, y2))).evaluate(X2, y2)
    peer = make_pipeline(StandardScaler(), (MLPRegressor if is_regression else MLPClassifier)(random_state=seed))
    if is_regression:  # With the target as it is, it would be far from converged.
        peer = TransformedTargetRegressor(peer, transformer=StandardScaler())
    return ours.scores[ours.measure], peer.fit(X1, y1).score(X2, y2)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    harness.print_header("Mean test accuracy, or R²", "glassnet", "scikit-learn")
    for name in ("iris", "wine", "breast_cancer", "digits", "diabetes"):
        ours, theirs = np.mean([scores(name, seed) for seed in range(5)], axis=0)
        print(f"| {name.replace('_', ' ')} | {ours:.4f} | {theirs:.4f} |", flush=True)

"""A peer's whole script: `python peer_script.py PEER JOB` loads MNIST, trains, and scores as the recipe does."""

import sys
from importlib import import_module
from typing import NamedTuple

import numpy as np

from cases import Case, load, starting_weights


class Job(NamedTuple):
    flags: str  # For `glassnet train`.
    case: Case
    steps: int = 4000
    eval_every: int = 50
    deviation: float = 0.1
    scores_train: bool = False


JOBS = {
    "relu-100": Job("--recipe relu-100", Case((100,))),
    "300-100, Adam": Job("--recipe relu-100 --hidden 300,100 --optimizer adam", Case((300, 100), "adam")),
    "1200": Job("--recipe relu-100 --hidden 1200", Case((1200,))),
    "sigmoid-50": Job("--recipe sigmoid-50", Case((50,), activation="sigmoid"), 10_000, 600, 0.01, scores_train=True),
}


def main(peer, job):
    train, test = load(job.case), load(job.case, "t10k")
    weights = starting_weights(job.case, job.deviation)
    contender = import_module(f"contenders.with_{peer}").Contender(job.case, weights, *train)
    score_train, score_test = contender.scorer(), contender.scorer(*test)
    batches = np.random.default_rng(0).integers(60_000, size=(job.steps, job.case.batch_size))
    for start in range(0, job.steps, job.eval_every):
        if job.scores_train:
            score_train()
        score_test()
        contender.train(batches[start : start + job.eval_every])
    print(f"Test accuracy: {score_test()[1]:.2%} (train {score_train()[1]:.2%})")


if __name__ == "__main__":
    main(sys.argv[1], JOBS[sys.argv[2]])

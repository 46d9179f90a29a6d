import runpy

import numpy as np
import pytest

import glassnet as gn
from glassnet.training.batches import batches


def test_glassnet_matches_the_example_step_for_step(root, mnist):
    example = runpy.run_path(str(root / "examples" / "from_scratch.py"))
    images, labels = example["load"](example["MNIST"], "train")
    rng = np.random.default_rng(0)
    first, last = example["Dense"](784, 100, rng), example["Dense"](100, 10, rng)
    network = gn.Network([gn.Dense(100), gn.ReLU(), gn.Dense(10)], (28, 28))
    network.parameters.update({"W1": first.W, "W2": last.W})
    ours = gn.fit(network, mnist, optimizer=gn.SGD(0.1), steps=100, eval_every=0).history["batch_loss"][1]
    layers = [first, example["ReLU"](), last]
    drawn = batches(images, labels, 100, "shuffle", 0, 0, 100)
    theirs = [example["train_step"](layers, images[batch.indices], batch.targets, 0.1) for batch in drawn]
    assert ours == pytest.approx(theirs, rel=1e-3) and ours[:10] == pytest.approx(theirs[:10], rel=1e-5)


def test_the_example_does_the_whole_job(python, root):
    printed = python(root / "examples" / "from_scratch.py").stdout
    assert 95.9 < float(printed.split()[-1].rstrip("%")) < 96.8

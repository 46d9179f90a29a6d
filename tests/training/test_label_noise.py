import signal

import numpy as np
import pytest

import glassnet as gn
from glassnet.training.splits import prepared

LABELS = np.array(["a", "b", "c", "d"]).repeat(250)
DATA = gn.Dataset.from_arrays(np.random.default_rng(0).normal(size=(1000, 3)), LABELS)


def labels(**keys):
    return {name: split.labels for name, split in prepared(gn.Recipe(validation=0.25, **keys), DATA).items()}


def test_an_exact_share_of_the_training_labels_changes_and_no_other():
    clean, some, more = (labels(label_noise=percent) for percent in (0, 10, 50))
    wrong = some["train"] != clean["train"]
    assert wrong.sum() == 60 and (more["train"] != clean["train"]).sum() == 300
    assert (more["train"][wrong] == some["train"][wrong]).all()
    assert len(set(zip(clean["train"], more["train"], strict=True))) == 16
    assert all((more[name] == clean[name]).all() for name in ("validation", "test"))
    assert (labels(label_noise=10, seed=1)["train"] != some["train"]).any()


def test_a_resumed_run_learns_the_same_labels(tmp_path):
    def stop(run, trainer):
        for step in trainer:
            if step.number == 3:
                signal.raise_signal(signal.SIGINT)
            yield step

    keys = {"recipe": gn.Recipe(hidden=(4,)), "steps": 8, "label_noise": 40}
    with pytest.raises(KeyboardInterrupt):
        gn.train(DATA, out=tmp_path / "parts", watcher=stop, **keys)
    resumed = gn.train(DATA, out=tmp_path / "parts", resume=True)
    whole = gn.train(DATA, out=tmp_path / "whole", **keys)
    assert resumed.results["resumed_from_step"] == 3
    assert (resumed.model.parameters.vector == whole.model.parameters.vector).all()


def test_it_needs_classes():
    quantities = gn.Dataset.from_arrays(DATA.train.inputs, DATA.train.inputs.sum(axis=1))
    with pytest.raises(gn.InputError, match="label_noise needs samples that are each of one class"):
        gn.fit("mlp", quantities, label_noise=5)

import numpy as np
import pytest

import glassnet as gn

KEYS = {"hidden": [12], "steps": 30, "fresh_noise": True, "eval_every": 0}
CHANGES = [{"step": 10, "lr": 0.02}, {"step": 20, "noise": 30}]


def weights(model):
    return model.parameters.vector.tobytes()


def test_changes_made_by_hand_are_repeated_by_the_recipe(digits):
    trainer = gn.Trainer(gn.load_recipe("relu-100").with_keys(KEYS), digits)
    for step in trainer:
        if step.number == 10:
            trainer.change(lr=5.0)
            trainer.change(lr=0.02)
        if step.number == 20:
            trainer.change(noise=30)
    assert list(trainer.recipe.changes) == CHANGES
    assert trainer.model.history["lr"][1].tolist() == [0.1] * 10 + [0.02] * 20
    assert weights(gn.fit(trainer.recipe, digits)) == weights(trainer.finish())


def test_noise_begins_at_its_step(digits):
    clean, noisy = (gn.fit("relu-100", digits, **KEYS, changes=each) for each in (CHANGES[:1], CHANGES))
    same = clean.history["batch_loss"][1] == noisy.history["batch_loss"][1]
    assert np.flatnonzero(~same).tolist() == list(range(20, 30))


def test_a_resumed_run_keeps_its_changes(digits, tmp_path, monkeypatch):
    def stopping(run, trainer):
        for step in trainer:
            yield step
            if step.number == 25:
                raise KeyboardInterrupt

    monkeypatch.setattr("glassnet.training.session.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("glassnet.training.session.CHECKPOINT_COST", np.inf)
    with pytest.raises(KeyboardInterrupt):
        gn.train(digits, "relu-100", out=tmp_path, watcher=stopping, changes=CHANGES, **KEYS)
    resumed = gn.train(digits, out=tmp_path, resume=True)
    assert resumed.results["resumed_from_step"] == 25
    assert weights(resumed.model) == weights(gn.fit("relu-100", digits, changes=CHANGES, **KEYS))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ([{"lr": 0.1}], "has a step"),
        ([{"step": 3, "hidden": 4}], "has a step"),
        ("soon", "has a step"),
        ([{"step": 3, "lr": 0}], "above 0"),
        ([{"step": 3, "noise": 10}], "fresh_noise"),
    ],
)
def test_bad_changes_are_refused(changes, said):
    with pytest.raises(gn.InputError, match=said):
        gn.Recipe().with_keys({"changes": changes})

import numpy as np
from numpy.testing import assert_allclose

import glassnet as gn
from glassnet.training.recipe import Recipe
from glassnet.training.trainer import Trainer


def trainer_with(**keys):
    inputs = np.random.default_rng(0).normal(size=(40, 3))
    dataset = gn.Dataset.from_arrays(inputs, inputs[:, 0] > 0)
    return Trainer(Recipe().with_keys({"hidden": [], "optimizer": "sgd", "lr": 0.1, "steps": 1} | keys), dataset)


def test_warm_up_multiplies_the_schedule():
    rates = [step.lr for step in trainer_with(schedule="linear", warmup=2, steps=4)]
    assert_allclose(rates, [0.05, 0.075, 0.05, 0.025])


def test_a_clipped_step_has_the_length_of_the_rate_times_the_limit():
    trainer = trainer_with(clip=0.01)
    before = trainer.model.parameters.vector.copy()
    list(trainer)
    assert_allclose(np.linalg.norm(trainer.model.parameters.vector - before), 0.001, rtol=1e-3)


def test_l1_draws_each_weight_towards_zero():
    plain, penalised = trainer_with(), trainer_with(l1=0.01)
    signs = np.sign(plain.model.parameters["W1"])
    list(plain), list(penalised)
    assert_allclose(plain.model.parameters["W1"] - penalised.model.parameters["W1"], 0.001 * signs, atol=1e-6)

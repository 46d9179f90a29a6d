"""Measures of a trained network's last hidden layer."""

from copy import copy

import numpy as np

from glassnet.analysis.dataflow import INPUT, Dataflow
from glassnet.analysis.responses import dead_units
from glassnet.analysis.units import unit_layers
from glassnet.compute import Array, Rows
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.dense import Dense
from glassnet.nn.network import Network
from glassnet.nn.optimizers import Adam
from glassnet.nn.schedules import cosine
from glassnet.nn.train_state import TrainState
from glassnet.training.batches import batches
from glassnet.training.loop import training_loop

MOST_SAMPLES = 20_000
STEPS = 2000


def linear_score(model: Model, inputs: Rows, true: Array, test_inputs: Rows, test_true: Array) -> float:
    """The test score of a linear model, such as softmax regression or linear regression.

    Its inputs are scaled to a fixed mean length, so that no layer is favoured for its size.
    """
    some = inputs.take(range(min(1000, len(inputs))), np.dtype(float))
    inputs, test_inputs = copy(inputs), copy(test_inputs)
    inputs.scale = test_inputs.scale = 10 * inputs.scale / (float(np.linalg.norm(some, axis=1).mean()) or 1)
    task = model.task
    network = Network([Dense(model.network.output_size, init=0.0)], inputs.width, task.default_loss)
    drawn = batches(inputs, true, 100, "replacement", 0, 0, STEPS)
    for _ in training_loop(TrainState(network, Adam(0.01)), drawn, lambda done: cosine(done / STEPS)):
        pass
    losses, found = inference.predict(network, task.metrics_query, test_inputs, test_true).results
    return task.metrics(test_true, found, float(losses.mean())).scores[task.measure.key]


def _last_hidden(network: Network) -> int | None:
    """The position of what the last dense layer reads. In a residual network, that comes after the addition."""
    layers, flow = unit_layers(network), Dataflow(network)
    if len(layers) < 2:
        return None
    source = next(flow.before(layers[-1].position), INPUT)
    return layers[-2].output_position if source == INPUT else source


def probe(model: Model, train: Split, test: Split) -> dict[str, float]:
    """The share of dead units, and a linear model's test score on the layer and on the inputs."""
    position, train = _last_hidden(model.network), train.some(MOST_SAMPLES)
    true, test_true = (model.targets(split.labels) for split in (train, test))
    found = {
        "linear_on_inputs": linear_score(model, model.rows(train.inputs), true, model.rows(test.inputs), test_true)
    }
    if position is not None:
        hidden, test_hidden = (model.output(split.inputs, position) for split in (train, test))
        found["linear_on_hidden"] = linear_score(model, Rows(hidden), true, Rows(test_hidden), test_true)
        found["dead_share"] = float(dead_units(model, train.inputs, position).mean())
    return found

"""Measures of a trained network's last hidden layer."""

import numpy as np

from glassnet.analysis.units import unit_layers
from glassnet.compute import Array, Rows
from glassnet.data.labels import class_numbers
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.nn.dense import Dense
from glassnet.nn.descent import Descent
from glassnet.nn.network import Network
from glassnet.nn.optimizers import Adam
from glassnet.nn.schedules import cosine
from glassnet.training.batches import batches
from glassnet.training.loop import descend

MOST_SAMPLES = 20_000
STEPS = 2000
DEAD_BELOW = 0.001  # A unit is dead if it rises above its lowest output for less than this share of the samples.


def linear_accuracy(inputs: Array, true: Array, test_inputs: Array, test_true: Array, classes: int) -> float:
    """Softmax regression. Its inputs are scaled to a fixed mean length, so that no layer is favoured for its size."""
    inputs, test_inputs = (each.reshape(len(each), -1) for each in (inputs, test_inputs))
    scale = 10 / (float(np.linalg.norm(inputs[:1000], axis=1).mean()) or 1)
    network = Network([Dense(classes, init=0.0)], inputs.shape[1])
    drawn = batches(Rows(inputs, scale), true, 100, "replacement", 0, 0, STEPS)
    for _ in descend(Descent(network, Adam(0.01)), drawn, lambda done: cosine(done / STEPS)):
        pass
    return float((network.probabilities(test_inputs * np.float32(scale)).argmax(axis=1) == test_true).mean())


def probe(model: Model, train: Split, test: Split) -> dict[str, float]:
    """The share of dead units, and a linear classifier's test accuracy on the layer and on the raw inputs."""
    layers, train, classes = unit_layers(model.network), train.some(MOST_SAMPLES), len(model.classes)
    true, test_true = (class_numbers(split.labels, model.classes) for split in (train, test))
    found = {"linear_on_inputs": linear_accuracy(train.inputs, true, test.inputs, test_true, classes)}
    if len(layers) > 1:
        position = layers[-2].output_position
        hidden, test_hidden = (model.output(split.inputs, position) for split in (train, test))
        found["linear_on_hidden"] = linear_accuracy(hidden, true, test_hidden, test_true, classes)
        found["dead_share"] = float(((hidden > hidden.min(axis=0)).mean(axis=0) < DEAD_BELOW).mean())
    return found

"""Attribution by integrated gradients: how much each input raised or lowered an output."""

import math
from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.images import as_images, backgrounds, takes_images
from glassnet.analysis.responses import network_inputs, slice_size
from glassnet.checks import check_count
from glassnet.compute import Array, Rows, Samples
from glassnet.data.encoder import Encoder
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.nn.losses import one_hot
from glassnet.nn.network import Network

FEWEST_AT_ONCE = 8  # Points on a path. Fewer are not worth a pass over the weights.


class Attribution(NamedTuple):
    """Each input's share in an output. With enough steps, the shares' `total` comes to the output's `change`."""

    values: Array  # Shaped like the network's input.
    total: float
    change: float  # The output at the sample, less that at the baseline.


def integrated_gradients(
    model: Model, sample: Any, target: int = 0, steps: int = 128, baseline: Any = None
) -> Attribution:
    """Each input's change from the baseline, times the mean gradient of the logit at `target` on the way.

    `baseline` is another sample. By default it is a blank image in the colour of the sample's border, or a row with
    every number at its mean and an even mix of each column's categories. For regression, the result is in the data's
    own unit.
    """
    check_count("target", target, least=0)
    return attribute_each(model, sample, np.array([target]), steps, baseline)[0]


def attribute_each(
    model: Model, samples: Any, targets: Array, steps: int = 128, baseline: Any = None
) -> list[Attribution]:
    """`integrated_gradients` for each sample and its target."""
    model = model.whole
    network, rows = model.network, network_inputs(model, samples)
    check_count("steps", steps)
    if network.takes == "tokens":
        raise InputError("Integrated gradients need inputs that can change gradually, and tokens cannot.")
    baseline = _usual_baselines(model, rows) if baseline is None else network_inputs(model, baseline)
    if len(rows) != len(targets) or len(baseline) not in (1, len(rows)):
        raise InputError("Integrated gradients explain one sample at a time, from one baseline.")
    if (last := targets.max()) >= network.output_size:
        raise InputError(f"target is an output's position, from 0 to {network.output_size - 1}, not {last}.")
    found = []
    for start, row, target in zip(np.broadcast_to(baseline, rows.shape), rows, targets, strict=True):
        scale = model.task.output_scales[target]
        shares = scale * (row - start) * _mean_gradient(network, start, row, target, steps)
        (ends,) = inference.predict(network, inference.output(-1), Rows(np.stack([start, row]))).results
        before, after = ends.reshape(2, -1)[:, target].tolist()
        found.append(
            Attribution(shares.reshape(network.input_shape), float(shares.sum()), float(scale * (after - before)))
        )
    return found


def _usual_baselines(model: Model, rows: Array) -> Array:
    """A pixel that equals the baseline's has no say. From black, a dark object on white would be left blank."""
    network = model.network
    if not takes_images(model) or model.schema.is_on_black:
        return model.encoder.baseline(network.input_size).astype(network.dtype)[None]
    blanks = rows.copy()
    as_images(blanks, network.input_shape)[...] = backgrounds(as_images(rows, network.input_shape))
    return blanks


def _mean_gradient(network: Network, start: Array, row: Array, target: int, steps: int) -> Array:
    """Over the midpoints of `steps` equal steps from the start to the row."""
    fractions = ((np.arange(steps) + 0.5) / steps).astype(network.dtype)[:, None]
    at_once, total = max(FEWEST_AT_ONCE, slice_size(2 * network.input_size)), np.zeros(row.shape)
    for part in np.array_split(fractions, math.ceil(steps / at_once)):
        points = part * (row - start)
        points += start
        total += output_gradients(network, points, np.full(len(part), target)).sum(axis=0)
    return total / steps


def output_gradients(network: Network, rows: Array, targets: Array) -> Array:
    """For each row, the gradient for that row of the output at its target's position."""
    return inference.predict(network, _output_gradient, Rows(rows), targets).results[0]


def _output_gradient(network: Network, samples: Samples) -> list[Array]:
    forward = inference.Pass(network, samples, wanted=["X"])
    return [forward.backward(dZ=one_hot(samples.targets, forward.Z)).reshape(samples.X.shape)]


def by_column(encoder: Encoder, values: Array) -> Array:
    """From a value for each of the network's inputs, one for each of the table's columns: its categories' sum."""
    return encoder.by_column(values)

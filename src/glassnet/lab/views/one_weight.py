"""The last step of Follow the numbers: one weight's gradient, found in two ways, and what an update does."""

from typing import Any

import numpy as np

from glassnet.analysis.tracing import EPSILON
from glassnet.analysis.units import weighted_layers
from glassnet.lab import equations
from glassnet.lab.equations import digits_for, factor, figure
from glassnet.lab.plans import HIGHEST_RATE, LOWEST_RATE
from glassnet.lab.traced_sample import TracedSample, place_of

CURVE_POINTS, FEWEST_POINTS = 17, 7  # Each takes a pass through the network.
LARGE = 20_000_000  # Parameters. To move more than this all at once would take gigabytes.


def one_weight(followed: TracedSample) -> dict[str, Any]:
    trace, query = followed.trace, followed.query
    layers = [layer for layer in weighted_layers(trace.network) if layer.position < followed.context.member_end]
    positions = {layer.weights: layer.position for layer in layers}
    name = query.choice("weights", positions, next(iter(positions)))
    position, gradient = positions[name], trace.gradient(name)
    passage = trace.passages[position]

    by_unit = passage.dY.reshape(-1, gradient.shape[-1]).sum(axis=0)
    unit_names = followed.output_names if position == len(trace.passages) - 1 else ()
    units, (unit,) = followed.pick("dy: pick a unit", by_unit, unit_names, f"{name} unit")
    own, names = followed.as_input(position, gradient[:, unit]) if passage.X.ndim == 1 else (gradient[..., unit], ())
    weights, _ = followed.pick("dW: pick one of its weights", own, names, f"{name} {unit}")
    index = (*place_of(weights["picked"], gradient.shape[:-1]), unit)

    check, lr = trace.check(name, index), query.number("lr", LOWEST_RATE, HIGHEST_RATE, 0.1)
    updated = check.value - lr * check.backpropagated
    reach = max(0.5, 1.5 * abs(updated - check.value))
    is_large = trace.network.parameters.count > LARGE
    values = check.value + np.linspace(-reach, reach, FEWEST_POINTS if is_large else CURVE_POINTS)
    lines = equations.gradient_lines(followed.layer(position), index, check.backpropagated)
    change = -lr * check.backpropagated
    digits = max(digits_for([check.value, change]), digits_for([check.value, -updated]))  # So that the change shows.
    update = f"← {figure(check.value, digits)} − {figure(lr)} × {factor(check.backpropagated, digits)}"
    places = "positions" if gradient.ndim == 2 else "windows"
    return {
        "symbols": "dW_{ij} = x_{i} dy_{j}" if passage.X.ndim == 1 else f"dW = Σ_{{{places}}} x dy",
        "words": "A weight's gradient is what came in through it, times the gradient that came back to its unit.",
        "panels": [units, weights],
        "unknown": [f"d{name}", ", ".join(map(str, index))],
        "lines": [*lines, f"= {figure(check.backpropagated, 7)}"],
        "weight": check._asdict()
        | {
            "name": name,
            "names": list(positions),
            "epsilon": EPSILON,
            "finite_difference": check.finite_difference,
            "updated": updated,
            "update": [update, f"= {figure(updated, digits)}"],
            "loss": trace.loss,
            "loss_after": trace.loss_with(name, index, updated),
            "loss_after_all": None if is_large else trace.loss_after_step(lr),
            "values": values,
            "losses": [trace.loss_with(name, index, value) for value in values],
            "tangent": trace.loss + check.backpropagated * (values - check.value),
        },
    }

"""Follow the numbers: one sample forward through the layers and back, a step at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from glassnet.analysis.units import weighted_layers
from glassnet.compute import Array, eager
from glassnet.display import shortened
from glassnet.lab import equations, pictures
from glassnet.lab.context import LONGEST_NAME
from glassnet.lab.equations import difference, figure
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession
from glassnet.lab.traced_sample import TracedSample, place_of
from glassnet.lab.view import View
from glassnet.lab.views import attention_steps
from glassnet.lab.views.one_weight import one_weight
from glassnet.nn.attention import DotProductAttention
from glassnet.nn.layer import equation_of
from glassnet.nn.losses import CrossEntropy
from glassnet.nn.more_losses import BinaryCrossEntropy, MeanSquaredError
from glassnet.nn.pooling import Pool

Step = dict[str, Any]

MOST_BRANCHES = 4  # Of a container, that get a panel.


def step(session: LabSession, query: Query) -> Step:
    context = session.context(query)
    with eager(context.model.task.has_context):  # Or each length of prompt would be compiled.
        return _step(TracedSample(context, query))


def _step(followed: TracedSample) -> Step:
    network = followed.trace.network
    shown = sorted({*range(followed.context.member_end), len(network.bound_layers) - 1})
    names = {at: type(bound.layer).__name__ for at in shown if not (bound := network.bound_layers[at]).is_identity}
    steps: list[tuple[str, str, Callable[[TracedSample], Step]]] = [("forward", "Input", _input)]
    steps += [("forward", name, partial(_forward, position)) for position, name in names.items()]
    if network.loss_function.takes_classes:
        steps.append(("forward", "Softmax", _softmax))
    elif isinstance(network.loss_function, BinaryCrossEntropy):
        steps.append(("forward", "Sigmoid", _sigmoid))
    steps += [("forward", "Loss", _loss), ("back", "Loss", _loss_back)]
    steps += [("back", names[at], partial(_backward, at)) for at in followed.flow.backward_order() if at in names]
    if weighted_layers(network):
        steps.append(("back", "One weight", one_weight))
    number = min(followed.query.whole("step", 0, 10**6, 0), len(steps) - 1)
    return steps[number][2](followed) | {
        "steps": [{"way": way, "name": name} for way, name, _ in steps],
        "step": number,
        "target": followed.target,
        "targetSource": followed.target_source,
        "targets": followed.targets(),
        "sample": pictures.samples(followed.context, followed.sample.inputs) if followed.context.has_images else None,
        "notices": followed.prompt.notices if followed.prompt else [],
    }


def _input(followed: TracedSample) -> Step:
    context, encoder = followed.context, followed.context.model.encoder
    first = followed.flow.trunk[0]
    X, names = followed.as_input(first, followed.trace.passages[first].X)
    picked, place = followed.pick("x, as the network gets it", X, names)
    if followed.prompt:
        words = "The prompt is cut into tokens, and the network gets each one's number in the vocabulary."
        picked["picture"] = pictures.bars(X, names)
        found = {"symbols": "x = the token's number", "words": words, "panels": [picked]}
        return found | {"unknown": ["x", names[place[0]]], "lines": [f"= {X[place]:.0f}"]}
    (symbols, words), lines = encoder.equation, []
    if encoder.is_pretrained:
        symbols = "x = backbone(image)"
        words = (
            "A frozen backbone turns the image into features. Only the layers after it learn, and those are followed."
        )
    elif terms := encoder.terms(followed.sample.inputs, picked["picked"]):
        value, mean, divisor = terms
        centred = f"({difference(value, mean)})" if encoder.has_columns else figure(value)
        lines = [f"= {centred} / {figure(divisor)}"]
    shown = {"title": "As stored", "picture": pictures.samples(context, followed.sample.inputs)}
    return {"symbols": symbols, "words": words, "panels": [shown, picked]} | _worked("x", X, place, lines, names)


def _worked(symbol: str, values: Array, place: tuple[int, ...], lines: list[str], names: Any = ()) -> Step:
    where = _short(names, place[0]) if names else ", ".join(map(str, place))
    return {"unknown": [symbol, where], "lines": [*lines, f"= {figure(values[place])}"]}


def _short(names: Sequence[str], place: int) -> str:
    return names[place] if len(names[place]) <= LONGEST_NAME else shortened(names, LONGEST_NAME)[place]


def _forward(position: int, followed: TracedSample) -> Step:
    layer, passage, arrays, branches = traced = followed.layer(position)
    (X, x_names), (Y, y_names) = followed.as_input(position, passage.X), followed.as_output(position, passage.Y)
    picked, place = followed.pick("y, what comes out", Y, y_names)
    own_place = place_of(picked["picked"], passage.Y.shape)
    panels = [followed.panel("x, what goes in", X, x_names)]
    own: Step = _working(traced, "forward", own_place)
    if layer.kind == "dense" and "W" in arrays:
        X = X[own_place[:-1]]  # Of a sequence, only the picked position.
        weights = arrays["W"][:, own_place[-1]].reshape(X.shape)
        panels += [
            followed.panel("W, this unit's weights", weights, x_names),
            followed.panel("x W, the terms", X * weights, x_names),
        ]
    elif layer.kind == "convolution" and hasattr(layer, "windows"):
        window = equations.window(layer, passage.X, own_place)
        panels += [
            followed.panel("x, in this window", window),
            followed.panel("W, this filter", arrays["W"][..., own_place[-1]]),
        ]
    elif type(layer) is DotProductAttention:
        own = attention_steps.forward(followed, traced, own_place)
        panels = own.pop("panels") + panels
    elif isinstance(layer, Pool):
        panels.append(
            followed.panel("x, in this window", equations.window(layer, passage.X, own_place)[..., own_place[-1], None])
        )
    titles = "f(x), what the layers inside it give", "What branch {} gives"
    panels += _branch_panels(followed, titles, [branch.Y for branch in branches], Y, y_names)
    found = _about(followed, position, "forward") | own | {"panels": [*panels, picked]}
    return found | _worked("y", Y, place, own["lines"], y_names)


def _backward(position: int, followed: TracedSample) -> Step:
    layer, passage, arrays, branches = traced = followed.layer(position)
    (dX, x_names), (dY, y_names) = followed.as_input(position, passage.dX), followed.as_output(position, passage.dY)
    picked, place = followed.pick("dx, the gradient that it passes back", dX, x_names)
    own_place = place_of(picked["picked"], passage.dX.shape)
    panels = [followed.panel("dy, the gradient that arrives", dY, y_names)]
    own = _working(traced, "backward", own_place)
    if type(layer) is DotProductAttention:
        own = attention_steps.backward(followed, traced, own_place)
        panels = own.pop("panels") + panels
    elif branches:
        titles = "The dx of f, from the layers inside it", "The dx of branch {}"
        panels += _branch_panels(followed, titles, [branch.dX for branch in branches], dX, x_names)
    elif layer.kind == "dense" and "W" in arrays:
        panels.append(followed.panel("W, from this input to each unit", arrays["W"][own_place[-1]], y_names))
    else:
        panels.append(followed.panel("y, from the way forward", passage.Y.reshape(dY.shape), y_names))
    found = _about(followed, position, "backward") | own | {"panels": [*panels, picked]}
    return found | _worked("dx", dX, place, own["lines"], x_names)


def _working(traced: equations.TracedLayer, method: equations.Method, place: tuple[int, ...]) -> Step:
    """`lines` work out the picked number, and `before` has the workings of what those need."""
    if not any(values.any() for values in traced.passage):  # A trace has zeros for a layer that its container skipped.
        return {"lines": []}
    lines = equations.forward_lines if method == "forward" else equations.backward_lines
    return {"lines": lines(traced, place), "before": equations.statistics_lines(traced, method, place)}


def _about(followed: TracedSample, position: int, method: equations.Method) -> Step:
    bound_layers = followed.trace.network.bound_layers
    found = equations.described(bound_layers[position].layer, method)
    if inside := followed.flow.container_of(position):
        container, branch = inside
        found["inside"] = (branch and f"{branch} of ") + type(bound_layers[container].layer).__name__
    return found


def _branch_panels(
    followed: TracedSample, titles: tuple[str, str], values: list[Array], like: Array, names: Sequence[str]
) -> list[Step]:
    """`titles` are for an only branch, and for one of several. Values as many as those in `like` are laid out alike."""
    panels = []
    for number, each in enumerate(values[:MOST_BRANCHES], 1):
        title = titles[len(values) > 1].format(number)
        panels.append(
            followed.panel(title, each.reshape(like.shape), names)
            if each.size == like.size
            else followed.panel(title, each)
        )
    return panels


def _softmax(followed: TracedSample) -> Step:
    Z, P, names = followed.trace.passages[-1].Y.ravel(), followed.trace.prediction, followed.output_names
    picked, place = followed.pick("p, the probabilities", P, names)
    lines = [f"= exp({figure(Z[place], 6)}) / {figure(np.exp(Z).sum())}"]
    return {
        "symbols": "p_{k} = exp(z_{k}) / Σ_{j} exp(z_{j})",
        "words": "The last layer's scores become probabilities, which are positive and add up to 1.",
        "panels": [followed.panel("z, the scores", Z, names), picked],
    } | _worked("p", P, place, lines, names)


def _sigmoid(followed: TracedSample) -> Step:
    Z, P, names = followed.trace.passages[-1].Y.ravel(), followed.trace.prediction, followed.output_names
    picked, place = followed.pick("p, the probabilities", P, names)
    return {
        "symbols": "p_{k} = 1 / (1 + exp(−z_{k}))",
        "words": "Each score becomes the probability of a yes, whatever the other scores are.",
        "panels": [followed.panel("z, the scores", Z, names), picked],
    } | _worked("p", P, place, [f"= 1 / (1 + exp({figure(-Z[place], 6)}))"], names)


def _targets(followed: TracedSample) -> Array:
    loss = followed.trace.network.loss_function
    return loss.smoothed(followed.trace.targets) if isinstance(loss, CrossEntropy) else followed.trace.targets


def _compared(followed: TracedSample) -> list[Step]:
    said = "p, the probabilities" if followed.context.model.task.has_probabilities else "z, the output"
    names = followed.output_names
    return [
        followed.panel(said, followed.trace.prediction, names),
        followed.panel("t, the target", _targets(followed), names),
    ]


def _loss(followed: TracedSample) -> Step:
    loss, P, T = followed.trace.network.loss_function, followed.trace.prediction, _targets(followed)
    words, lines = "The loss is one number for how wrong the answer is.", []
    if type(loss) is CrossEntropy:
        lines = equations.summed(T[T > 0], -np.log(P[T > 0]))
        lines[0] += "\tt × −log p"
        if loss.smoothing:
            words += f" Label smoothing spreads {loss.smoothing:.0%} of the target over all classes."
    elif type(loss) is BinaryCrossEntropy:
        Z = followed.trace.passages[-1].Y.ravel()  # −log p and −log(1 − p) are found from z, which loses no digits.
        shares, costs = np.r_[T, 1 - T], np.logaddexp(0, np.r_[-Z, Z])
        lines = equations.summed(shares[shares > 0], costs[shares > 0])
        lines[0] += "\tt × −log p, or (1 − t) × −log(1 − p)"
    elif type(loss) is MeanSquaredError:
        lines = [f"= ½ × ({difference(P[0], T[0])})²"] if len(P) == 1 else equations.summed(0.5 * (P - T), P - T)
        words += " The network works in standard deviations from the training mean."
    return {
        "symbols": equation_of(loss, "forward"),
        "words": words,
        "code": equations.code(loss, "forward"),
        "panels": _compared(followed),
        "unknown": ["L", ""],
        "lines": [*lines, f"= {figure(followed.trace.loss)}"],
    }


def _loss_back(followed: TracedSample) -> Step:
    loss, dZ, names = (
        followed.trace.network.loss_function,
        followed.trace.passages[-1].dY.ravel(),
        followed.output_names,
    )
    picked, place = followed.pick("dz, the gradient", dZ, names)
    lines = []
    if type(loss) in (CrossEntropy, BinaryCrossEntropy, MeanSquaredError):
        lines = [f"= {difference(followed.trace.prediction[place], _targets(followed)[place])}"]
    return {
        "symbols": equation_of(loss, "backward"),
        "words": "Now back. A d before a name means a gradient: how fast the loss would rise with that number.",
        "code": equations.code(loss, "backward"),
        "panels": [*_compared(followed), picked],
    } | _worked("dz", dZ, place, lines, names)


VIEW: View = View("follow", lambda context: not context.model.task.labels_are_inputs, {"sample": [step]}, order=20)

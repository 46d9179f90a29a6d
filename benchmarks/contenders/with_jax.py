"""The state is donated and the data is already on the device. A dense network's steps are one jitted scan.
A convolutional network takes a jitted call for each step.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from cases import as_floats


def convolve(conv, x, W, b, *norm):
    x = (
        jax.lax.conv_general_dilated(
            x, W, (1, 1), [(conv.padding,) * 2] * 2, dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        + b
    )
    if conv.norm:
        x = jax.nn.standardize(x, axis=(0, 1, 2)) * norm[0] + norm[1]
    if conv.pool:
        n, side, _, channels = x.shape  # Faster than `reduce_window`, whose gradient is slow on a CPU.
        half = side // 2
        x = x[:, : 2 * half, : 2 * half].reshape(n, half, 2, half, 2, channels).max(axis=(2, 4))
    return jax.nn.relu(x)


class Contender:
    def __init__(self, case, weights, images, labels):
        activation = getattr(jax.nn, case.activation)
        optimizer = getattr(optax, case.optimizer)(
            case.lr, **({"weight_decay": 0.01} if case.optimizer == "adamw" else {})
        )

        def times(x, W):
            return jnp.dot(x.astype(case.precision), W.astype(case.precision), preferred_element_type=jnp.float32)

        def loss_and_accuracy(weights, x, t):
            for conv, own in zip(case.convs, weights, strict=False):
                x = convolve(conv, x, *own)
            x = x.reshape(len(x), -1)
            for W, b in weights[len(case.convs) : -1]:
                x = activation(times(x, W) + b)
            z = times(x, weights[-1][0]) + weights[-1][1]
            return optax.softmax_cross_entropy_with_integer_labels(z, t).mean(), (z.argmax(axis=1) == t).mean()

        def step(state, images, labels, chosen):
            weights, moments = state
            (loss, _), gradients = jax.value_and_grad(loss_and_accuracy, has_aux=True)(
                weights, images[chosen], labels[chosen]
            )
            updates, moments = optimizer.update(gradients, moments, weights)
            return (optax.apply_updates(weights, updates), moments), loss

        @partial(jax.jit, donate_argnums=0)
        def scan(state, images, labels, batches):
            state, losses = jax.lax.scan(lambda state, chosen: step(state, images, labels, chosen), state, batches)
            return state, losses.mean()

        def one_by_one(state, images, labels, batches, step=jax.jit(step, donate_argnums=0)):  # noqa: B008
            losses = []
            for chosen in batches:
                state, loss = step(state, images, labels, chosen)
                losses.append(loss)
            return state, np.mean(jax.device_get(losses))

        for index, conv in enumerate(case.convs):
            weights[index] += (np.ones(conv.filters), np.zeros(conv.filters)) * conv.norm
        weights = jax.tree.map(jnp.array, weights)
        self.state, self._score = (weights, optimizer.init(weights)), jax.jit(loss_and_accuracy)
        self._train, self.data = one_by_one if case.convs else scan, jax.device_put((as_floats(images), labels))

    def train(self, batches):
        self.state, loss = self._train(self.state, *self.data, batches)
        return float(loss)

    def scorer(self, images=None, labels=None):
        data = self.data if images is None else jax.device_put((as_floats(images), labels))
        return lambda: tuple(map(float, self._score(self.state[0], *data)))

"""All of a call's steps are one jitted scan, with the state donated and the data already on the device."""

from functools import partial

import jax
import optax

from cases import as_floats


class Contender:
    def __init__(self, case, weights, images, labels):
        activation, optimizer = getattr(jax.nn, case.activation), getattr(optax, case.optimizer)(case.lr)

        def loss_and_accuracy(weights, x, t):
            for W, b in weights[:-1]:
                x = activation(x @ W + b)
            z = x @ weights[-1][0] + weights[-1][1]
            return optax.softmax_cross_entropy_with_integer_labels(z, t).mean(), (z.argmax(axis=1) == t).mean()

        @partial(jax.jit, donate_argnums=0)
        def train(state, images, labels, batches):
            def step(state, chosen):
                weights, moments = state
                find = jax.value_and_grad(loss_and_accuracy, has_aux=True)
                (loss, _), gradients = find(weights, images[chosen], labels[chosen])
                updates, moments = optimizer.update(gradients, moments, weights)
                return (optax.apply_updates(weights, updates), moments), loss

            state, losses = jax.lax.scan(step, state, batches)
            return state, losses.mean()

        weights = jax.tree.map(jax.numpy.array, weights)
        self.state, self._train, self._score = (weights, optimizer.init(weights)), train, jax.jit(loss_and_accuracy)
        self.data = jax.device_put((as_floats(images), labels))

    def train(self, batches):
        self.state, loss = self._train(self.state, *self.data, batches)
        return float(loss)

    def scorer(self, images=None, labels=None):
        data = self.data if images is None else jax.device_put((as_floats(images), labels))
        return lambda: tuple(map(float, self._score(self.state[0], *data)))

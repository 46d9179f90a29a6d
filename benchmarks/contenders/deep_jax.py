"""A glassnet transformer as one jitted JAX step, which gives up its old parameters' memory."""

from functools import partial, reduce

import jax
import jax.numpy as jnp
import optax


def forward(bound, parameters, x):
    layer, own = bound.layer, {own: parameters[name] for own, name in bound.parameters.items()}
    if layer.kind == "group":
        return reduce(lambda x, child: forward(child, parameters, x), bound.children["layers"], x)
    if layer.kind == "attention":
        q, k, v = (each.reshape(*x.shape[:2], layer.heads, -1) for each in jnp.split(x, 3, axis=-1))
        return jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(*x.shape[:2], -1)
    equations = {
        "Residual": lambda: x + forward(bound.children["body"], parameters, x),
        "LayerNorm": lambda: jax.nn.standardize(x, epsilon=layer.epsilon) * own["gamma"] + own["beta"],
        "GELU": lambda: jax.nn.gelu(x),
        "Linear": lambda: x @ own["W"] + own["b"],
        "Embedding": lambda: own["W"][x],
        "Unembedding": lambda: x @ own["W"].T,
        "Positions": lambda: x + own["P"],
    }
    return equations[type(layer).__name__]()


class Contender:
    def __init__(self, network, precision):
        optimizer = optax.adam(0.001)
        self.parameters = {name: jnp.array(array) for name, array in network.parameters.items()}
        self.moments = optimizer.init(self.parameters)

        def loss(parameters, x, t):
            logits = forward(network.root, {name: each.astype(precision) for name, each in parameters.items()}, x)
            return optax.softmax_cross_entropy_with_integer_labels(logits.astype("float32"), t).mean()

        @partial(jax.jit, donate_argnums=(0, 1))
        def step(parameters, moments, x, t):
            value, gradients = jax.value_and_grad(loss)(parameters, x, t)
            updates, moments = optimizer.update(gradients, moments)
            return optax.apply_updates(parameters, updates), moments, value

        self.compiled = step

    def prepare(self, X, T):
        return jnp.array(X), jnp.array(T)

    def step(self, x, t):
        self.parameters, self.moments, loss = self.compiled(self.parameters, self.moments, x, t)
        return float(loss)

"""A model of photos that sends each one through its convolutions only once, however much it is asked about them."""

from dataclasses import fields, replace
from functools import cached_property
from typing import Any

from glassnet.analysis.images import takes_photos
from glassnet.compute import Array
from glassnet.model.assembly import Trained, assembled, parts_of
from glassnet.model.features import Features
from glassnet.model.model import Model
from glassnet.nn.layer import BoundLayer
from glassnet.nn.more_activations import Identity
from glassnet.nn.network import Network

MOST_FEATURES = 4096  # That are kept for each photo.


def with_feature_cache(model: Model) -> Model:
    """The same model, for weights that will no longer change. Only one that `takes_photos` has anything to gain."""
    if type(model) is not Model or model.encoder.is_pretrained or not takes_photos(model):
        return model
    return _as(_CachedModel, model) if _body_length(model.network) else model


def _as(kind: type[Model], model: Model) -> Model:
    return kind(**{field.name: getattr(model, field.name) for field in fields(Model) if field.init})


def _body_length(network: Network) -> int:
    """The number of layers up to the first that gives a short row of features, or 0 if it cannot be cut there."""
    layers = network.root.children["layers"]
    for length, bound in enumerate(layers[:-1], 1):
        if len(bound.output_shape) == 1 and bound.units <= MOST_FEATURES:
            return 0 if _array_names(layers[:length]) & _array_names(layers[length:]) else length
    return 0


def _array_names(layers: list[BoundLayer]) -> set[str]:
    return {name for bound in layers for each, _ in bound.outline() for name in each.parameters.values()}


class _CachedModel(Model):
    """Whatever depends only on the features is answered by a head, which has the earlier layers as its backbone."""

    @cached_property
    def _head(self) -> Model:
        network, parts, length = self.network, parts_of(self.network), _body_length(self.network)
        body = assembled(parts[:length], network.input_shape)
        # The Identity stands for the body's last layer, so that the head has that one's output too.
        head = assembled([Trained(Identity()), *parts[length:]], body.root.output_shape, network.loss_function)
        return replace(self.whole, network=head, encoder=Features(body, self.encoder))

    @property
    def whole(self) -> Model:
        return _as(Model, self)

    def probabilities(self, inputs: Any) -> Array:
        return self._head.probabilities(inputs)

    def predict(self, inputs: Any) -> Array:
        return self._head.predict(inputs)

    def predict_with_confidence(self, inputs: Any) -> tuple[Array, Array | None]:
        return self._head.predict_with_confidence(inputs)

    def evaluate(self, samples: Any, labels: Any = None, under: Any = None) -> Any:
        return (self._head if under is None else self.whole).evaluate(samples, labels, under)

    def output(self, inputs: Any, position: int) -> Array:
        from_end = position - len(self.network.bound_layers) if position >= 0 else position
        if -len(self._head.network.bound_layers) <= from_end < 0:
            return self._head.output(inputs, from_end)
        return super().output(inputs, position)

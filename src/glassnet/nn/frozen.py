"""Frozen layers, which training leaves as they are."""

from glassnet.nn.binding import BoundNetwork
from glassnet.nn.containers import Sequential


class Frozen(Sequential):
    """Layers whose parameters do not learn, as in `Frozen(Conv(8), ReLU())`. Gradients still pass through them."""


def frozen_parameters(network: BoundNetwork) -> set[str]:
    frozen = [bound for bound in network.root.walk() if isinstance(bound.layer, Frozen)]
    return {name for bound in frozen for each in bound.walk() for name in each.parameters.values()}

import glassnet as gn
from glassnet.compute import Rows
from glassnet.model.parts import parse
from glassnet.nn.descent import Descent
from glassnet.nn.running.workspace import Batch
from glassnet.training.loop import descend


def network(case, weights):
    layers = []
    for conv in case.convs:
        layers.append(gn.Conv(conv.filters, conv.size, padding=conv.padding))
        layers += [gn.BatchNorm()] * conv.norm + [gn.MaxPool()] * conv.pool + [gn.ReLU()]
    layers += gn.Recipe(hidden=case.hidden, activation=parse(case.activation, gn.Layer)).layers_for(case.classes)
    built = gn.Network(layers, case.sample_shape)
    for link, (W, b) in zip((link for link in built.links if "W" in link.names), weights, strict=True):
        built.parameters.update({link.names["W"]: W, link.names["b"]: b})
    return built


class Contender:
    def __init__(self, case, weights, images, labels):
        self.descent = Descent(network(case, weights), parse(f"{case.optimizer}({case.lr})", gn.Optimizer))
        self.rows, self.labels = Rows(images, scale=1 / 255), labels

    def train(self, batches):
        drawn = (Batch(self.rows, chosen, labels) for chosen, labels in zip(batches, self.labels[batches], strict=True))
        return sum(step.loss for step in descend(self.descent, drawn, lambda _: 1.0)) / len(batches)

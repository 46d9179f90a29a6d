import glassnet as gn
from glassnet.compute import Batch, Rows
from glassnet.model.registry import parse
from glassnet.nn.train_state import TrainState
from glassnet.training.loop import training_loop


def network(case, weights):
    layers = []
    for conv in case.convs:
        layers.append(gn.Conv(conv.filters, conv.size, padding=conv.padding))
        layers += [gn.BatchNorm()] * conv.norm + [gn.MaxPool()] * conv.pool + [gn.ReLU()]
    layers += gn.Recipe(hidden=case.hidden, activation=parse(case.activation, gn.Layer)).layers_for(case.classes)
    built = gn.Network(layers, case.sample_shape)
    for link, (W, b) in zip((link for link in built.bound_layers if "W" in link.parameters), weights, strict=True):
        built.parameters.update({link.parameters["W"]: W, link.parameters["b"]: b})
    return built


class Contender:
    def __init__(self, case, weights, images, labels):
        optimizer = parse(f"{case.optimizer}({case.lr})", gn.Optimizer)
        self.state = TrainState(network(case, weights), optimizer, precision=case.precision)
        self.rows, self.labels = Rows(images, scale=1 / 255), labels

    def train(self, batches):
        drawn = (Batch(self.rows, chosen, labels) for chosen, labels in zip(batches, self.labels[batches], strict=True))
        return sum(step.loss for step in training_loop(self.state, drawn, lambda _: 1.0)) / len(batches)

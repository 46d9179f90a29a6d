import glassnet as gn
from glassnet.compute import Rows
from glassnet.model.parts import parse
from glassnet.nn.descent import Descent
from glassnet.nn.workspace import Batch
from glassnet.training.loop import descend

from cases import CLASSES


class Contender:
    def __init__(self, case, weights, images, labels):
        recipe = gn.Recipe(hidden=case.hidden, activation=parse(case.activation, gn.Layer))
        network = gn.Network(recipe.layers_for(CLASSES), images.shape[1:])
        network.parameters.update(dict(zip(network.parameters, (a for pair in weights for a in pair), strict=True)))
        self.descent = Descent(network, parse(f"{case.optimizer}({case.lr})", gn.Optimizer))
        self.rows, self.labels = Rows(images, scale=1 / 255), labels

    def train(self, batches):
        drawn = (Batch(self.rows, chosen, labels) for chosen, labels in zip(batches, self.labels[batches], strict=True))
        return sum(step.loss for step in descend(self.descent, drawn, lambda _: 1.0)) / len(batches)

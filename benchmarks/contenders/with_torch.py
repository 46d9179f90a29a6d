"""Eager mode with a fused optimizer, the data in one tensor, and no DataLoader."""

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from cases import as_floats


class Contender:
    def __init__(self, case, weights, images, labels):
        torch.set_flush_denormal(True)
        layers = []
        for W, b in weights:
            dense = nn.Linear(*W.shape)
            dense.load_state_dict({"weight": torch.tensor(W.T), "bias": torch.tensor(b)})
            layers += [dense, nn.ReLU(inplace=True) if case.activation == "relu" else nn.Sigmoid()]
        self.network = nn.Sequential(*layers[:-1])
        kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[case.optimizer]
        self.optimizer = kind(self.network.parameters(), case.lr, fused=True)
        self.images, self.labels = torch.from_numpy(as_floats(images)), torch.from_numpy(labels)

    def use_threads(self, count):
        torch.set_num_threads(count)

    def train(self, batches):
        total = 0.0
        for chosen in torch.from_numpy(batches):
            loss = cross_entropy(self.network(self.images.index_select(0, chosen)), self.labels[chosen])
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            total += loss.item()
        return total / len(batches)

    def scorer(self, images=None, labels=None):
        x, t = (self.images, self.labels) if images is None else map(torch.from_numpy, (as_floats(images), labels))

        @torch.inference_mode()
        def score():
            z = self.network(x)
            return cross_entropy(z, t).item(), (z.argmax(1) == t).float().mean().item()

        return score

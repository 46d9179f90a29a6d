"""Eager mode with a fused optimizer, images in channels_last, the data in one tensor, and no DataLoader."""

from contextlib import nullcontext

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from cases import as_floats


class Flatten(nn.Module):
    def forward(self, x):
        return x.permute(0, 2, 3, 1).flatten(1)  # In channels_last, this moves nothing.


def network(case, weights):
    layers = []
    for conv, (W, b) in zip(case.convs, weights, strict=False):
        layers.append(nn.Conv2d(W.shape[2], conv.filters, conv.size, padding=conv.padding))
        layers[-1].load_state_dict({"weight": torch.tensor(W).permute(3, 2, 0, 1), "bias": torch.tensor(b)})
        layers += [nn.BatchNorm2d(conv.filters)] * conv.norm + [nn.MaxPool2d(2)] * conv.pool + [nn.ReLU(inplace=True)]
    layers += [Flatten()] if case.convs else []
    for W, b in weights[len(case.convs) :]:
        dense = nn.Linear(*W.shape)
        dense.load_state_dict({"weight": torch.tensor(W.T), "bias": torch.tensor(b)})
        layers += [dense, nn.ReLU(inplace=True) if case.activation == "relu" else nn.Sigmoid()]
    return nn.Sequential(*layers[:-1]).to(memory_format=torch.channels_last)


class Contender:
    def __init__(self, case, weights, images, labels):
        torch.set_flush_denormal(True)
        self.network, self.is_bfloat16 = network(case, weights), case.precision == "bfloat16"
        kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[case.optimizer]
        self.optimizer = kind(self.network.parameters(), case.lr, fused=True)
        self.images, self.labels = torch.from_numpy(as_floats(images)), torch.from_numpy(labels)

    def logits(self, x):
        return self.network(x.permute(0, 3, 1, 2) if x.ndim == 4 else x)

    def use_threads(self, count):
        torch.set_num_threads(count)

    def train(self, batches):
        total = 0.0
        for chosen in torch.from_numpy(batches):
            with torch.autocast("cpu") if self.is_bfloat16 else nullcontext():
                loss = cross_entropy(self.logits(self.images.index_select(0, chosen)), self.labels[chosen])
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            total += loss.item()
        return total / len(batches)

    def scorer(self, images=None, labels=None):
        x, t = (self.images, self.labels) if images is None else map(torch.from_numpy, (as_floats(images), labels))

        @torch.inference_mode()
        def score():
            z = self.logits(x)
            return cross_entropy(z, t).item(), (z.argmax(1) == t).float().mean().item()

        return score

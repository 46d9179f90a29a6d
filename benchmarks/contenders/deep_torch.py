"""A glassnet network as PyTorch modules: channels_last, fused attention and AdamW, and autocast for bfloat16."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class Residual(nn.Module):
    def __init__(self, body, shortcut=None):
        super().__init__()
        self.body, self.shortcut = body, shortcut or nn.Identity()

    def forward(self, x):
        return self.body(x) + self.shortcut(x)


class Positions(nn.Module):
    def __init__(self, table):
        super().__init__()
        self.table, self.start = table, 0

    def forward(self, x):
        return x + self.table[self.start : self.start + x.shape[1]]


class Attention(nn.Module):
    def __init__(self, heads):
        super().__init__()
        self.heads, self.cache, self.start = heads, None, 0

    def forward(self, x):
        q, k, v = x.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if self.cache is not None:
            self.cache[0, :, :, self.start], self.cache[1, :, :, self.start] = k[:, :, 0], v[:, :, 0]
            k, v = self.cache[:, :, :, : self.start + 1]
        found = functional.scaled_dot_product_attention(q, k, v, is_causal=self.cache is None)
        return found.transpose(1, 2).flatten(2)


def module_of(bound, network, parameters):
    layer, name, width = bound.layer, type(bound.layer).__name__, bound.input_shape[-1]
    children = bound.map_children(lambda child: module_of(child, network, parameters))

    def holding(module, axes=(0, 1), **names):
        for attribute, own in names.items():
            array = network.parameters[key := bound.parameters[own]]
            value = torch.tensor(np.ascontiguousarray(array.transpose(axes) if array.ndim > 1 else array))
            setattr(module, attribute, parameters.setdefault(key, nn.Parameter(value)))
        return module

    if layer.kind == "group":
        return nn.Sequential(*children["layers"])
    makers = {
        "Residual": lambda: Residual(**children),
        "Conv": lambda: holding(nn.Conv2d(width, bound.units, *layer.windows, bias=False), (3, 2, 0, 1), weight="W"),
        "BatchNorm": lambda: nn.BatchNorm2d(width),
        "LayerNorm": lambda: nn.LayerNorm(width),
        "ReLU": lambda: nn.ReLU(inplace=True),
        "GELU": nn.GELU,  # The exact form is quicker here than the tanh form, and within 0.001 of it.
        "MaxPool": lambda: nn.MaxPool2d(2),
        "GlobalAvgPool": lambda: nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
        "Dense": lambda: holding(nn.Linear(width, bound.units), (1, 0), weight="W", bias="b"),
        "Embedding": lambda: holding(nn.Embedding(layer.tokens, layer.width), weight="W"),
        "Unembedding": lambda: holding(nn.Linear(width, layer.tokens, bias=False), weight="W"),
        "Positions": lambda: holding(Positions(None), table="P"),
        "DotProductAttention": lambda: Attention(layer.heads),
    }
    return makers["Dense" if name == "Linear" else name]()


class Contender:
    def __init__(self, network, precision, mode="eager"):
        torch.set_flush_denormal(True)
        self.module = module_of(network.root, network, {}).to(memory_format=torch.channels_last)
        self.optimizer = torch.optim.AdamW(self.module.parameters(), weight_decay=0, fused=True)
        self.autocast = torch.autocast("cpu", enabled=precision == "bfloat16")
        self.loss = torch.compile(self.loss) if mode == "compiled" else self.loss

    def prepare(self, X, T):
        x = torch.from_numpy(X)
        return x.permute(0, 3, 1, 2) if x.ndim == 4 else x, torch.from_numpy(T).flatten()

    def loss(self, x, t):
        return functional.cross_entropy(self.module(x).flatten(0, -2), t)

    def step(self, x, t):
        with self.autocast:
            loss = self.loss(x, t)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()


def decoder_for(network):
    module = module_of(network.root, network, {}).eval()
    counting = [each for each in module.modules() if isinstance(each, Positions | Attention)]
    width = network.bound_layers[0].units
    for each in counting[1:]:
        each.cache = torch.zeros(2, 1, each.heads, network.input_size, width // each.heads)

    class Decoder:
        def __init__(self, _):
            self.start = 0

        @torch.inference_mode()
        def feed(self, tokens):
            for each in counting:
                each.__dict__["start"] = self.start
            self.start += 1
            return module(torch.tensor([tokens]))[0, 0]

    return Decoder

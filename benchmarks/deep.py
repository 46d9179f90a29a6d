"""A training step of residual networks and transformers, in both precisions, and generating text."""

import time
from importlib import import_module
from typing import NamedTuple

import numpy as np

import glassnet as gn

import harness

ROUNDS = 5
PRECISIONS = harness.precisions()


def normalised(filters, stride=1, size=3):
    return [gn.Conv(filters, size, stride, size // 2, bias=False), gn.BatchNorm()]


def resnet(widths, blocks):
    layers = [*normalised(widths[0]), gn.ReLU()]
    for stage, width in enumerate(widths):
        for block in range(blocks):
            stride = 2 if stage and not block else 1
            shortcut = normalised(width, stride, 1) if stride > 1 else None
            body = *normalised(width, stride), gn.ReLU(), *normalised(width)
            layers += [gn.Residual(*body, shortcut=shortcut), gn.ReLU()]
    return [*layers, gn.GlobalAvgPool(), gn.Dense(10)]


def vgg(widths):
    stages = ([*normalised(width), gn.ReLU(), *normalised(width), gn.ReLU(), gn.MaxPool()] for width in widths)
    return [*(layer for stage in stages for layer in stage), gn.GlobalAvgPool(), gn.Dense(10)]


def gpt(blocks, width, heads, tokens=65):
    attend = gn.Residual(gn.LayerNorm(), gn.Attention(width, heads, causal=True, init=0.02, output_init=0.02))
    think = gn.Residual(gn.LayerNorm(), gn.Linear(4 * width, 0.02), gn.GELU(), gn.Linear(width, 0.02))
    first, last = (gn.Shared("tokens", each) for each in (gn.Embedding(tokens, width), gn.Unembedding(tokens)))
    return [first, gn.Positions(), gn.Repeat(blocks, attend, think), gn.LayerNorm(), last]


class Case(NamedTuple):
    title: str
    layers: list
    shape: tuple
    batch_size: int

    @property
    def is_text(self):
        return len(self.shape) == 1

    def network(self):
        return gn.Network(self.layers, self.shape)

    def batches(self, count):
        rng, shape = np.random.default_rng(0), (count, self.batch_size)
        if self.is_text:
            tokens = rng.integers(65, size=(*shape, self.shape[0] + 1))
            return list(zip(tokens[..., :-1].copy(), tokens[..., 1:].copy(), strict=True))
        return list(zip(rng.random((*shape, *self.shape), np.float32), rng.integers(10, size=shape), strict=True))


# Kernels were tuned on the first of each kind, and not on the others.
CASES = [
    Case("ResNet-20, batch 128", resnet((16, 32, 64), 3), (32, 32, 3), 128),
    Case("ResNet-8 of widths 48, 96, 192, batch 64", resnet((48, 96, 192), 1), (32, 32, 3), 64),
    Case("VGG of widths 32, 64, 128 on 48×48, batch 40", vgg((32, 64, 128)), (48, 48, 3), 40),
    Case("gpt-tiny, 12 × 64 tokens", gpt(4, 128, 4), (64,), 12),
    Case("GPT of 3 blocks, width 192, 8 × 256 tokens", gpt(3, 192, 6), (256,), 8),
    Case("GPT of 6 blocks, width 96, 30 × 48 tokens", gpt(6, 96, 3), (48,), 30),
]


class Glassnet:
    def __init__(self, network, precision):
        self.state = gn.TrainState(network, gn.AdamW(weight_decay=0), precision=precision)

    def prepare(self, X, T):
        return (self.state.network.batch(X, T),)

    def step(self, batch):
        return self.state.step(batch)[0]


class Seat:
    @classmethod
    def take(cls, name, case):
        library, precision, *mode = name.split()
        kind = Glassnet if library == "glassnet" else import_module(f"contenders.deep_{library}").Contender
        cls.contender = kind(case.network(), precision, *mode)
        cls.batches = [cls.contender.prepare(*batch) for batch in case.batches(3)]
        return [cls.contender.step(*batch) for batch in cls.batches]

    @classmethod
    def time(cls):
        return 1000 * harness.seconds_each(lambda: cls.contender.step(*cls.batches[0]), 0.3)


def step_rows(case):
    """`torch.compile` and JAX are left out for images, where both are slower than PyTorch's eager mode."""
    ways = ["glassnet {}", "torch {}", *(["torch {} compiled", "jax {}"] if case.is_text else [])]
    names = [way.format(precision) for precision in PRECISIONS for way in ways]
    with harness.seats(names) as call:
        losses = {name: call(name, Seat.take, name, case) for name in names}
        rounds = [{name: time.sleep(0.1) or call(name, Seat.time) for name in names} for _ in range(ROUNDS)]
    times = {name: np.median([each[name] for each in rounds]) for name in names}
    for name, found in losses.items():
        np.testing.assert_allclose(found, losses[names[0]], rtol=0.03, err_msg=f"{name} disagrees on {case.title}")
    peers = {name: each for name, each in times.items() if "glassnet" not in name}
    in_float32 = {name: each for name, each in peers.items() if "float32" in name}
    for precision, rivals in zip(PRECISIONS, (in_float32, peers), strict=False):
        yield harness.Row(
            f"Step: {case.title}, {precision}", "ms", {"glassnet": times[f"glassnet {precision}"]} | rivals
        )


class Writer:
    """Greedy text on a key-value cache, to the end of the context."""

    @classmethod
    def take(cls, name, case):
        from glassnet.nn.generation import Decoder

        network = case.network()
        cls.length = case.shape[0]
        cls.decoder = Decoder if name == "glassnet" else import_module("contenders.deep_torch").decoder_for(network)
        cls.network = network
        return cls.write()

    @classmethod
    def write(cls):
        decoder, text = cls.decoder(cls.network), [0]
        while len(text) < cls.length:
            text.append(int(decoder.feed(text[-1:]).argmax()))
        return text

    @classmethod
    def time(cls):
        return 1e6 * harness.seconds_each(cls.write, 0.2) / cls.length


def generating_row(case):
    names = "glassnet", "torch"
    with harness.seats(names) as call:
        ours, theirs = (call(name, Writer.take, name, case) for name in names)
        assert ours == theirs
        times = harness.medians(lambda name: call(name, Writer.time), names, ROUNDS)
    return harness.Row("Generating a token: gpt-tiny", "µs", times)


class Pretrained:
    """Greedy text from distilgpt2, which is fetched from Hugging Face."""

    NAME, PROMPT, LENGTH = "distilbert/distilgpt2", "The history of the", 60

    @classmethod
    def take(cls, name):
        if name == "glassnet":
            model = import_module("glassnet.interop").from_pretrained(cls.NAME)
            cls.write = lambda: model.generate(cls.PROMPT, cls.LENGTH, temperature=0)
        else:
            transformers = import_module("transformers")
            tokenizer = transformers.AutoTokenizer.from_pretrained(cls.NAME)
            model = transformers.AutoModelForCausalLM.from_pretrained(cls.NAME).eval()
            settings = {"max_new_tokens": cls.LENGTH, "do_sample": False, "pad_token_id": 0}
            prompt = tokenizer(cls.PROMPT, return_tensors="pt")
            cls.write = lambda: tokenizer.decode(model.generate(**prompt, **settings)[0])
        return cls.write()

    @classmethod
    def time(cls):
        return 1000 * harness.seconds_each(cls.write) / cls.LENGTH


def pretrained_row():
    names = "glassnet", "transformers"
    with harness.seats(names) as call:
        ours, theirs = (call(name, Pretrained.take, name) for name in names)
        assert ours == theirs
        times = harness.medians(lambda name: call(name, Pretrained.time), names, 3)
    return harness.Row("Generating a token: distilgpt2", "ms", times)


def peak_megabytes(context):
    import resource

    case = Case("", gpt(4, 128, 4), (context,), 2)
    network, (batch,) = case.network(), case.batches(1)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gn.TrainState(network, gn.AdamW()).step(network.batch(*batch))
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def rows(wanted):
    for case in CASES:
        if wanted(f"Step: {case.title}"):
            yield from step_rows(case)
    if wanted("Generating a token: gpt-tiny"):
        yield generating_row(CASES[3])
    if wanted("Generating a token: distilgpt2"):
        yield pretrained_row()


if __name__ == "__main__":
    harness.print_header("context", "MB that a step of gpt-tiny adds, on 2 sequences")
    for context in (256, 2560):
        for _ in range(2):  # The first compiles, which takes memory of its own.
            with harness.seats(["glassnet"]) as call:
                megabytes = call("glassnet", peak_megabytes, context)
        print(f"| {context:,} | {megabytes:.0f} |")

"""Predicting, against ONNX Runtime. Both get the same images, and give probabilities."""

import io
import warnings
from functools import cache

import numpy as np

import harness
from cases import CNN, Case, as_floats, load

NAMES = ("glassnet", "onnxruntime")
ROUNDS = 7


@cache
def trained_weights(case):
    """Real weights, since the share of zeros behind a ReLU depends on them."""
    import glassnet as gn

    parameters = list(gn.fit("cnn" if case.convs else "relu-100", gn.load_dataset(), eval_every=0).parameters.values())
    return [(W.copy(), b.copy()) for W, b in zip(parameters[::2], parameters[1::2], strict=True)]


def with_glassnet(case, weights, images):
    from contenders.with_glassnet import network

    import glassnet as gn
    from glassnet.data.scaling import Scaling

    model = gn.Model(
        network(case, weights), np.arange(10), Scaling(255.0 if images.dtype == np.uint8 else 1.0, is_pixels=True)
    )
    return [lambda: model.probabilities(images)]


def with_onnxruntime(case, weights, images):
    """Each way that an expert might call it: on one thread or all, and whole or in slices that fit the cache."""
    import onnxruntime
    import torch
    from contenders.with_torch import network

    class Cast(torch.nn.Module):
        def forward(self, x):
            return x.float()

    if images.dtype == np.uint8:  # The scaling costs it nothing, folded into the first weights.
        weights = [(weights[0][0] / 255, weights[0][1]), *weights[1:]]
    x, file = images.reshape(-1, 1, 28, 28) if case.convs else images, io.BytesIO()
    module = torch.nn.Sequential(Cast(), network(case, weights), torch.nn.Softmax(1)).eval()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, torch.tensor(x[:1]), file, input_names=["x"], dynamic_axes={"x": [0]}, dynamo=False)
    ways = []
    for threads in {1, harness.CORES}:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        run = onnxruntime.InferenceSession(file.getvalue(), options).run
        ways.append(lambda run=run: run(None, {"x": x})[0])
        for parts in (np.array_split(x, count) for count in (20, 200) if len(x) > count):
            ways.append(lambda run=run, parts=parts: np.concatenate([run(None, {"x": part})[0] for part in parts]))
    return ways


class Seat:
    @classmethod
    def take(cls, name, case, weights, count, stored):
        images = load(case, "t10k")[0][:count]
        ways = globals()[f"with_{name}"](case, weights, images if stored == "bytes" else as_floats(images))
        cls.predict = min(ways, key=lambda way: min(harness.seconds_each(way) for _ in range(2)))
        return cls.predict()

    @classmethod
    def time(cls):
        return 1e6 * harness.seconds_each(cls.predict)


def rows(wanted):
    with harness.seats(NAMES) as call:
        for recipe, case in (("relu-100", Case((100,))), ("cnn", CNN)):
            for count, stored in ((10_000, "bytes"), (10_000, "float32"), (100, "float32"), (1, "float32")):
                if wanted(title := f"`model.probabilities`: {recipe}, {count:,} at once, {stored}"):
                    weights = call("glassnet", trained_weights, case)
                    answers = [call(name, Seat.take, name, case, weights, count, stored) for name in NAMES]
                    np.testing.assert_allclose(*answers, atol=1e-5)
                    yield harness.Row(title, "µs", harness.medians(lambda name: call(name, Seat.time), NAMES, ROUNDS))

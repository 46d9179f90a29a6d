"""`AutoAttack` beside the same three attacks of pyautoattack, which is its authors' code: their strength and CPU time.

Each gets one core. `python benchmarks/attacks.py TEXT...` runs only the rows whose titles hold any of the texts.
"""

import sys
import time
from functools import cache, partial

import numpy as np

import glassnet as gn

import harness

SMALL_CERTIFIED = [
    *("SoftStep", "Conv(16, 4, 2, 1)", "BatchNorm", "ReLU", "Conv(32, 4, 2, 1)", "BatchNorm", "ReLU"),
    *("Dense(128)", "BatchNorm", "ReLU", "Dense()"),
]
MODELS = {
    "relu-100": ("relu-100", {}),
    "cnn trained on PGD": ("cnn", {"adversarial": 0.3, "adversarial_steps": 5, "lr": 0.004, "calibrate": False}),
    "cnn trained on bounds": ("cnn-certified", {"layers": SMALL_CERTIFIED, "epochs": 2}),
}
CASES = [  # The model, the norm, ε and the number of test digits.
    ("relu-100", "linf", 0.04, 500),
    ("cnn trained on PGD", "linf", 0.3, 300),
    ("cnn trained on bounds", "linf", 0.3, 300),
    ("relu-100", "l2", 0.8, 300),
    ("cnn trained on PGD", "l2", 2.0, 200),
]


@cache
def trained(name):
    recipe, keys = MODELS[name]
    with gn.threads(1):
        return gn.fit(gn.load_recipe(recipe).with_keys(keys), gn.load_dataset("mnist"), eval_every=0)


def twin(network):
    """The same function in PyTorch, whose images have their channels first."""
    import torch
    from torch.nn import functional

    def rows(X):
        return X.permute(0, 2, 3, 1).flatten(1) if X.ndim == 4 else X

    def conv(layer, X, W, b=None):
        return functional.conv2d(X, W, b, layer.windows.stride, layer.windows.padding)

    def batch_norm(layer, X, gamma, beta, mean, variance):
        return functional.batch_norm(X, mean, variance, gamma, beta, eps=layer.epsilon)

    functions = {
        gn.Conv: conv,
        gn.BatchNorm: batch_norm,
        gn.Dense: lambda layer, X, W, b: torch.addmm(b, rows(X), W),
        gn.Flatten: lambda layer, X: rows(X),
        gn.MaxPool: lambda layer, X: functional.max_pool2d(X, layer.size),
        gn.ReLU: lambda layer, X: X.relu(),
        gn.SoftStep: lambda layer, X: torch.sigmoid(layer.steepness * (X - layer.at)),
    }
    steps = []
    for bound in network.bound_layers:
        arrays = {name: torch.tensor(array.copy()) for name, array in bound.own_arrays(network).items()}
        if isinstance(bound.layer, gn.Conv):
            arrays["W"] = arrays["W"].permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
        steps.append(partial(functions[type(bound.layer)], bound.layer, **arrays))

    class Twin(torch.nn.Module):
        def forward(self, X):
            for step in steps:
                X = step(X)
            return X

    return Twin().eval()


def with_glassnet(model, test, norm, epsilon):
    with gn.threads(1):
        return model.predict(model.stressed(test, gn.AutoAttack(epsilon, norm=norm)).inputs) == test.labels


def with_pyautoattack(model, test, norm, epsilon):
    import torch
    from pyautoattack import AutoAttack

    torch.set_num_threads(1)
    module, true = twin(model.network), torch.tensor(test.labels).long()
    images = torch.tensor(test.inputs / 255, dtype=torch.float32)[:, None]
    np.testing.assert_allclose(module(images), model.output(test.inputs, -1), atol=2e-3)
    adversary = AutoAttack(module, norm=norm.capitalize(), eps=epsilon, seed=0)
    adversary.attacks_to_run = ["apgd-ce", "apgd-t", "square"]
    attacked, _ = adversary.run_standard_evaluation(images, true)
    return (module(attacked).argmax(dim=1) == true).numpy()


def timed(contender, *case):
    """Whether each sample still stands, and the seconds of CPU time. glassnet's include its compiling."""
    began = time.process_time()
    return contender(*case), time.process_time() - began


def rows(wanted):
    for name, norm, epsilon, count in CASES:
        if wanted(title := f"AutoAttack: {name}, {norm} {epsilon}, {count} digits"):
            case = trained(name), gn.load_dataset("mnist").test[:count], norm, epsilon
            (ours, our_time), (theirs, their_time) = timed(with_glassnet, *case), timed(with_pyautoattack, *case)
            note = f"{ours.mean():.1%} stand, and against the peer {theirs.mean():.1%}"
            yield harness.Row(title, "s", {"glassnet": our_time, "pyautoattack": their_time}, note)


if __name__ == "__main__":
    harness.prepare_environment("torch", "pyautoattack")
    for row in rows(lambda title: not sys.argv[1:] or any(text in title for text in sys.argv[1:])):
        print(row, flush=True)

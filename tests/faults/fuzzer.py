"""Damages files of each kind and opens them, under caps on memory and time. `python fuzzer.py KIND TRIALS`

Any outcome but a result or a refusal ends the process.
"""

import copy
import faulthandler
import json
import random
import re
import resource
import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import safetensors
import safetensors.numpy
import tomli_w

import glassnet as gn
from glassnet.studies.conditions import conditions

MOST_BYTES, MOST_SECONDS = 4 << 30, 30
NUMBERS = [0, 1, -1, 2, 7, 0.5, 1e-300, 1e300, 10**5, 4 * 10**8, 10**12, 2**63 - 1, float("nan"), float("inf")]
VALUES = [
    *NUMBERS,
    True,
    "",
    "x",
    "\0",
    "Dense",
    "Conv(1)",
    "(" * 150,
    "(" * 2400,
    [],
    [[]],
    [1, 2],
    ["a"],
    {},
    {"a": 1},
    {"a": []},
]
PATH = Path("subject")
rng = random.Random(0)


def changed(value, is_whole=True):
    """The same, with one thing inside it replaced or dropped."""
    if isinstance(value, dict | list) and value and (is_whole or rng.random() < 0.85):
        value, key = copy.copy(value), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.1:
            del value[key]
        else:
            value[key] = changed(value[key], False)
        return value
    if isinstance(value, str) and (numbers := list(re.finditer(r"\d+", value))) and rng.random() < 0.8:
        start, stop = rng.choice(numbers).span()
        return f"{value[:start]}{rng.choice(NUMBERS)}{value[stop:]}"
    return rng.choice(VALUES)


def damaged(content, within=None):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        content[rng.randrange(min(within or len(content), len(content)))] = rng.choice(
            [0, 1, 57, 127, 255, rng.randrange(256)]
        )
    return content[: rng.randrange(len(content))] if rng.random() < 0.1 else content


def table():
    return pl.DataFrame({"x": np.arange(40) % 7 / 2, "town": ["a", "b"] * 20, "label": np.arange(40) % 3})


def images():
    return gn.Dataset.from_arrays(np.random.default_rng(0).integers(256, size=(20, 6, 6), dtype=np.uint8), [0, 1] * 10)


def models():
    saved = []
    layers = [gn.Conv(2, padding=1), gn.MaxPool(), gn.BatchNorm(), gn.Dropout(), gn.Dense()]
    for recipe, data in (
        (layers, images()),
        ("auto", gn.load_dataset(table())),
        ("auto", gn.load_dataset(table(), label="x")),
    ):
        gn.fit(recipe, data, steps=1).save(PATH)
        with safetensors.safe_open(PATH, "numpy") as file:
            saved.append((safetensors.numpy.load(PATH.read_bytes()), json.loads(file.metadata()["glassnet"])))

    def trial():
        arrays, description = rng.choice(saved)
        content = safetensors.numpy.save(arrays, {"glassnet": json.dumps(changed(description))})
        PATH.write_bytes(damaged(content, 1500) if rng.random() < 0.2 else content)
        model = gn.load(PATH)
        repr(model)
        if model.schema.kinds:
            gn.predict_all(model, [table()]).to_csv()

    return trial


def recipes():
    more = {
        "noise": 5,
        "corruption": "blur:2",
        "fold": [1, 2],
        "train_size": 8,
        "shift": 1,
        "class_weights": {"1": 2},
        "label": "a",
        "image_size": 8,
        "columns": {"a": "drop"},
    }
    keys, data = [gn.load_recipe(name).keys() for name in ("relu-100", "cnn-robust")], images()

    def trial():
        text = tomli_w.dumps(changed(rng.choice(keys) | dict(rng.sample(sorted(more.items()), 2)))).encode()
        PATH.write_bytes(damaged(text) if rng.random() < 0.2 else text)
        recipe = gn.load_recipe(PATH)
        recipe.to_toml()
        if not recipe.layers and sum(recipe.hidden) < 10**6:
            gn.Trainer(recipe, data)

    return trial


def studies():
    keys = {
        "recipe": "relu-100",
        "repeats": 2,
        "folds": 2,
        "probe": True,
        "set": {"steps": 5},
        "grid": {"hidden": [10, [5, 5]], "lr": [0.1]},
        "variants": {"a": {"noise": 5}},
        "test": {"noise": [5], "corruptions": ["blur", "shift:2"], "attacks": ["PGD(0.1, steps=3)"]},
    }

    def trial():
        text = tomli_w.dumps(changed(keys)).encode()
        PATH.write_bytes(damaged(text) if rng.random() < 0.2 else text)
        study = gn.load_study(PATH)
        study.trials()
        conditions(study.test)

    return trial


def data_files():
    pixels = images().train.inputs
    np.savez_compressed("a.npz", x=pixels, y=np.arange(16) % 2)
    np.save("b.npy", np.c_[np.arange(40) % 2, np.arange(40) / 3, np.arange(40) / 7])
    contents = [path.read_bytes() for path in sorted(Path().glob("[ab].*"))]
    idx = b"\0\0\x08\x03" + b"".join(side.to_bytes(4, "big") for side in pixels.shape) + pixels.tobytes()

    def trial():
        content = rng.choice([*contents, idx])
        PATH.write_bytes(damaged(content, rng.choice([16, 128, None])))
        (gn.read_idx if content is idx else gn.load_dataset)(PATH)

    return trial


def lab_requests():
    from glassnet.lab.opening import opened
    from glassnet.lab.plans import planned
    from glassnet.lab.query import Query, plain
    from glassnet.lab.views import VIEWS

    data = [images(), gn.load_dataset(table()), gn.load_dataset(table(), label="x")]
    runs = [gn.train(each, out=f"run-{number}", hidden=[4, 4], steps=5) for number, each in enumerate(data)]
    session = opened(runs, None, {}, ())
    # Those that begin a training are left out, as it would go on beside the later trials.
    skipped = ("train", "start"), ("stress", "pair"), ("mistakes", "doubts")
    routes = [(view.name, each) for view in VIEWS for answers in view.routes.values() for each in answers]
    answers = [each for name, each in routes if (name, each.__name__) not in skipped]
    numbers = dict.fromkeys(("step", "target", "unit", "page", "position", "true", "predicted", "prune", "noise"), 1)
    usual = numbers | {"layer": "W1", "slider": "noise", "lr": 0.1, "threshold": 0.5, "off": {"W1": [0]}}
    usual |= {"picks": {"unit": 0, "input": 0}, "action": "pause", "training": 1}

    def trial():
        number = rng.randrange(len(data))
        sample = {"test": 1, "values": np.ravel(data[number].test.inputs[:1]).tolist()}
        more = rng.choice([{}, {"severity": 1}, {"epsilon": 9}, {"other": 2}, {"ink": "AAAA"}, {"photo": "R0lGODlh"}])
        query = changed(usual | more | {"run": number + 1, "sample": rng.choice([sample, changed(sample)])})
        PATH.write_text(json.dumps(query))
        with np.errstate(all="ignore"):
            json.dumps(plain(rng.choice(answers)(session, Query.parsed(PATH.read_bytes()))), allow_nan=False)
        form = {"hidden": [5, 5], "filters": [2], "lr": 0.1, "steps": 9}
        planned(Query(rng.choice([form, changed(form)])), data[0], ()).recipe.to_toml()

    return trial


def main(kind, count):
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)
    trial, refused = globals()[kind](), 0
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    for _ in range(count):
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        try:
            trial()
        except (gn.InputError, OSError):  # The command reports both in one line.
            refused += 1
        except BaseException:
            print(PATH.read_bytes()[:2500], file=sys.stderr)
            raise
    print(refused)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

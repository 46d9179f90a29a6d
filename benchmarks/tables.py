"""A table of numbers and categories, through the commands and from Python, against pandas with scikit-learn."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import harness
import peer_table
from commands import GLASSNET, against_script, run

PEER = [sys.executable, peer_table.__file__]
HIDDEN = [192, 128]
PLAIN = ["--hidden", ",".join(map(str, HIDDEN))]
NAMES = ("glassnet", "sklearn")


def table(count, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, 20)).round(4)).add_prefix("x")
    frame["town"] = rng.choice(list("abcdefgh"), count)
    frame["label"] = np.where((frame.x0 * frame.x1 > 0) ^ (frame.town < "c"), "yes", "no")
    return frame


def settings(frame):
    """Both train one network, for as long as the default recipe chooses to. `tabular.py` measures the ensemble."""
    import glassnet as gn

    recipe = gn.default_recipe(gn.load_dataset(frame), HIDDEN)
    return {"hidden": HIDDEN, "batch_size": recipe.batch_size, "epochs": recipe.epochs}


class Seat:
    @classmethod
    def take(cls, name, count):
        import glassnet as gn

        frame, new = table(2000), table(count, seed=1).drop(columns="label")
        if name == "glassnet":
            cls.call = partial(gn.fit("auto", gn.load_dataset(frame), hidden=HIDDEN).predict, new)
        else:
            cls.call = partial(peer_table.trained(frame, **settings(frame)).predict, peer_table.single(new))
        return cls.call()

    @classmethod
    def take_fitting(cls, name, count):
        import glassnet as gn

        frame = table(count)
        chosen = settings(frame)
        if name == "glassnet":
            cls.call = lambda: gn.fit("auto", gn.load_dataset(frame), hidden=HIDDEN)
        else:
            cls.call = lambda: peer_table.trained(frame[: count * 4 // 5], **chosen)
        cls.call()

    @classmethod
    def time(cls):
        return 1000 * harness.seconds_each(cls.call)


def rows(wanted):
    for count in (150, 5000, 50_000):
        titles = {job: f"`{job}`: a CSV of {count:,} rows" for job in ("train", "evaluate", "predict")}
        if count < 50_000:
            titles["study"] = f"`study noise`: a CSV of {count:,} rows"
        if any(map(wanted, titles.values())):
            with tempfile.TemporaryDirectory() as scratch:
                yield from _commands(Path(scratch), count, {job: each for job, each in titles.items() if wanted(each)})
    with harness.seats(NAMES) as call:
        for count in (1, 100_000):
            if wanted(title := f"`model.predict`: a data frame of {count:,}"):
                ours, theirs = (call(name, Seat.take, name, count) for name in NAMES)
                assert len(ours) == count and (count == 1 or (ours == theirs).mean() > 0.7)
                yield harness.Row(title, "ms", harness.medians(lambda name: call(name, Seat.time), NAMES, 5))
        for count in (150, 5000):
            if wanted(title := f"`gn.fit`: a data frame of {count:,}"):
                for name in NAMES:
                    call(name, Seat.take_fitting, name, count)
                yield harness.Row(title, "ms", harness.medians(lambda name: call(name, Seat.time), NAMES, 3))


def _commands(folder, count, titles):
    old, new, ours, theirs = (folder / name for name in ("old.csv", "new.csv", "run", "model"))
    table(count).to_csv(old, index=False)
    table(count, seed=1).to_csv(new, index=False)
    chosen = settings(table(count))
    run([*GLASSNET, "train", old, *PLAIN, "--out", ours, "--no-report"])
    run([*PEER, "train", old, theirs, json.dumps(chosen | {"epochs": 1})])
    commands = {
        "train": (["train", old, *PLAIN, "--no-report"], ["train", old, "model", json.dumps(chosen)]),
        "evaluate": (["evaluate", ours, new], ["evaluate", new, theirs]),
        "predict": (["predict", ours, new, "--out", "answers.csv"], ["predict", new, theirs]),
        "study": (
            ["study", "noise", old, "--set", f"hidden={HIDDEN}", "--no-report"],
            ["study", old, "", json.dumps(chosen)],
        ),
    }
    for job, title in titles.items():
        flags, peers = commands[job][0], {"sklearn": [*PEER, *commands[job][1]]}
        yield harness.Row(title, "s", *against_script(flags, peers, 1 if job == "study" else 3))

"""Loading data: MNIST as CSV and as PNG files against the usual ways, and how time and memory grow with the rows.

Each load runs in a new process. Its time leaves out the imports. Needs Linux.
"""

import importlib
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from harness import CORES, Row, medians

READERS = ("text", "images", "arrays", "parquet", "workbooks")
MIXED = [("csv", 100), ("csv", 100_000), ("csv", 1_000_000), ("parquet", 1_000_000), ("xlsx", 10_000)]


def glassnet(path):
    import glassnet as gn

    dataset = gn.load_dataset(path)
    return len(dataset.train) + len(dataset.test)


def pandas(path):
    import pandas as pd

    return len(pd.read_csv(path))


def pandas_prepared(path):
    """As far as `load_dataset` goes: categories as numbers, one matrix, and a stratified split."""
    import pandas as pd
    from sklearn.model_selection import train_test_split

    table = getattr(pd, f"read_{path.suffix[1:].replace('xlsx', 'excel')}")(path)
    labels = table.pop("label").to_numpy()
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].factorize()[0]
    return sum(map(len, train_test_split(table.to_numpy(float), labels, test_size=0.2, stratify=labels)[:2]))


def numpy(path):
    arrays = dict(np.load(path))
    return len(arrays["x_train"]) + len(arrays["x_test"])


def _picture(path):
    from PIL import Image

    with Image.open(path) as image:
        return np.asarray(image.convert("L"))


def pillow(path):
    """A plain loop, shared among a process for each core."""
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        return len(np.stack(pool.map(_picture, [str(each) for each in path.glob("*/*.png")], chunksize=1000)))


IMPORTS = {
    "glassnet": ["glassnet.data.loading", *(f"glassnet.data.readers.{name}" for name in READERS)],
    "pandas": ["pandas"],
    "pandas_prepared": ["pandas", "sklearn.model_selection", "openpyxl", "pyarrow.parquet"],
    "numpy": [],
    "pillow": ["PIL.Image", "PIL.PngImagePlugin"],
}


def _timed(name, path, count):
    for module in IMPORTS[name]:
        importlib.import_module(module)
    imported = time.perf_counter()
    assert globals()[name](path) == count
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3
    return time.perf_counter() - imported, peak


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def compare(title, peer, path, count):
    runs = {}

    def measure(name):
        runs[name] = in_new_process(_timed, name, path, count)
        return runs[name][0]

    times = medians(measure, ["glassnet", peer], rounds=5)
    return Row(
        title,
        "s",
        {name.replace("_", ", "): time for name, time in times.items()},
        f"{runs['glassnet'][1]:.0f} MB against {runs[peer][1]:.0f}",
    )


def write_files(folder):
    import polars as pl
    from PIL import Image

    import glassnet as gn

    train, rng = gn.load_dataset("mnist").train, np.random.default_rng(0)
    pixels = pl.DataFrame(train.inputs.reshape(-1, 784), [f"pixel{number}" for number in range(784)])
    pixels.insert_column(0, pl.Series("label", train.labels))
    for count in (6000, 60_000):
        pixels[:count].write_csv(folder / f"pixels-{count}.csv")
    columns = {f"x{number}": rng.normal(size=1_000_000).round(4) for number in range(12)}
    columns |= {f"count{number}": rng.integers(500, size=1_000_000) for number in range(4)}
    columns |= {name: rng.choice(["north", "south", "east", "west"], 1_000_000) for name in ("from", "to", "label")}
    for kind, count in MIXED:
        table = pl.DataFrame(columns)[:count].to_pandas()
        getattr(table, f"to_{kind.replace('xlsx', 'excel')}")(folder / f"mixed-{count}.{kind}", index=False)
    test = gn.load_dataset("mnist").test
    np.savez_compressed(
        folder / "mnist.npz", x_train=train.inputs, y_train=train.labels, x_test=test.inputs, y_test=test.labels
    )
    for number, (image, label) in enumerate(zip(train.inputs, train.labels, strict=True)):
        for count in (6000, 60_000):
            if number < count:
                place = folder / f"pictures-{count}" / str(label)
                place.mkdir(parents=True, exist_ok=True)
                Image.fromarray(image).save(place / f"{number}.png")


def rows(wanted):
    cases = [
        *((f"MNIST as CSV, {count:,} rows", "pandas", f"pixels-{count}.csv", count) for count in (6000, 60_000)),
        *((f"{count:,} PNG files", "pillow", f"pictures-{count}", count) for count in (6000, 60_000)),
        *(
            (f"19 mixed columns as {kind}, {count:,} rows", "pandas_prepared", f"mixed-{count}.{kind}", count)
            for kind, count in MIXED
        ),
        ("MNIST as npz", "numpy", "mnist.npz", 70_000),
    ]
    cases = [(title, *rest) for name, *rest in cases if wanted(title := f"`load_dataset`: {name}")]
    with tempfile.TemporaryDirectory() as scratch:
        if cases:
            in_new_process(write_files, Path(scratch))
        for title, peer, file, count in cases:
            yield compare(title, peer, Path(scratch, file), count)

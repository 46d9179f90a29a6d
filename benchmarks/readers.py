"""Loading data: MNIST as CSV and as PNG files against the usual ways, and how time and memory grow with the rows.

Each load runs in a new process. Its time leaves out the imports, which are given separately.
"""

import importlib
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from harness import CORES, medians, prepare_environment, print_header, print_row


def glassnet(path):
    import glassnet as gn

    dataset = gn.load_dataset(path)
    return len(dataset.train) + len(dataset.test)


def pandas(path):
    import pandas as pd

    return len(pd.read_csv(path))


def _picture(path):
    from PIL import Image

    with Image.open(path) as image:
        return np.asarray(image.convert("L"))


def pillow(path):
    """A plain loop, shared among a process for each core."""
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        return len(np.stack(pool.map(_picture, [str(each) for each in path.glob("*/*.png")], chunksize=1000)))


IMPORTS = {
    "glassnet": ["glassnet.data.loading", "glassnet.data.readers.text", "glassnet.data.readers.images"],
    "pandas": ["pandas"],
    "pillow": ["PIL.Image", "PIL.PngImagePlugin"],
}


def _timed(name, path, count):
    began = time.perf_counter()
    for module in IMPORTS[name]:
        importlib.import_module(module)
    imported = time.perf_counter()
    assert globals()[name](path) == count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - imported, imported - began, peak


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def compare(title, peer, path, count):
    runs = {}

    def measure(name):
        runs[name] = in_new_process(_timed, name, path, count)
        return runs[name][0]

    times = medians(measure, ["glassnet", peer], rounds=3)
    extra = [" / ".join(f"{runs[name][index]:,.{digits}f}" for name in times) for index, digits in ((1, 2), (2, 0))]
    print_row(f"{title}, against {peer}", times, list(times), digits=2, extra=extra)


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
    for count in (100_000, 1_000_000):
        pl.DataFrame(columns)[:count].write_csv(folder / f"mixed-{count}.csv")
    for number, (image, label) in enumerate(zip(train.inputs, train.labels, strict=True)):
        for count in (6000, 60_000)[number >= 6000 :]:
            (place := folder / f"pictures-{count}" / str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(place / f"{number}.png")


def main():
    prepare_environment("polars", "pandas", "pillow")
    with tempfile.TemporaryDirectory() as scratch:
        in_new_process(write_files, folder := Path(scratch))
        print_header("Seconds to load", "glassnet", "Peer", "Lead", "Imports, s", "Peak MB")
        for count in (6000, 60_000):
            compare(f"MNIST as CSV, {count:,} rows", "pandas", folder / f"pixels-{count}.csv", count)
        for count in (100_000, 1_000_000):
            compare(f"Numbers and categories, {count:,} rows", "pandas", folder / f"mixed-{count}.csv", count)
        for count in (6000, 60_000):
            compare(f"{count:,} PNG files", "pillow", folder / f"pictures-{count}", count)


if __name__ == "__main__":
    main()

import gzip
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import glassnet as gn
from glassnet import compute

ROOT = Path(__file__).parents[1]
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell ignores Ctrl-C for a job in the background.


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture
def cut_finely(monkeypatch):
    """Gives even tiny work to every thread, in chunks of so many numbers."""

    def set_up(chunk_numbers=10**9):
        compute.clear_cache()
        monkeypatch.setattr("glassnet.compute.partitioning.WORK_PER_THREAD", 1)
        monkeypatch.setattr("glassnet.compute.partitioning.CHUNK_NUMBERS", chunk_numbers)

    yield set_up
    compute.clear_cache()


@pytest.fixture(scope="session")
def mnist():
    return gn.load_dataset("mnist")


@pytest.fixture(scope="session")
def digits(mnist):
    """A little of MNIST."""
    return gn.Dataset(mnist.train[:1030], mnist.test[:300])


def _idx_bytes(array):
    code = {"uint8": 8, "int8": 9, "int16": 11, "int32": 12, "float32": 13, "float64": 14}[array.dtype.name]
    sizes = b"".join(size.to_bytes(4, "big") for size in array.shape)
    return bytes([0, 0, code, array.ndim]) + sizes + array.astype(array.dtype.newbyteorder(">")).tobytes()


@pytest.fixture(scope="session")
def idx_bytes():
    return _idx_bytes


@pytest.fixture
def idx_folder(tmp_path, digits):
    folder = tmp_path / "my data 100% 数字"
    folder.mkdir()
    for name, split in (("train", digits.train), ("t10k", digits.test)):
        (folder / f"{name}-images-idx3-ubyte.gz").write_bytes(gzip.compress(_idx_bytes(split.inputs), 1))
        (folder / f"{name}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(_idx_bytes(split.labels.astype(np.uint8))))
    return folder


@pytest.fixture
def python(tmp_path):
    """Runs Python in a new process, in the test's own folder."""

    def run(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        options = {"encoding": "utf-8", "errors": "backslashreplace"} | options
        return subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=900, **options)

    return run

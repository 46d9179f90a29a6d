import gzip
import hashlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassnet as gn


def test_the_shipped_mnist_is_the_original(mnist, idx_bytes):
    arrays = [mnist.train.inputs, mnist.train.labels, mnist.test.inputs, mnist.test.labels]
    sums = [hashlib.md5(idx_bytes(array)).hexdigest()[:12] for array in arrays]
    assert sums == ["6bbc9ace898e", "a25bea736e30", "2646ac647ad5", "27ae3e4e0951"]


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "float32", "float64"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_type_is_read_whatever_the_name(tmp_path, idx_bytes, dtype, pack):
    array = np.random.default_rng(0).integers(-300, 300, (3, 4, 5)).astype(dtype)
    (tmp_path / "a.gz").write_bytes(pack(idx_bytes(array)))
    assert_array_equal(gn.read_idx(tmp_path / "a.gz"), array, strict=True)


GOOD = b"\0\0\x08\x01\0\0\0\x03abc"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (GOOD[:-1], "cut short"),
        (gzip.compress(GOOD)[:-9], "cut short"),
        (GOOD + b"d", "more than"),
        (b"\0\0\x08\x03" + b"\x7f\xff\xff\xff" * 3, "claims"),
        (gzip.compress(b"\0\0\x08\x02\0\1\0\0\0\1\0\0"), "claims"),
    ],
)
def test_a_bad_file_is_named_for_what_it_is(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(gn.InputError, match=f"bad .*{message}"):
        gn.read_idx(tmp_path / "bad")


def test_any_damage_gives_an_array_or_a_refusal(tmp_path, idx_bytes):
    rng, whole, refused = np.random.default_rng(0), idx_bytes(np.arange(6, dtype=np.int16).reshape(2, 3)), 0
    for trial in range(400):
        content = bytearray(gzip.compress(whole) if trial % 2 else whole)
        content[rng.integers(len(content))] = rng.integers(256)
        (tmp_path / "a").write_bytes(content[: rng.integers(len(content))] if trial % 5 == 0 else content)
        try:
            assert gn.read_idx(tmp_path / "a").nbytes <= len(whole)
        except gn.InputError:
            refused += 1
    assert 100 < refused < 400


def test_a_folder_as_people_unpack_it(idx_folder, digits):
    images = idx_folder / "train-images-idx3-ubyte.gz"
    images.rename(idx_folder / "train-images.idx3-ubyte")
    labels = (idx_folder / "t10k-labels-idx1-ubyte.gz").rename(idx_folder / "aside")
    (idx_folder / "t10k-labels-idx1-ubyte").mkdir()
    labels.rename(idx_folder / "t10k-labels-idx1-ubyte" / "t10k-labels-idx1-ubyte")
    (idx_folder / "._train-images.idx3-ubyte").write_bytes(b"junk")
    assert gn.load_dataset(idx_folder).checksum == digits.checksum


def test_a_missing_file_is_named(idx_folder):
    (idx_folder / "t10k-labels-idx1-ubyte.gz").unlink()
    with pytest.raises(gn.InputError, match="no t10k-labels-idx1-ubyte"):
        gn.load_dataset(idx_folder)

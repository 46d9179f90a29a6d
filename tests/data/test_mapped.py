import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassnet as gn
from glassnet.data.mapped import MappedImages


@pytest.mark.parametrize(("dtype", "has_channels_first"), [("u1", False), (">f2", True)])
def test_mapped_images_train_as_those_in_memory_do_and_are_never_read_whole(
    tmp_path, monkeypatch, digits, dtype, has_channels_first
):
    images = digits.train.inputs[:600, 10:18, 10:18].astype(dtype)
    np.save(tmp_path / "X.npy", np.stack([images, images // 2, images], axis=1) if has_channels_first else images)
    np.save(tmp_path / "y.npy", digits.train.labels[:600])
    in_memory = gn.load_dataset(tmp_path / "X.npy")
    monkeypatch.setattr("glassnet.data.readers.arrays.MAPPED_BYTES", 0)
    monkeypatch.setattr("glassnet.data.mapped._BLOCK_BYTES", 1000)
    monkeypatch.setattr(MappedImages, "__array__", lambda *_, **__: pytest.fail("All the images were copied."))
    mapped = gn.load_dataset(tmp_path / "X.npy")
    assert isinstance(mapped.train.inputs, MappedImages)
    assert (mapped.checksum, mapped.overlap, mapped.schema) == (in_memory.checksum, in_memory.overlap, in_memory.schema)
    keys = {"steps": 5, "validation": 0.1, "fold": [1, 3], "hidden": 8}
    first, second = (gn.fit("relu-100", data, **keys) for data in (in_memory, mapped))
    assert_array_equal(first.parameters.vector, second.parameters.vector)
    assert_array_equal(first.predict(in_memory.test.inputs), second.predict(mapped.test.inputs))


def test_mapped_images_stand_in_for_an_array():
    array = np.arange(120).reshape(10, 4, 3)
    mapped, same = MappedImages([array[:4], array[4:]]).select(np.array([9, 0, 4, 3])), array[[9, 0, 4, 3]]
    for use in (
        lambda each: each[2],
        lambda each: each[np.array([[0, 1], [3, 2]])],
        lambda each: each[:, [0, -1], [0, -1]],
        lambda each: each[1, 2],
        lambda each: each.reshape(-1, 12)[::2],
        lambda each: (each / 2).mean(axis=0) + each.sum(axis=0) + np.max(each, axis=0),
        lambda each: [each.min(), each.max(), each.item(-1), each.item(13)],
    ):
        assert_array_equal(use(mapped), use(same))

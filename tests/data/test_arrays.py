import io
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassnet as gn


def test_every_usual_way_to_name_arrays(tmp_path, digits):
    x, y, test_x, test_y = digits.train.inputs, digits.train.labels, digits.test.inputs, digits.test.labels
    np.savez(tmp_path / "keras.npz", x_train=x, y_train=y, x_test=test_x, y_test=test_y)
    np.savez_compressed(
        tmp_path / "words.npz",
        train_images=x[:, None],
        train_labels=np.eye(10)[y],
        test_images=test_x[:, None],
        test_labels=test_y,
    )
    (tmp_path / "four").mkdir()
    for name, array in {
        "X_train": x.reshape(-1, 784),
        "y_train": y[:, None],
        "X_test": test_x,
        "y_test": test_y,
    }.items():
        np.save(tmp_path / "four" / name, np.asfortranarray(array))
    np.save(tmp_path / "table", np.c_[y, x.reshape(-1, 784)].astype(float))
    for data, settings in [
        ("keras.npz", {}),
        ("words.npz", {}),
        ("four", {}),
        ("four/X_train.npy", {"test": tmp_path / "four/X_test.npy"}),
        ("table.npy", {"test": tmp_path / "keras.npz"}),
    ]:
        found = gn.load_dataset(tmp_path / data, **settings)
        assert_array_equal(found.train.inputs.squeeze(), x, strict=True)
        assert_array_equal(found.train.labels, y)
        assert_array_equal(found.test.inputs.squeeze(), test_x)


def test_arrays_of_images_are_resized_for_training_and_for_prediction(tmp_path, digits):
    np.savez(tmp_path / "a.npz", digits.train.inputs, digits.train.labels)
    np.save(tmp_path / "new.npy", digits.test.inputs)
    model = gn.fit("auto", gn.load_dataset(tmp_path / "a.npz", image_size=14), steps=200)
    assert model.network.input_shape == (14, 14)
    assert (model.predict(tmp_path / "new.npy") == digits.test.labels).mean() > 0.8


def test_objects_and_false_headers_are_refused_unread(tmp_path):
    np.savez(tmp_path / "objects.npz", x=np.array([[1], [1, 2]], object), y=[0, 1])
    with pytest.raises(gn.InputError, match=r"pickled objects.*astype"):
        gn.load_dataset(tmp_path / "objects.npz")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 784)})
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    with pytest.raises(gn.InputError, match="claims the shape"):
        gn.load_dataset(tmp_path / "huge.npz")
    np.savez(tmp_path / "nan.npz", x=[[0, 1], [2, np.nan]], y=[0, 1])
    with pytest.raises(gn.InputError, match="nan at row 1, column 1"):
        gn.load_dataset(tmp_path / "nan.npz")

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.data import toys
from glassnet.data.toys import Toy


@pytest.mark.parametrize("name", toys.NAMES)
def test_each_set_loads_by_name_and_depends_only_on_its_seed(name):
    data = gn.load_dataset(name.upper())
    assert (len(data.train), len(data.test), data.train.inputs.names) == (400, 100, ("x1", "x2"))
    assert data.task == ("regression" if name in ("slope", "hills") else "classification")
    assert data.checksum == gn.load_dataset(data.source).checksum != gn.load_dataset(f"{name}:seed=1").checksum
    for classes in (2, 6):
        assert np.abs(Toy(name, classes=classes, noise=0).points.places).max() < toys.EDGE


def test_the_shapes_are_what_their_names_say():
    (x1, x2), labels = (points := Toy("xor", noise=0).points).places.T, points.labels
    assert_array_equal(labels, (x1 > 0) ^ (x2 > 0))
    places, labels, _ = Toy("circles", classes=3, noise=0).points
    assert (np.diff(labels[np.argsort(np.hypot(*places.T))]) >= 0).all()
    shifts = Toy("moons", noise=50).points.places - Toy("moons", noise=0).points.places
    assert_allclose(shifts.std(), 1.5, rtol=0.1)


def test_settings_give_the_features_the_classes_and_the_split():
    data = gn.load_dataset("spirals:count=90,classes=3,test=50,features=sinx2+x1+x1x2+x2")
    x1, x2, product, sine = data.train.inputs.cells.T
    assert_allclose([product, sine], [x1 * x2, np.sin(x2)])
    assert data.class_counts.tolist() == [15, 15, 15] and len(data.test) == 45
    assert not gn.load_dataset("xor:test=0").has_test


def test_an_added_point_moves_no_other_between_the_splits():
    before, after = (
        Toy("blank", test=50, added="00ff0ff00180801").points,
        Toy("blank", test=50, added="00ff0ff0018080110100").points,
    )
    assert_allclose(before.places[:2], [[-6, 6], [6, -6]])
    assert before.is_test.tolist() == [False, False, True] == after.is_test[:3].tolist()


def test_a_file_goes_before_a_bare_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "moons").write_text("a,label\n" + "".join(f"{n * n % 7},{'xy'[n % 2]}\n" for n in range(20)))
    assert len(gn.load_dataset("moons").train) == 16 and len(gn.load_dataset("moons:seed=0").train) == 400


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("xor:noice=3", "Did you mean 'noise'"),
        ("xor:noise=0.2", "whole number from 0 to 100"),
        ("xor:features=x3", "Unknown feature 'x3'"),
        ("xor:added=00f", "incomplete"),
        ("blank:seed=0", "has no points"),
    ],
)
def test_a_wrong_setting_is_named(source, said):
    with pytest.raises(gn.InputError, match=said):
        gn.load_dataset(source)

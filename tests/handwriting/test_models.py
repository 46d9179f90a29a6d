from pathlib import Path

import numpy as np
import pytest

import glassnet as gn
from glassnet import handwriting
from glassnet.handwriting.classifier import CLASSES, shipped_model
from glassnet.handwriting.inputs import alone
from glassnet.handwriting.reader import read_digits
from glassnet.handwriting.training.samples import reader_dataset

FOLDER = Path(handwriting.__file__).parent
RECIPE = FOLDER / "training" / "recipe.toml"
WORDS = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])


def test_the_shipped_model_is_small_accurate_and_its_recipes(mnist):
    assert (FOLDER / "reader.safetensors").stat().st_size < 2_000_000
    assert np.mean(shipped_model().predict(alone(mnist.test.inputs[:2000])) == mnist.test.labels[:2000]) > 0.99
    assert list(shipped_model().network.layers) == list(gn.load_recipe(RECIPE).layers_for(len(CLASSES)))


def test_the_generated_samples_repeat_and_are_what_their_labels_say(mnist):
    little = gn.Dataset(mnist.train[:100], mnist.test[:10])
    dataset = reader_dataset(little, seed=1)
    assert dataset.checksum == reader_dataset(little, seed=1).checksum
    drawn = dataset.train[100:]
    digits = drawn[drawn.labels < 10]
    plain = gn.fit("relu-100", mnist, steps=1000)  # It never saw the drawn styles.
    assert np.mean(plain.predict(digits.inputs[..., 0]) == digits.labels) > 0.55
    assert shipped_model().evaluate(drawn).accuracy > 0.93


def test_a_model_with_its_own_labels_size_and_scale(mnist, photo):
    images = mnist.train.inputs[:10000].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(-1, 196)
    dataset = gn.Dataset.from_arrays(images / 255, WORDS[mnist.train.labels[:10000]])
    reading = read_digits(photo("3.07"), model=gn.fit("mlp", dataset, shift=0, epochs=5))
    assert [each.text for each in reading.characters] == ["three", ".", "zero", "seven"]


def test_label_smoothing_is_not_taken_for_doubt(mnist, photo):
    model = gn.fit([gn.Dense(200), gn.ReLU(), gn.Dense()], mnist, epochs=2, label_smoothing=0.5, eval_every=0)
    reading = read_digits(photo("30/76"), model=model)
    assert reading.text == "30/76"
    assert max(each.confidence for each in reading.characters if each.text != "/") < 0.8
    assert sum(each.doubtful for each in reading.characters) <= 1


def test_a_model_of_a_table_is_refused(photo):
    rows = np.random.default_rng(0).normal(size=(50, 4))
    model = gn.fit([gn.Dense()], gn.Dataset.from_arrays(rows, rows[:, 0] > 0), steps=1)
    with pytest.raises(gn.InputError, match=r"cannot read handwriting.*\(4,\)"):
        read_digits(photo("3"), model=model)


def test_a_model_of_photographs_is_refused(photo):
    photos = np.random.default_rng(0).integers(256, size=(20, 40, 40, 3), dtype=np.uint8)
    model = gn.fit([gn.Dense()], gn.Dataset.from_arrays(photos, ["ants", "bees"] * 10), steps=1)
    with pytest.raises(gn.InputError, match="learnt from photographs"):
        read_digits(photo("3"), model=model)

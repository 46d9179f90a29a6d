import io
import json
import warnings

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import glassnet as gn
from glassnet.data import stacking
from glassnet.data.pictures import open_picture


def encoded(image, format="PNG", **options):
    out = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(out, format, **options)
    return out.getvalue()


def write(folder, split, names=None):
    for number, (image, label) in enumerate(zip(split.inputs, split.labels.tolist(), strict=True)):
        (place := folder / str(names[label] if names else label)).mkdir(parents=True, exist_ok=True)
        (place / f"{number:03}.PNG").write_bytes(encoded(image))


def in_order(split):
    return split[np.argsort(split.labels, kind="stable")]


@pytest.mark.parametrize("in_parallel", [False, True])
def test_a_folder_for_each_class_among_litter(tmp_path, digits, monkeypatch, in_parallel):
    root, train, test = tmp_path / "archive" / "my digits", digits.train[:100], digits.test[:5]
    write(root / "Training", train)
    write(root / "test", test)
    write(root / "Training" / ".ipynb_checkpoints", train[:3])
    for litter in (
        "__MACOSX/1.png",
        "1/.ipynb_checkpoints/1.png",
        "1/._000.PNG",
        "1/Thumbs.db",
        "1/notes.txt",
        "2/cut.png",
    ):
        (root / "Training" / litter).parent.mkdir(exist_ok=True)
        (root / "Training" / litter).write_bytes(encoded(train.inputs[0])[: 100 if "cut" in litter else None])
    monkeypatch.setattr(stacking, "_LARGE_FILE", 1 if in_parallel else 10_000)
    monkeypatch.setattr(stacking, "_CHUNK", 8)
    data = gn.load_dataset(tmp_path / "archive")
    assert_array_equal(data.train.inputs, in_order(train).inputs, strict=True)
    assert_array_equal(data.test.labels, np.sort(test.labels))
    assert data.classes.tolist() == list(range(10))
    assert "Ignored 1 file" in data.notes[0] and "cut.png is cut short" in data.notes[1]


def test_mixed_sizes_and_colours_are_resized_and_the_model_remembers(tmp_path):
    colours = {"train": (200, 0, 0), "=car 数": (0, 0, 200), "007": 90}  # A class may be called train.
    for name, colour in colours.items():
        (tmp_path / "data" / name).mkdir(parents=True)
        for number in range(10):
            picture = Image.new("L" if colour == 90 else "RGB", (300, 200) if number < 7 else (20 + number, 90), colour)
            picture.save(tmp_path / "data" / name / f"{number}.{'jpg' if number % 2 else 'png'}")
    data = gn.load_dataset(tmp_path / "data")
    assert data.sample_shape == (43, 64, 3) and data.classes.tolist() == sorted(colours)
    model = gn.fit("auto", gn.load_dataset(tmp_path / "data", image_size="6x8"), steps=100)
    assert model.network.input_shape == (6, 8, 3)
    assert [model.predict(tmp_path / "data" / name / "9.jpg")[0] for name in colours] == list(colours)


def test_every_way_to_save_a_picture_looks_the_same(digits):
    ink = digits.train.inputs[0]
    paper, black = 255 - ink, np.zeros_like(ink)
    turned = Image.Exif()
    turned[274] = 6
    ways = {
        "16 bits": encoded(paper.astype(np.uint16) * 257),
        "palette": encoded(Image.fromarray(paper).convert("P")),
        "ink in alpha": encoded(np.dstack([black, black, black, ink])),
        "EXIF": encoded(np.rot90(paper), "JPEG", quality=100, exif=turned),
        "CMYK": encoded(Image.fromarray(paper).convert("CMYK"), "TIFF"),
    }
    for way, content in ways.items():
        assert_allclose(np.asarray(open_picture(content).convert("L")), paper.astype(int), atol=3, err_msg=way)
    assert_array_equal(np.asarray(open_picture(encoded(np.dstack([~black, ink]))).convert("L")), ink)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\0\0\0\x18ftypheic" + bytes(30), "HEIC.*JPEG"),
        (b"<html>Not found</html>", "web page"),
        (b"P5 20000 20000 255\n", "limit of 120,000,000 pixels"),
    ],
)
def test_what_is_no_picture_is_named(content, message):
    with pytest.raises(gn.InputError, match=message):
        open_picture(content)


def test_a_digit_on_paper_is_not_given_to_a_model_of_light_ink(tmp_path, digits):
    model = gn.fit("auto", gn.Dataset.from_arrays(digits.train.inputs, digits.train.labels), steps=100)
    (tmp_path / "light.png").write_bytes(encoded(np.kron(digits.test.inputs[0], np.ones((3, 3), np.uint8))))
    (tmp_path / "dark.png").write_bytes(encoded(255 - digits.test.inputs[0]))
    assert model.predict(tmp_path / "light.png") == [7]
    with pytest.raises(gn.InputError, match="glassnet read"):
        model.predict(tmp_path / "dark.png")


def test_hugging_faces_shards(tmp_path, digits):
    names = list("abcdefghij")
    info = json.dumps({"info": {"features": {"image": {"_type": "Image"}, "label": {"names": names}}}})
    parts = {
        "train-00000-of-00002": digits.train[:40],
        "train-00001-of-00002": digits.train[40:80],
        "test-0": digits.test[:9],
    }
    (tmp_path / "data").mkdir()
    (tmp_path / "README.md").write_text("A data set")
    for name, split in parts.items():
        table = pl.DataFrame(
            {"image": [{"bytes": encoded(each), "path": ""} for each in split.inputs], "label": split.labels}
        )
        table.write_parquet(tmp_path / "data" / f"{name}.parquet", metadata={"huggingface": info})
    data = gn.load_dataset(tmp_path)
    assert_array_equal(data.train.inputs, digits.train.inputs[:80], strict=True)
    assert data.test.labels.tolist() == [names[label] for label in digits.test.labels[:9]]


@pytest.mark.parametrize(("train", "test"), [("trainset", "testset"), ("TrainData", "TestData"), ("seg_train", "val")])
def test_the_folders_of_a_split_are_not_classes(tmp_path, digits, train, test):
    write(tmp_path / train, digits.train[:40])
    write(tmp_path / test, digits.train[:7])
    (tmp_path / "pred").mkdir()
    data = gn.load_dataset(tmp_path)
    assert (len(data.classes), len(data.test)) == (10, 7)


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3)])
def test_damage_to_any_byte_of_a_png_is_refused_or_harmless(shape):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    content, refused = encoded(pixels), 0
    assert_array_equal(np.asarray(open_picture(content)), pixels, strict=True)
    for place in range(len(content)):
        damaged = content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :]
        try:
            found = np.asarray(open_picture(damaged))
        except gn.InputError:
            refused += 1
        else:
            assert_array_equal(found, np.asarray(Image.open(io.BytesIO(damaged))))
    assert refused > 40


def deep_folder(folder, dtype, peaks, suffix="png"):
    """Three classes that differ only in brightness."""
    rng = np.random.default_rng(0)
    for name, peak in zip("abc", peaks, strict=True):
        (folder / name).mkdir(parents=True)
        for number in range(20):
            pixels = (peak * rng.uniform(0.8, 1, (8, 8))).astype(dtype)
            pixels[0, 0] = peak
            Image.fromarray(pixels).save(folder / name / f"{number}.{suffix}")
    return folder


@pytest.mark.parametrize(
    ("dtype", "peaks", "suffix"),
    [("<u2", (200, 1500, 4000), "png"), (">u2", (200, 1500, 4000), "tif"), ("f4", (2, 200, 700), "tif")],
)
def test_deep_images_share_one_scale_in_training_and_prediction(tmp_path, dtype, peaks, suffix):
    data = gn.load_dataset(deep_folder(tmp_path / "data", dtype, peaks, suffix))
    assert [data.train.inputs[data.train.labels == name].max() for name in "abc"] == list(peaks)
    gn.fit([gn.Dense(20), gn.ReLU(), gn.Dense()], data, steps=300, lr=0.02).save(tmp_path / "model")
    model = gn.load(tmp_path / "model")
    for name in "abc":
        file = tmp_path / "data" / name / f"3.{suffix}"
        assert_array_equal(model.probabilities(file), model.probabilities(np.asarray(Image.open(file))))
        assert model.predict(file) == [name]


@pytest.mark.parametrize("chunk", [7, 1000])
def test_files_of_mixed_depth_agree_on_white(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(stacking, "_CHUNK", chunk)
    folder = deep_folder(tmp_path / "data", "u2", (200, 1500, 4000))
    Image.new("RGB", (8, 8), (255, 0, 51)).save(folder / "c" / "last.png")
    data = gn.load_dataset(folder, test=folder)
    assert data.train.inputs[-1, 0, 0].tolist() == [65535, 0, 13107]
    assert data.train.inputs[0, 0, 0].tolist() == [200, 200, 200]
    assert_array_equal(data.test.inputs, data.train.inputs)


def test_a_model_of_bytes_takes_16_bit_files_on_its_own_scale(tmp_path, digits):
    model = gn.fit([gn.Dense()], digits, steps=1)
    for peak in (200, 51400):
        (tmp_path / "deep.png").write_bytes(encoded(np.full((28, 28), peak, np.uint16)))
        assert_allclose(model.stored(tmp_path / "deep.png"), peak / 257, rtol=1e-6)


def test_deep_images_can_be_read_as_older_runs_read_them(tmp_path):
    data = gn.load_dataset(deep_folder(tmp_path / "data", "u2", (200, 1500, 4000)), read_version=2)
    assert [data.train.inputs[data.train.labels == name].max() for name in "abc"] == [200, 6, 16]
    model = gn.fit([gn.Dense()], data, steps=1)
    assert model.stored(tmp_path / "data" / "a" / "0.png").max() == 200


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_large_photos_within_the_limit_raise_no_warning(tmp_path, monkeypatch, suffix):
    folder = deep_folder(tmp_path / "data", "u1", (50, 100, 200), suffix)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50)  # Pillow warns from this size, and refuses from twice it.
    monkeypatch.setattr(stacking, "_LARGE_FILE", 1)
    with warnings.catch_warnings(action="error"):
        assert len(gn.load_dataset(folder).train) == 48
        gn.read_digits(folder / "a" / f"0.{suffix}")
        with pytest.raises(Image.DecompressionBombWarning):  # Other code keeps its warning.
            Image.open(io.BytesIO(encoded(np.zeros((8, 8), np.uint8))))

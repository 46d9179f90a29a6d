"""Importing ResNets and DINOv2: tiny generated ones, and the real ones against transformers."""

import json
import math
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import glassnet as gn
from glassnet import interop
from glassnet.data.stacking import fitted
from glassnet.nn.vision import ExactGELU


def test_an_imported_resnet_names_what_is_in_a_photo(resnet, photos, command, tmp_path):
    with gn.eager():
        command("import", resnet, "--out", tmp_path / "run", "--no-report")
        found = command("predict", tmp_path / "run", photos / "red", "--probabilities")
    assert found["classes"] == ["crane", "bee", "crane (2)"]
    assert found["labels"] == [found["classes"][best] for best in np.argmax(found["probabilities"], axis=1)]
    assert len(found["labels"]) == 15


def test_exact_gelu_is_the_normal_distributions():
    x = np.linspace(-30, 30, 2001)
    assert_allclose(ExactGELU().forward(x), [each * math.erfc(-each / 2**0.5) / 2 for each in x], atol=1e-7, rtol=0)


@pytest.mark.parametrize("size", [(300, 100), (100, 300), (100, 100), (30_000, 100)])
def test_a_crop_keeps_the_middle_undistorted(size):
    photo = Image.new("L", size)
    photo.paste(255, (size[0] // 2 - 20, size[1] // 2 - 20, size[0] // 2 + 20, size[1] // 2 + 20))
    is_white = np.asarray(fitted(photo, (40, 40), crop=0.8)) > 127
    assert np.array_equal(is_white, np.pad(np.ones((20, 20), bool), 10))


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("config.json", {"hidden_act": "gelu"}, "hidden_act='gelu'"),
        ("config.json", {"depths": [2, 1]}, "not a whole resnet model"),
        ("preprocessor_config.json", {"resample": 0}, "resample=0"),
        ("preprocessor_config.json", {"size": 384}, "pads or stretches"),
    ],
)
def test_a_variant_is_refused(resnet, tmp_path, file, changes, message):
    folder = shutil.copytree(resnet, tmp_path / "variant")
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | changes))
    with pytest.raises(gn.InputError, match=message):
        interop.from_pretrained(folder)


@pytest.fixture
def files(photos, tmp_path):
    """As PNG, since a JPEG that is far larger than the network's input is decoded at a smaller scale."""
    for photo in photos.glob("*/*0.jpg"):
        Image.open(photo).save(tmp_path / f"{photo.stem}.png")
    return sorted(tmp_path.iterdir())


def agrees_with_transformers(name, files):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model = interop.from_pretrained(name)
    kind = transformers.AutoModelForImageClassification if len(model.classes) else transformers.AutoModel
    inputs = transformers.AutoImageProcessor.from_pretrained(name)(list(map(Image.open, files)), return_tensors="pt")
    with torch.no_grad():
        expected = kind.from_pretrained(name).eval()(**inputs)["logits" if len(model.classes) else "pooler_output"]
    assert_allclose(np.vstack([model.output(file, -1) for file in files]), expected.numpy(), atol=1e-3, rtol=0)


@pytest.mark.crosscheck
def test_the_tiny_models_agree_with_transformers(resnet, dinov2, files):
    agrees_with_transformers(resnet, files)
    agrees_with_transformers(dinov2, files)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["microsoft/resnet-18", "microsoft/resnet-50", "facebook/dinov2-small"])
def test_the_real_models_agree_with_transformers(name, files):
    agrees_with_transformers(name, files)

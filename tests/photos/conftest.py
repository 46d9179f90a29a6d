"""Tiny pretrained models with random weights, saved as transformers saves them, and generated photographs."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageDraw
from safetensors.numpy import save_file

from glassnet.cli import app

COLOURS = {"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.25, 0.3], "resample": 3}


def _saved(folder, config, preprocessor, shapes):
    rng, weights = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        is_matrix = name.endswith("weight") and len(shape) > 1
        is_factor = not is_matrix and name.endswith(("weight", "running_var", "lambda1"))
        deviation = np.prod(shape[1:]) ** -0.5 if is_matrix else 0.1
        weights[name] = rng.normal(float(is_factor), deviation, shape).astype(np.float32)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessor | COLOURS))
    return folder


@pytest.fixture(scope="session")
def resnet(tmp_path_factory):
    stages = "encoder.stages.{}.layers.0.{}".format
    convolutions = {
        "embedder.embedder": (8, 3, 7, 7),
        stages(0, "layer.0"): (8, 8, 3, 3),
        stages(0, "layer.1"): (8, 8, 3, 3),
        stages(1, "layer.0"): (12, 8, 3, 3),
        stages(1, "layer.1"): (12, 12, 3, 3),
        stages(1, "shortcut"): (12, 8, 1, 1),
    }
    shapes = {"classifier.1.weight": (3, 12), "classifier.1.bias": (3,)}
    for name, shape in convolutions.items():
        shapes[f"resnet.{name}.convolution.weight"] = shape
        for part in ("weight", "bias", "running_mean", "running_var"):
            shapes[f"resnet.{name}.normalization.{part}"] = shape[:1]
    config = {"model_type": "resnet", "layer_type": "basic", "embedding_size": 8, "hidden_sizes": [8, 12]}
    config |= {"depths": [1, 1], "id2label": {"0": "crane", "1": "bee", "2": "crane"}}
    preprocessor = {"image_processor_type": "ConvNextImageProcessor", "size": 28, "crop_pct": 0.875}
    return _saved(tmp_path_factory.mktemp("tiny-resnet"), config, preprocessor, shapes)


@pytest.fixture(scope="session")
def dinov2(tmp_path_factory):
    layers = {"embeddings.patch_embeddings.projection": (8, 3, 7, 7), "layernorm": (8,)}
    shapes = {"embeddings.cls_token": (1, 1, 8), "embeddings.position_embeddings": (1, 1 + 7 * 7, 8)}
    for block in ("encoder.layer.0", "encoder.layer.1"):
        layers |= {f"{block}.attention.attention.{part}": (8, 8) for part in ("query", "key", "value")}
        layers |= {f"{block}.attention.output.dense": (8, 8), f"{block}.norm1": (8,), f"{block}.norm2": (8,)}
        layers |= {f"{block}.mlp.fc1": (32, 8), f"{block}.mlp.fc2": (8, 32)}
        shapes |= {f"{block}.layer_scale{number}.lambda1": (8,) for number in (1, 2)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    config = {"model_type": "dinov2", "hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 2}
    config |= {"patch_size": 7, "image_size": 49}
    preprocessor = {"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 32}, "do_center_crop": True}
    preprocessor["crop_size"] = {"height": 28, "width": 28}
    return _saved(tmp_path_factory.mktemp("tiny-dinov2"), config, preprocessor, shapes)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Fifteen red discs and fifteen blue ones, on mottled grounds of several sizes."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for colour in ("red", "blue"):
        (folder / colour).mkdir()
        for number in range(15):
            ground = Image.fromarray(rng.integers(90, 170, (6, 6, 3), np.uint8))
            photo = ground.resize(rng.integers(130, 200, 2).tolist())
            ImageDraw.Draw(photo).circle(rng.integers(55, 85, 2).tolist(), 40 + number, colour)
            photo.save(folder / colour / f"{colour}{number:02}.jpg")
    return folder


@pytest.fixture
def command():
    def run(*arguments):
        return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False).stdout)

    return run

"""Writes a model in the format that a file's name asks for."""

import io
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from glassnet.errors import InputError
from glassnet.interop.weights import to_weights
from glassnet.model import folders
from glassnet.model.model import Model
from glassnet.nn.inference import check_parameters


def export(model: Model, path: str | Path) -> None:
    """Writes the whole model to an .onnx file, or the arrays of `to_weights` to an .npz file."""
    model, path = model.whole, Path(path)
    if path.suffix.lower() not in (".onnx", ".npz"):
        raise InputError(f"Cannot tell which format {path} is to have. End its name in .onnx or .npz.")
    if path.suffix.lower() == ".npz":
        content = io.BytesIO()
        np.savez(content, **to_weights(model))  # type: ignore[arg-type]
        folders.write_output(path, content.getvalue())
    else:
        require("onnx", "onnx")
        from glassnet.interop.onnx_model import to_onnx

        check_parameters(model.network)
        folders.write_output(path, to_onnx(model).SerializeToString())


def require(module: str, package: str) -> None:
    if find_spec(module) is None:
        raise InputError(f"This needs {package}: pip install {package}")

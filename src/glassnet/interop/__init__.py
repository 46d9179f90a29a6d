"""Models out to ONNX, plain arrays and scikit-learn, and in from the last two and from Hugging Face."""

from glassnet.interop.exporting import export
from glassnet.interop.runs import save_run
from glassnet.interop.scikit import from_sklearn, to_sklearn
from glassnet.interop.weights import from_weights, to_weights
from glassnet.model.pretrained import from_pretrained

__all__ = ["export", "from_pretrained", "from_sklearn", "from_weights", "save_run", "to_sklearn", "to_weights"]

"""scikit-learn's MLPClassifier and MLPRegressor, trained by glassnet's own loop."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError("glassnet.sklearn needs scikit-learn: pip install scikit-learn", name="sklearn")

from glassnet.sklearn.classifier import MLPClassifier
from glassnet.sklearn.regressor import MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor"]

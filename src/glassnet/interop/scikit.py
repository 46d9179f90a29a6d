"""A model to and from a fitted MLP: scikit-learn's, or that of `glassnet.sklearn`."""

import copy
import math
from typing import Any

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.data.labels import CLASSIFICATION, REGRESSION
from glassnet.data.reading import AS_IT_IS
from glassnet.data.schema import NUMBER
from glassnet.errors import InputError
from glassnet.interop import weights
from glassnet.interop.dense import Pairs, activation_of, named, paired, rescaled
from glassnet.interop.exporting import require
from glassnet.interop.inputs import image_shape, inputs_of
from glassnet.model.model import Model
from glassnet.nn.activations import ReLU, Sigmoid, Tanh
from glassnet.nn.layer import Layer
from glassnet.nn.more_activations import ELU, GELU, Exp, Identity, LeakyReLU, SiLU, Softplus
from glassnet.tasks.multilabel import MultiLabel
from glassnet.tasks.regression import Regression

_SCIKIT_LEARNS: dict[str, Layer] = {"identity": Identity(), "logistic": Sigmoid(), "tanh": Tanh(), "relu": ReLU()}
ACTIVATIONS = _SCIKIT_LEARNS | {
    "leaky_relu": LeakyReLU(),
    "elu": ELU(),
    "gelu": GELU(),
    "silu": SiLU(),
    "softplus": Softplus(),
}
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


def weights_of(mlp: Any) -> dict[str, Array]:
    return named([(np.asarray(W), np.asarray(b)) for W, b in zip(mlp.coefs_, mlp.intercepts_, strict=True)])


def from_sklearn(
    estimator: Any, data: Any = None, *, scale: Any = None, mean: Any = 0, output: int | None = None
) -> Model:
    """A model from a fitted MLP, or from a Pipeline of scalers and an MLP. It takes the same inputs as they do.

    With `data`, it takes that as stored, and `scale` and `mean` must say what the estimator was given, as for
    `from_weights`. Of a multilabel or multi-output MLP, it is the model of the one `output`, counted from 0.
    """
    *scalers, mlp = [step for _, step in estimator.steps] if hasattr(estimator, "steps") else [estimator]
    if not hasattr(mlp, "coefs_"):
        raise InputError(f"Expected a fitted MLPClassifier or MLPRegressor, not {mlp!r:.80}.")
    if data is not None and scale is None:
        raise InputError("Give scale: 1 if the estimator took this data as it is, or the number it was divided by.")
    pairs = _one_output(paired(weights_of(mlp)), mlp, output)
    for scaler in reversed(scalers):
        pairs = _through(scaler, pairs)
    dataset = None if data is None else weights.as_dataset(data, _task(mlp))
    names = list(getattr(estimator, "feature_names_in_", ()))
    inputs = inputs_of(len(pairs[0][0]), dataset, 1 if scale is None else scale, mean, names)
    activation = ACTIVATIONS[mlp.activation]
    if _task(mlp) == REGRESSION:
        last = [Exp()] if mlp.out_activation_ == "exp" else []
        model = weights.unscaled_model(Regression, pairs, activation, inputs, *last)
    else:
        model = weights.classifier(pairs, activation, inputs, mlp.classes_ if output is None else [0, 1])
    if output is None and hasattr(mlp, "_history"):
        model.history = copy.deepcopy(mlp._history)
    return model


def _task(mlp: Any) -> str:
    return CLASSIFICATION if hasattr(mlp, "classes_") else REGRESSION


def _one_output(pairs: Pairs, mlp: Any, output: int | None) -> Pairs:
    W, b = pairs[-1]
    if mlp.out_activation_ == "softmax" or len(b) == 1:
        if output is not None:
            raise InputError("This MLP gives one answer for each sample, so leave out `output`.")
        return pairs
    if output is None or output not in range(len(b)):
        raise InputError(f"This MLP gives {len(b)} answers, and a model one. Choose an output from 0 to {len(b) - 1}.")
    return [*pairs[:-1], (W[:, [output]], b[[output]])]


def _through(scaler: Any, pairs: Pairs) -> Pairs:
    """Weights that do the scaler's work too."""
    if scaler in (None, "passthrough"):
        return pairs
    if type(scaler).__name__ not in _SCALERS or getattr(scaler, "clip", False):
        raise InputError(
            f"The pipeline's step {scaler!r:.60} cannot be folded into the weights, as {', '.join(_SCALERS)} can. "
            "Give the MLP alone, with the data as those steps leave it."
        )
    at_0, at_1 = scaler.inverse_transform(np.outer([0.0, 1.0], np.ones(len(pairs[0][0]))))
    return rescaled(pairs, 1 / (at_1 - at_0), -at_0 / (at_1 - at_0))


def dataset_for(mlp: Any, train: tuple[Any, Any], test: tuple[Any, Any]) -> Dataset:
    """An MLP's arrays or data frames as a data set, of images or of columns that are all numbers."""
    for X, y in (train, test):
        if hasattr(X, "toarray") or np.shape(y)[1:] not in ((), (1,)):
            raise InputError("A run takes dense rows with one label each. Give some rows' .toarray(), or see to_model.")
    names = [] if image_shape(np.asarray(train[0])) else list(getattr(mlp, "feature_names_in_", ()))
    train, test = ((X if names else np.asarray(X), y) for X, y in (train, test))
    return Dataset.from_arrays(*train, test=test, task=_task(mlp), columns=dict.fromkeys(names, NUMBER), **AS_IT_IS)


def to_sklearn(model: Model) -> Any:
    """scikit-learn's own fitted MLPClassifier or MLPRegressor. It takes flat rows in the model's stored units."""
    activation = activation_of(model.network)
    name = next((name for name, layer in _SCIKIT_LEARNS.items() if layer == activation), None)
    if name is None:
        raise InputError(f"scikit-learn's MLP has no {activation}, only {', '.join(_SCIKIT_LEARNS)}.")
    pairs = paired(weights.to_weights(model))
    pairs = rescaled(pairs, 1 / model.encoder.high, 0)
    require("sklearn", "scikit-learn")
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    # One step on a blank row sets it up as fitted, through public calls alone.
    settings = {"hidden_layer_sizes": tuple(len(b) for _, b in pairs[:-1]), "activation": name}
    blank = np.zeros((1, len(pairs[0][0])))
    task, outputs = model.task, model.task.output_size
    if isinstance(task, Regression):
        mlp = MLPRegressor(**settings).partial_fit(blank, np.zeros((1, outputs)) if outputs > 1 else [0.0])
    elif isinstance(task, MultiLabel) and outputs > 1:
        mlp = MLPClassifier(**settings).partial_fit(blank, np.ones((1, outputs), int), classes=np.arange(outputs))
    elif task.has_classes:
        mlp = MLPClassifier(**settings).partial_fit(blank, model.classes[:1], classes=model.classes)
        pairs[-1] = _sorted_logits(model, *pairs[-1])
    else:
        raise InputError(f"scikit-learn's MLP has no counterpart of a model of {task}.")
    mlp.coefs_, mlp.intercepts_ = [W for W, _ in pairs], [b for _, b in pairs]
    mlp.loss_curve_, mlp.best_loss_, mlp.n_iter_, mlp.t_ = [], math.inf, 0, 0
    if model.encoder.has_columns and model.schema.has_header:
        mlp.feature_names_in_ = np.array(model.encoder.column_names(model.network.input_size), object)
    return mlp


def _sorted_logits(model: Model, W: Array, b: Array) -> tuple[Array, Array]:
    """scikit-learn sorts the classes, and for two has only the second one's logit."""
    if len(b) == 1:
        W, b = W * [0, 1], b * [0, 1]
    order = np.argsort(model.classes)
    W, b = W[:, order], b[order]
    return (np.diff(W), np.diff(b)) if len(b) == 2 else (W, b)

"""The list of what is built in. Recipes and saved models know these by name, and `glassnet gradcheck` checks them."""

from glassnet.nn.activations import ReLU, Sigmoid, Tanh
from glassnet.nn.containers import Residual, Sequential, Shared
from glassnet.nn.convolution import Conv
from glassnet.nn.dense import Dense
from glassnet.nn.dropout import Dropout
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.flatten import Flatten
from glassnet.nn.losses import CrossEntropy
from glassnet.nn.more_activations import ELU, GELU, Exp, Identity, LeakyReLU, SiLU, Softplus
from glassnet.nn.more_losses import BinaryCrossEntropy, MeanSquaredError, SquaredError
from glassnet.nn.normalisation import BatchNorm
from glassnet.nn.optimizers import SGD, Adam, AdamW, Momentum, Nesterov
from glassnet.nn.pooling import AvgPool, GlobalAvgPool, MaxPool

LAYERS = (
    Dense(4),
    ReLU(),
    LeakyReLU(),
    Sigmoid(),
    Tanh(),
    ELU(),
    Softplus(),
    SiLU(),
    GELU(),
    Exp(),
    Identity(),
    Dropout(),
    BatchNorm(),
    Conv(4),
    Conv(3, size=(2, 3), stride=2, padding=1),
    MaxPool(),
    MaxPool(3, stride=2),
    AvgPool(),
    AvgPool(2, stride=1),
    GlobalAvgPool(),
    Flatten(),
    Sequential(Dense(4), Tanh()),
    Residual(BatchNorm(), Tanh()),
    Shared("name", Dense(4)),
    Ensemble(2, Dense(4), Tanh()),
)
LOSSES = (CrossEntropy(), CrossEntropy(smoothing=0.1), SquaredError(), MeanSquaredError(), BinaryCrossEntropy())
OPTIMIZERS = (SGD(), Momentum(), Nesterov(), Adam(), AdamW())

"""The list of what is built in. Recipes and saved models know these by name, and `glassnet gradcheck` checks them."""

from glassnet.nn.activations import ELU, GELU, Exp, Identity, LeakyReLU, ReLU, Sigmoid, SiLU, Softplus, Tanh
from glassnet.nn.convolution import Conv
from glassnet.nn.dense import Dense
from glassnet.nn.dropout import Dropout
from glassnet.nn.flatten import Flatten
from glassnet.nn.losses import BinaryCrossEntropy, CrossEntropy, MeanSquaredError, SquaredError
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
)
LOSSES = (CrossEntropy(), CrossEntropy(smoothing=0.1), SquaredError(), MeanSquaredError(), BinaryCrossEntropy())
OPTIMIZERS = (SGD(), Momentum(), Nesterov(), Adam(), AdamW())

"""The list of what is built in. Recipes and saved models know these by name, and `glassnet gradcheck` checks them."""

from glassnet.nn.activations import Identity, LeakyReLU, ReLU, Sigmoid, Tanh
from glassnet.nn.dense import Dense
from glassnet.nn.dropout import Dropout
from glassnet.nn.losses import CrossEntropy, SquaredError
from glassnet.nn.optimizers import SGD, Adam, AdamW, Momentum, Nesterov

LAYERS = (Dense(4), ReLU(), LeakyReLU(), Sigmoid(), Tanh(), Identity(), Dropout())
LOSSES = (CrossEntropy(), CrossEntropy(smoothing=0.1), SquaredError())
OPTIMIZERS = (SGD(), Momentum(), Nesterov(), Adam(), AdamW())

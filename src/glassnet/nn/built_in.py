"""The list of what is built in. Recipes and saved models know these by name, and `glassnet gradcheck` checks them."""

from glassnet.nn.activations import ReLU, Sigmoid, Tanh
from glassnet.nn.attention import Attention, DotProductAttention
from glassnet.nn.containers import Repeat, Residual, Sequential, Shared
from glassnet.nn.convolution import Conv
from glassnet.nn.dense import Dense, Linear
from glassnet.nn.dropout import Dropout
from glassnet.nn.embedding import Embedding, Positions, Unembedding
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.frozen import Frozen
from glassnet.nn.losses import CrossEntropy
from glassnet.nn.more_activations import ELU, GELU, Exp, Identity, LeakyReLU, SiLU, Softplus, SoftStep
from glassnet.nn.more_losses import BinaryCrossEntropy, MeanSquaredError, SquaredError
from glassnet.nn.more_optimizers import Muon, RMSProp
from glassnet.nn.normalisation import BatchNorm, LayerNorm, RMSNorm
from glassnet.nn.optimizers import SGD, Adam, AdamW, Momentum, Nesterov
from glassnet.nn.pooling import AvgPool, GlobalAvgPool, MaxPool, Upsample
from glassnet.nn.reshaping import Flatten, Reshape
from glassnet.nn.vision import ClassToken, ExactGELU, Scale, TokenPool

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
    ExactGELU(),
    SoftStep(),
    Exp(),
    Identity(),
    Dropout(),
    BatchNorm(),
    LayerNorm(),
    RMSNorm(),
    Scale(),
    Scale(bias=False),
    Conv(4),
    Conv(3, padding="same", bias=False),
    Conv(3, size=(2, 3), stride=2, padding=1),
    MaxPool(),
    MaxPool(3, stride=2),
    MaxPool(3, stride=2, padding=1),
    AvgPool(),
    AvgPool(3, stride=2, padding=1),
    AvgPool(2, stride=1),
    GlobalAvgPool(),
    Upsample(),
    Flatten(),
    Reshape((-1, 1)),
    Linear(4),
    Embedding(5, 3),
    Unembedding(5),
    Positions(),
    ClassToken(),
    TokenPool(),
    TokenPool(mean=True, extremes=True),
    DotProductAttention(2),
    Attention(8, heads=2, causal=True, rotary=True),
    Sequential(Dense(4), Tanh()),
    Residual(BatchNorm(), Tanh()),
    Residual(Dense(4), Tanh(), shortcut=Dense(4)),
    Repeat(2, Dense(4), Tanh()),
    Frozen(Dense(4), Tanh()),
    Shared("name", Dense(4)),
    Ensemble(2, Dense(4), Tanh()),
)
LOSSES = (CrossEntropy(), CrossEntropy(smoothing=0.1), SquaredError(), MeanSquaredError(), BinaryCrossEntropy())
OPTIMIZERS = (SGD(), Momentum(), Nesterov(), RMSProp(), Adam(), AdamW(), Muon())

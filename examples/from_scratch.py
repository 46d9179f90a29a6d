"""Learn MNIST by backpropagation, with nothing but NumPy.

    python examples/from_scratch.py

A batch is a matrix with a row for each image. X is a layer's input and Y its output. dX is short for ∂L/∂X: how
the loss L changes with each number in X. Every layer turns X into Y on the way forward, and dY into dX on the way back.
"""

import gzip
import sys
from pathlib import Path

import numpy as np

MNIST = Path(__file__).resolve().parents[1] / "src" / "glassnet" / "data" / "mnist"


def read_idx(path):
    """An IDX file: 0, 0, a type (8 for bytes), a number of dimensions, each one's size in four bytes, the data."""
    content = gzip.decompress(path.read_bytes())
    dimensions = content[3]
    shape = np.frombuffer(content, ">u4", count=dimensions, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * dimensions).reshape(shape)


def load(folder, split):
    images = read_idx(folder / f"{split}-images-idx3-ubyte.gz")
    labels = read_idx(folder / f"{split}-labels-idx1-ubyte.gz")
    return images.reshape(len(images), -1) / np.float32(255), labels


class Dense:
    """Each unit is a weighted sum of the inputs, plus a bias."""

    def __init__(self, inputs, units, rng):
        self.W = 0.1 * rng.standard_normal((inputs, units), np.float32)
        self.b = np.zeros(units, np.float32)

    def forward(self, X):
        self.X = X
        return X @ self.W + self.b

    def backward(self, dY):
        self.dW = self.X.T @ dY  # A weight matters as much as its input times its unit's error, over all samples.
        self.db = dY.sum(axis=0)
        return dY @ self.W.T  # An input is to blame through every unit that it feeds.

    def update(self, lr):
        self.W -= lr * self.dW
        self.b -= lr * self.db


class ReLU:
    """Passes positive numbers, and makes the rest 0."""

    def forward(self, X):
        self.passed = X > 0
        return X * self.passed

    def backward(self, dY):
        return dY * self.passed  # What was cut off had no effect on the loss.

    def update(self, lr):
        """It has nothing to learn."""


class SoftmaxCrossEntropy:
    """Turns scores Z into probabilities Y. The loss is −log of the true class's probability, averaged."""

    def forward(self, Z, labels):
        exp = np.exp(Z - Z.max(axis=1, keepdims=True))  # Less the maximum, Y is the same and exp cannot overflow.
        self.Y = exp / exp.sum(axis=1, keepdims=True)
        self.T = np.eye(Z.shape[1], dtype=Z.dtype)[labels]  # One-hot rows: 1 at the true class, and 0 elsewhere.
        return -np.log((self.Y * self.T).sum(axis=1)).mean()

    def backward(self):
        return (self.Y - self.T) / len(self.Y)


def forward(layers, X):
    for layer in layers:
        X = layer.forward(X)
    return X


def train_step(layers, X, labels, lr):
    """Stochastic gradient descent on one batch. Gives the loss from before the update."""
    criterion = SoftmaxCrossEntropy()
    loss = criterion.forward(forward(layers, X), labels)
    gradient = criterion.backward()
    for layer in reversed(layers):  # The chain rule: each layer's dX is the dY of the layer before it.
        gradient = layer.backward(gradient)
    for layer in layers:
        layer.update(lr)
    return loss


def confusion_matrix(true, predicted):
    counts = np.zeros((10, 10), int)
    np.add.at(counts, (true, predicted), 1)
    return counts


def main(folder):
    rng = np.random.default_rng(0)
    (images, labels), (test_images, test_labels) = load(folder, "train"), load(folder, "t10k")
    layers = [Dense(784, 100, rng), ReLU(), Dense(100, 10, rng)]
    for step in range(1, 4001):
        batch = rng.integers(len(images), size=100)
        loss = train_step(layers, images[batch], labels[batch], lr=0.1)
        if step % 500 == 0:
            print(f"step {step:4}  loss {loss:.3f}")
    counts = confusion_matrix(test_labels, forward(layers, test_images).argmax(axis=1))
    print("A row for each true digit, and a column for each predicted one:", counts, sep="\n")
    print(f"Test accuracy: {counts.trace() / counts.sum():.2%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else MNIST)

"""What a neural network computes, written as the textbook writes it.

Throughout, X is a layer's input and Y its output, with a row for each of a batch's n samples. L is the loss, and
dX stands for ∂L/∂X, which has the shape of X. `docs/how-it-works.md` derives each equation.

Start at `train_step.py`, and follow a step through backpropagation, containers, dense, activations, losses and
optimizers. All of it is plain NumPy: `compute.jit` compiles the same code, and under `gn.eager()` it just runs.
A new layer, loss or optimizer is listed in `built_in.py`.
"""

"""What a neural network computes, written as the textbook writes it.

Throughout, X is a layer's input and Y its output, with a row for each of a batch's n samples. L is the loss, and
dX stands for ∂L/∂X, which has the shape of X. `docs/how-it-works.md` derives each equation.

Read in this order: dense, activations, losses, backpropagation, optimizers, descent; then dropout, convolution,
pooling, normalisation; then numerical and gradcheck. The other files only join these up, and `running/` hands them to
the compiler. A new layer, loss or optimizer is listed in `built_in`.
"""

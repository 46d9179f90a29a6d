"""A network with its scaling and class names: predicting, scoring, saving and loading."""

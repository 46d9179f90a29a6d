"""float32, with all of a call's batches in one `partial_fit`, and its input checks turned off."""

import numpy as np
import sklearn
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from cases import as_floats


class Contender:
    def __init__(self, case, weights, images, labels):
        sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
        self.images, self.labels = as_floats(images), labels
        activation = {"sigmoid": "logistic"}.get(case.activation, case.activation)
        self.model = MLPClassifier(case.hidden, activation, solver=case.optimizer, learning_rate_init=case.lr)
        self.model.set_params(batch_size=case.batch_size, alpha=0, momentum=0, nesterovs_momentum=False, shuffle=False)
        self.model.partial_fit(
            self.images[: case.batch_size], labels[: case.batch_size], classes=np.arange(case.classes)
        )
        self.model.coefs_, self.model.intercepts_ = ([pair[index].copy() for pair in weights] for index in (0, 1))
        del self.model._optimizer  # Forgets the step that was needed to build the model.

    def use_threads(self, count):
        threadpool_limits(count)

    def train(self, batches):
        return self.model.partial_fit(self.images[batches.ravel()], self.labels[batches.ravel()]).loss_

    def scorer(self, images=None, labels=None):
        x, labels = (self.images, self.labels) if images is None else (as_floats(images), labels)

        def score():
            y = self.model.predict_proba(x)
            return -np.log(y[np.arange(len(y)), labels] + 1e-30).mean(), (y.argmax(axis=1) == labels).mean()

        return score

import numpy as np

from glassnet.analysis.class_scores import confused_pairs, most_confused_classes
from glassnet.tasks.classification import Evaluation

TRUE = np.array([0, 3, 1, 3, 2, 1, 3, 0])
PREDICTED = np.array([0, 1, 3, 1, 2, 1, 1, 1])
EVALUATION = Evaluation(np.array(list("abcd")), TRUE, PREDICTED, 0.0)


def test_pairs_have_a_direction_and_come_commonest_first():
    pairs = [(true, predicted, samples.tolist()) for true, predicted, samples in confused_pairs(EVALUATION, 5)]
    assert pairs == [(3, 1, [1, 3, 6]), (0, 1, [7]), (1, 3, [2])]
    assert len(confused_pairs(EVALUATION, 2)) == 2


def test_right_answers_are_no_pairs():
    assert confused_pairs(Evaluation(EVALUATION.classes, TRUE, TRUE, 0.0), 5) == []


def test_a_class_counts_on_both_sides_of_a_mistake():
    assert most_confused_classes(EVALUATION, 1).tolist() == [1]
    assert most_confused_classes(EVALUATION, 3).tolist() == [0, 1, 3]

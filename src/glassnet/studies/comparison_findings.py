"""What a comparison's numbers say, in words. Each run is held against the first."""

import numpy as np

from glassnet.studies.comparison import Comparison

_LIKENESSES = ((0.95, "nearly the same"), (0.8, "much alike"), (0.4, "partly alike"), (-np.inf, "little alike"))


def comparison_findings(comparison: Comparison) -> list[str]:
    others = range(1, len(comparison.runs))
    found = [_scores(comparison, run) for run in others]
    found += [_similarity(comparison, run) for run in others if comparison.similarities]
    if found:
        found.append("Each run has one seed, and another seed might change any of this. A study tries several.")
    return found


def _scores(comparison: Comparison, run: int) -> str:
    measure, names, change = comparison.measure, comparison.names, comparison.difference(run, 0)
    own, first = (measure.text(comparison.score(each).mean) for each in (run, 0))
    mean, low, high = (measure.number(value, sign="+") for value in change[:3])
    if change.low <= 0 <= change.high:
        verdict = "no clear difference"
    else:
        verdict = f"{'better' if measure.sign * change.mean > 0 else 'worse'} on this test set"
    return (
        f"{names[run]} has a clean test {measure.name} of {own}, against {first} for {names[0]}: {verdict} "
        f"({mean}{measure.unit_of_size}; 95% interval {low} to {high})."
    )


def _similarity(comparison: Comparison, run: int) -> str:
    values, first, other = comparison.similarities[0, run], comparison.names[0], comparison.names[run]
    if np.isnan(values[-1, -1]):
        return f"{first} or {other} gives every sample the same output, so their CKA is not defined."
    text = f"The outputs of {first} and {other} are {_likeness(values[-1, -1])}."
    hidden = values[:-1, :-1]
    rows = np.flatnonzero(np.isfinite(hidden).any(axis=1)).tolist()
    for row in dict.fromkeys(rows[:1] + rows[-1:]):  # The first hidden layer, and the last.
        column = int(np.nanargmax(hidden[row]))
        text += (
            f" The nearest to {comparison.layer_names[0][row]} of {first} is {comparison.layer_names[run][column]} "
            f"of {other}, and they are {_likeness(hidden[row, column])}."
        )
    return text


def _likeness(cka: float) -> str:
    words = next(words for least, words in _LIKENESSES if cka >= least)
    return f"{words} (CKA {cka:z.2f})"

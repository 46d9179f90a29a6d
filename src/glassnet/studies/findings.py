"""What a study's numbers say, in words. Each finding rests on a paired difference that was fixed in advance."""

from collections.abc import Iterator

import numpy as np

from glassnet.studies.conditions import CLEAN
from glassnet.studies.results import Cell, Results
from glassnet.studies.statistics import Estimate, estimate


def label(cell: Cell) -> str:
    """A cell in a few words, such as "hidden 100, noise 10%"."""
    words = [
        str(value) if key == "variant" else f"{key} {value}" + "%" * (key == "noise") for key, value in cell.items()
    ]
    return ", ".join(words) or "the recipe"


def in_points(change: Estimate, more: str = "higher", less: str = "lower") -> str:
    if not change.seeds:
        return "no result, as trials diverged"
    spread = f"95% interval {100 * change.low:+.2f} to {100 * change.high:+.2f}"
    if change.seeds == 1:
        return f"{100 * change.mean:+.2f} points with one seed, which is too few to show a clear difference"
    if not change.is_clear:
        return f"no clear difference ({100 * change.mean:+.2f} points; {spread})"
    return f"{100 * abs(change.mean):.2f} points {more if change.mean > 0 else less} ({spread})"


def _slices(results: Results, *axes: str) -> Iterator[tuple[Cell, str]]:
    """Each combination of the other axes, and the words that name it."""
    seen = []
    for cell in results.cells:
        rest = {key: value for key, value in cell.items() if key not in axes}
        if rest not in seen:
            seen.append(rest)
            yield rest, f"With {label(rest)}. " if rest else ""


def _noise(results: Results) -> Iterator[str]:
    least, most = min(results.axes["noise"]), max(results.axes["noise"])
    worst = max((test for test in results.tests if test.name == "noise"), default=CLEAN)
    for rest, where in _slices(results, "noise"):
        plain, noisy = ({**rest, "noise": level} for level in (least, most))
        for title, test in (("Robustness", worst), ("Cost", CLEAN)):
            a, b = (results.accuracy(cell, test).mean for cell in (noisy, plain))
            images = "clean images" if test == CLEAN else f"images with {test.level:g}% noise"
            scores = f"training at {most:g}% noise scores {a:.1%}, against {b:.1%} at {least:g}%"
            yield f"{where}{title}: on {images}, {scores}: {in_points(results.difference(noisy, plain, test))}."


def _scarcity(results: Results) -> Iterator[str]:
    sizes, least, most = results.axes["train_size"], min(results.axes["noise"]), max(results.axes["noise"])

    def gains(size: int) -> np.ndarray:
        cells = [{**rest, "train_size": size} for rest, _ in _slices(results, "train_size", "noise")]
        each = [results.outcomes(cell | {"noise": most}) - results.outcomes(cell | {"noise": least}) for cell in cells]
        return np.mean(each, axis=0)

    for size in sizes:
        change = in_points(estimate(gains(size)))
        yield f"With {size:,} training samples, clean accuracy after training at {most:g}% noise: {change}."
    change = in_points(estimate(gains(min(sizes)) - gains(max(sizes))), "better", "worse")
    yield f"Does noise help most when data is scarce? Its effect at {min(sizes):,} against {max(sizes):,}: {change}."


def _width(results: Results) -> Iterator[str]:
    first, last = results.axes["hidden"][0], results.axes["hidden"][-1]
    for rest, where in _slices(results, "hidden"):
        if rest.get("noise"):
            continue
        narrow, wide = ({**rest, "hidden": width} for width in (first, last))
        change = in_points(results.difference(wide, narrow))
        yield f"{where}Test accuracy at width {last} against width {first}: {change}."
        gaps = [results.gaps(cell) for cell in (wide, narrow)]
        a, b = (100 * estimate(each).mean for each in gaps)
        yield (
            f"{where}Do wider networks overfit more? Train less test accuracy is {a:.2f} points at width {last} and "
            f"{b:.2f} at width {first}: {in_points(estimate(gaps[0] - gaps[1]), 'more', 'less')}."
        )
        for cell in (narrow, wide) if not rest else ():
            names = ("linear_on_hidden", "linear_on_inputs", "dead_share")
            hidden, inputs, dead = (estimate(results.measures(cell, name)) for name in names)
            if hidden.seeds:
                yield (
                    f"At width {cell['hidden']}, a linear classifier scores {hidden.mean:.1%} on the hidden layer "
                    f"and {inputs.mean:.1%} on the raw inputs, and {dead.mean:.1%} of the units are dead."
                )


def overall(results: Results, cell: Cell, name: str) -> np.ndarray:
    """`outcomes`, averaged over all the levels of one kind of test."""
    return np.mean([results.outcomes(cell, test) for test in results.tests if test.name == name], axis=0)


def _against_first(results: Results) -> Iterator[str]:
    baseline, names = results.cells[0], list(dict.fromkeys(test.name for test in results.tests if test != CLEAN))
    found = results.accuracy(baseline)
    if found.seeds:
        interval = f"95% interval {found.low:.2%} to {found.high:.2%}"
        yield f"{label(baseline)}, on clean samples: {found.mean:.2%} ({interval})."
    if len(results.cells) > 2:
        best = max(results.cells, key=lambda cell: np.nan_to_num(results.accuracy(cell).mean))
        yield (
            f"The highest accuracy on clean samples is {results.accuracy(best).mean:.2%}, for {label(best)}. "
            "That is picked out on the test set, so it flatters the cell."
        )
    for cell in results.cells[1:]:
        clean = in_points(results.difference(cell, baseline))
        text = f"{label(cell)} against {label(baseline)}, on clean samples: {clean}."
        changes = {name: estimate(overall(results, cell, name) - overall(results, baseline, name)) for name in names}
        verdicts = {name: np.sign(change.mean) * change.is_clear for name, change in changes.items() if change.seeds}
        for title, sign in (("Better under", 1), ("Worse under", -1), ("No clear difference under", 0)):
            if listed := [f"{name} ({100 * changes[name].mean:+.1f})" for name in verdicts if verdicts[name] == sign]:
                text += f" {title} {', '.join(listed)}."
        yield text
    if len(results.cells) > 1 and (names or len(results.cells) > 2):
        mean = "Changes under a test are points, averaged over its levels. " if names else ""
        yield f"{mean}Each interval stands alone, so about one in twenty true ties will look like a difference."


def findings(results: Results) -> list[str]:
    figures, varied = results.record["figures"], {key for key, values in results.axes.items() if len(values) > 1}
    if figures == "noise" and "noise" in varied:
        found = list(_noise(results))
    elif figures == "width" and "hidden" in varied:
        found = list(_width(results))
    else:
        found = list(_against_first(results))
    found += _scarcity(results) if {"train_size", "noise"} <= varied else ()
    found += [f"Left out: {name}. {reason}" for name, reason in results.record["left_out"].items()]
    if diverged := results.diverged:
        cells = "; ".join(dict.fromkeys(label(cell) for cell, _ in diverged))
        found.append(f"{len(diverged)} of the trials diverged ({cells}). The means leave out their seeds.")
    return found

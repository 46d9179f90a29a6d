"""What a study's numbers say, in words. Each finding rests on a paired difference, and says if that was picked out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from glassnet.studies.compatibility import left_out_lines
from glassnet.studies.conditions import CLEAN
from glassnet.studies.denoising import AXIS, DENOISED, ON_NOISE
from glassnet.studies.double_descent import highest_peak, interpolation_threshold
from glassnet.studies.results import Cell, Results
from glassnet.studies.statistics import ACCURACY, LOSS, Estimate, Measure, estimate
from glassnet.studies.study import label


def in_words(measure: Measure, change: Estimate, more: str = "higher", less: str = "lower") -> str:
    if not change.seeds:
        return "no result, as trials diverged"
    mean, low, high = (measure.number(value, sign="+") for value in change[:3])
    spread = f"95% interval {low} to {high}"
    if change.seeds == 1:
        return f"{mean}{measure.unit} with one seed, which is too few to show a clear difference"
    if measure.is_share and not change.is_clear and change.high - change.low >= 1:
        return f"no clear difference ({mean}{measure.unit}; the 95% interval is over 100 points wide, so add repeats)"
    if not change.is_clear:
        return f"no clear difference ({mean}{measure.unit}; {spread})"
    return f"{measure.number(abs(change.mean))}{measure.unit_of_size} {more if change.mean > 0 else less} ({spread})"


def slices(results: Results, *axes: str) -> Iterator[tuple[Cell, str]]:
    """Each combination of the other axes, and the words that name it."""
    seen = []
    for cell in results.cells:
        rest = {key: value for key, value in cell.items() if key not in axes}
        if rest not in seen:
            seen.append(rest)
            yield rest, f"With {label(rest)}. " if rest else ""


def _noise(results: Results) -> Iterator[str]:
    least, most = min(results.axes["noise"]), max(results.axes["noise"])
    measure, noun = results.measure, "rows" if results.is_table else "images"
    worst = max((test for test in results.tests if test.name == "noise"), default=CLEAN)
    has_denoiser = AXIS in results.axes
    for rest, where in slices(results, "noise", AXIS):
        plain, noisy = (
            {**rest, "noise": level} | ({AXIS: ON_NOISE} if has_denoiser else {}) for level in (least, most)
        )
        for title, test in (("Robustness", worst), ("Cost", CLEAN)):
            a, b = (measure.text(results.score(cell, test).mean, 1) for cell in (noisy, plain))
            samples = f"clean {noun}" if test == CLEAN else f"{noun} with {test.level:g}% noise"
            scores = f"training at {most:g}% noise scores {measure.prefix}{a}, against {b} at {least:g}%"
            change = in_words(measure, results.difference(noisy, plain, test))
            yield f"{where}{title}: on {samples}, {scores}: {change}."
            if has_denoiser:
                denoised = noisy | {AXIS: DENOISED}
                score = measure.text(results.score(denoised, test).mean, 1)
                change = in_words(measure, results.difference(denoised, noisy, test))
                yield (
                    f"{where}Train on noise, or denoise first? On {samples}, denoising for a network that learnt clean "
                    f"ones scores {measure.prefix}{score}, against {a} for training at {most:g}% noise: {change}."
                )


def _scarcity(results: Results) -> Iterator[str]:
    sizes, least, most = results.axes["train_size"], min(results.axes["noise"]), max(results.axes["noise"])
    measure = results.measure

    def gains(size: int) -> np.ndarray:
        cells = [{**rest, "train_size": size} for rest, _ in slices(results, "train_size", "noise")]
        cells = [cell for cell in cells if cell.get(AXIS) != DENOISED]
        each = [results.outcomes(cell | {"noise": most}) - results.outcomes(cell | {"noise": least}) for cell in cells]
        return np.mean(each, axis=0)

    for size in sizes:
        change = in_words(measure, measure.difference(gains(size)))
        yield f"With {size:,} training samples, clean {measure.name} after training at {most:g}% noise: {change}."
    change = in_words(measure, measure.difference(gains(min(sizes)) - gains(max(sizes)), 2), "better", "worse")
    yield f"Does noise help most when data is scarce? Its effect at {min(sizes):,} against {max(sizes):,}: {change}."


def _width(results: Results) -> Iterator[str]:
    first, last = results.axes["hidden"][0], results.axes["hidden"][-1]
    measure = results.measure
    for rest, where in slices(results, "hidden"):
        if rest.get("noise"):
            continue
        narrow, wide = ({**rest, "hidden": width} for width in (first, last))
        change = in_words(measure, results.difference(wide, narrow))
        yield f"{where}Test {measure.name} at width {last} against width {first}: {change}."
        gaps = [results.gaps(cell) for cell in (wide, narrow)]
        a, b = (measure.number(estimate(each).mean) for each in gaps)
        change = in_words(measure, measure.difference(gaps[0] - gaps[1], 2), "more", "less")
        yield (
            f"{where}Do wider networks overfit more? Train less test {measure.name} is "
            f"{a}{measure.unit_of_size} at width {last} and {b} at width {first}: {change}."
        )
        if not rest:
            yield from _probes(results, narrow)
            yield from _probes(results, wide)


def _double_descent(results: Results) -> Iterator[str]:
    widths = sorted(results.axes["hidden"], key=np.sum)
    for rest, where in slices(results, "hidden"):
        cells = [{**rest, "hidden": width} for width in widths]
        yield where + _peak("error", ACCURACY, widths, [1 - results.outcomes(cell) for cell in cells])
        fits = [results.measures(cell, "train_accuracy") for cell in cells]
        if (threshold := interpolation_threshold(fits)) is None:
            yield (
                f"{where}No width fits every training label with every seed: the widest gets "
                f"{estimate(fits[-1]).mean:.1%}. Train for longer, or on fewer samples, to pass that point."
            )
        else:
            yield (
                f"{where}The narrowest network that fits every training label, with every seed, has width "
                f"{widths[threshold]}. That is the interpolation threshold."
            )
        yield where + _peak("loss", LOSS, widths, [results.measures(cell, "test_loss") for cell in cells])
    yield "A peak is picked out by looking, so its intervals are widened to hold for every pair of widths at once."


def _peak(name: str, measure: Measure, widths: list[Any], errors: list[np.ndarray]) -> str:
    def at(place: int) -> str:
        by_seed = errors[place].mean(axis=1)
        if not len(by_seed := by_seed[~np.isnan(by_seed)]):
            return f"unknown at width {widths[place]}, which diverged"
        mean, least, most = (measure.text(each, 1) for each in (by_seed.mean(), by_seed.min(), by_seed.max()))
        return f"{mean} at width {widths[place]}" + (f" (seeds from {least} to {most})" if len(by_seed) > 1 else "")

    if (peak := highest_peak(errors)) is None:
        return (
            f"No peak in test {name} was seen: no width is above both a narrower and a wider one. "
            f"It is {at(0)}, and {at(-1)}."
        )
    verdict = (
        f"A peak in test {name} was seen"
        if peak.is_clear
        else f"No clear peak in test {name} was seen. The nearest to one is"
    )
    rise, fall = in_words(measure, peak.rise), in_words(measure, peak.fall)
    return f"{verdict}: {at(peak.top)}. Against {at(peak.before)}: {rise}. Against {at(peak.after)}: {fall}."


def _depth(results: Results) -> Iterator[str]:
    least, most, measure = min(results.axes["depth"]), max(results.axes["depth"]), results.measure
    for rest, where in slices(results, "depth", "residual"):
        plain, residual = ({**rest, "depth": most, "residual": kind} for kind in (False, True))
        for name, deep in (("Plain", plain), ("Residual", residual)):
            shallow = deep | {"depth": least}
            change = in_words(measure, results.difference(deep, shallow))
            trained = (estimate(results.measures(cell, f"train_{measure.key}")).mean for cell in (shallow, deep))
            a, b = (measure.text(each, 1) for each in trained)
            yield (
                f"{where}{name} networks, test {measure.name} at depth {most} against depth {least}: {change}. "
                f"Their train {measure.name} goes from {a} to {b}."
            )
        a, b = (measure.text(results.score(cell).mean, 1) for cell in (residual, plain))
        change = in_words(measure, results.difference(residual, plain))
        yield (
            f"{where}Do shortcuts help? At depth {most}, the residual network scores {measure.prefix}{a} "
            f"and the plain one {b}: {change}."
        )
        norms = [results.gradient_norms(cell, "before") for cell in (plain, residual)]
        if all(len(each) and each[-2] > 0 for each in norms):
            a, b = (f"{float(f'{each[1] / each[-2]:.2g}'):,.10g}" for each in norms)  # These two have one shape.
            yield (
                f"{where}Before training at depth {most}, the gradient norm of the earliest of those layers is {a} "
                f"times that of the latest in the plain network, and {b} times in the residual one."
            )


def _probes(results: Results, cell: Cell) -> Iterator[str]:
    measure, linear = results.measure, "classifier" if results.measure.is_share else "regression"
    names = ("linear_on_hidden", "linear_on_inputs", "dead_share")
    hidden, inputs, dead = (estimate(results.measures(cell, name)) for name in names)
    if hidden.seeds:
        yield (
            f"At width {cell['hidden']}, a linear {linear} scores {measure.text(hidden.mean, 1)} on the hidden "
            f"layer and {measure.text(inputs.mean, 1)} on the raw inputs, and {dead.mean:.1%} of the units are dead."
        )


def overall(results: Results, cell: Cell, name: str) -> np.ndarray:
    """`outcomes`, averaged over all the levels of one kind of test."""
    return np.mean([results.outcomes(cell, test) for test in results.tests if test.name == name], axis=0)


def _against_baseline(results: Results) -> Iterator[str]:
    baseline, names = results.baseline, list(dict.fromkeys(test.name for test in results.tests if test != CLEAN))
    measure, found = results.measure, results.score(baseline)
    if found.seeds:
        mean, low, high = map(measure.text, found[:3])
        yield f"{label(baseline)}, on clean samples: {measure.prefix}{mean} (95% interval {low} to {high})."
    if len(results.cells) > 2:
        best = max(results.cells, key=lambda cell: np.nan_to_num(measure.sign * results.score(cell).mean, nan=-np.inf))
        yield (
            f"The {'lowest' if measure.is_loss else 'highest'} {measure.name} on clean samples is "
            f"{measure.text(results.score(best).mean)}, for "
            f"{label(best)}. That is picked out on the test set, so it flatters the cell."
        )
    for cell in (cell for cell in results.cells if cell is not baseline):
        clean = in_words(measure, results.difference(cell, baseline))
        text = f"{label(cell)} against {label(baseline)}, on clean samples: {clean}."
        changes = {name: estimate(overall(results, cell, name) - overall(results, baseline, name)) for name in names}
        verdicts = {name: np.sign(change.mean) * change.is_clear for name, change in changes.items() if change.seeds}
        sized = {name: f"{name} ({measure.number(changes[name].mean, 1, '+')})" for name in verdicts}
        for title, sign in (("Better under", 1), ("Worse under", -1), ("No clear difference under", 0)):
            if listed := [sized[name] for name in verdicts if verdicts[name] == sign]:
                text += f" {title} {', '.join(listed)}."
        yield text
    if len(results.cells) > 1 and (names or len(results.cells) > 2):
        unit = "points" if measure.is_share else measure.name
        note = f"Changes under a test are in {unit}, averaged over its levels. " if names else ""
        yield f"{note}Each interval stands alone, so about one in twenty true ties will look like a difference."


def findings(results: Results) -> list[str]:
    figures, varied = results.record["figures"], set(results.varied)
    if figures == "noise" and "noise" in varied:
        found = list(_noise(results))
    elif figures == "width" and "hidden" in varied:
        found = list(_width(results))
    elif figures == "depth" and {"depth", "residual"} <= varied:
        found = list(_depth(results))
    elif figures == "double-descent" and "hidden" in varied and results.measure.is_share:
        found = list(_double_descent(results))
    else:
        found = []
    if results.has_named_baseline or not found:
        found += _against_baseline(results)
    if {"train_size", "noise"} <= varied:
        found += _scarcity(results)
    for wanted, had in results.shortfalls.items():
        found.append(f"A train_size of {wanted:,} is more than there was to train on, and stands for {had:,} samples.")
    found += left_out_lines(results.record["left_out"])
    if overlap := results.record["overlap"]:
        found.append(f"{overlap:,} of the data's test samples are also training samples, which flatters every score.")
    if diverged := results.diverged:
        cells = "; ".join(dict.fromkeys(label(cell) for cell, _ in diverged))
        found.append(f"{len(diverged)} of the trials diverged ({cells}). The means leave out their seeds.")
    return found

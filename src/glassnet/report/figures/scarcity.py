"""What training on noise does when there is less data."""

from glassnet.report.cells import require, varied
from glassnet.report.charts import Chart, Line, sheet_of_charts
from glassnet.report.choosing import spaced
from glassnet.report.sheet import Sheet
from glassnet.report.style import MOST_PENS, pens, styled
from glassnet.report.wording import distinct, in_points
from glassnet.studies.findings import label
from glassnet.studies.results import Results


@styled
def noise_by_size(results: Results) -> Sheet:
    """The change in clean accuracy from the least training noise to the most, against the training set's size."""
    require(results, "noise", "train_size")
    sizes, least, most = results.axes["train_size"], min(results.axes["noise"]), max(results.axes["noise"])
    others = [key for key in varied(results) if key not in ("noise", "train_size")]
    starts = [cell for cell in results.cells if (cell["noise"], cell["train_size"]) == (least, sizes[0])]
    shown, lines = spaced(starts, MOST_PENS), []
    names = distinct([label({key: cell[key] for key in others}) if others else "" for cell in shown])
    for name, pen, start in zip(names, pens(len(shown)), shown, strict=True):
        cells = [start | {"train_size": size} for size in sizes]
        lines.append(Line(name, pen, sizes, [results.difference(cell | {"noise": most}, cell) for cell in cells]))
    chosen = ""
    if len(shown) < len(starts):
        chosen = f" It shows {len(shown)} of the {len(starts)} settings of the other axes."
    title = f"Change in clean test {results.measure.name}{in_points(results.measure)}"
    return sheet_of_charts(
        [Chart(title, "training samples", lines, sizes, differences=True, measure=results.measure)],
        f"Training at {most:g}% noise against training at {least:g}%. Above the zero line, the noise helped on clean "
        f"samples. If it helps most when data is scarce, the change is highest on the left.{chosen} {results.method}",
    )

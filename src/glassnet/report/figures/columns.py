"""Which of a table's columns matter."""

from glassnet.analysis import importance
from glassnet.data.split import Split
from glassnet.display import counted, shortened
from glassnet.model.model import Model
from glassnet.report.bars import sheet_of_bars
from glassnet.report.needs import check_columns
from glassnet.report.sheet import Sheet
from glassnet.report.style import ORANGE, styled
from glassnet.report.wording import LONGEST_LABEL, in_points, short, with_minus
from glassnet.studies.statistics import MEASURES

MOST_BARS = 20


@styled
def column_importance(model: Model, samples: Split, found: importance.Importance | None = None) -> Sheet:
    """By how much the score on these samples falls when each column is shuffled. `found` saves measuring that."""
    check_columns(model)
    found, measure = found or importance.column_importance(model, samples), MEASURES[model.history.measure]
    drops, total = found.drops[:MOST_BARS], model.sample_shape[0]
    sheet = sheet_of_bars(
        f"Fall in {measure.name} when the column is shuffled{in_points(measure)}",
        [short(name, LONGEST_LABEL) for name in shortened(found.names[:MOST_BARS], LONGEST_LABEL)],
        drops,
        [with_minus(measure.number(round(drop, 9) + 0, 1)) for drop in drops],
        ORANGE,
        found.spreads[:MOST_BARS],
    )
    sheet.caption = (
        f"Each column in turn is shuffled among {counted(found.rows, 'row')}, {importance.SHUFFLES} times. A bar is "
        "the mean, and its line one standard deviation to each side. It shows what this network relies on, and not "
        "what causes what. Columns that say the same can stand in for each other, and then each seems to matter little."
    )
    if len(drops) < total:
        sheet.caption += f" These are the top {len(drops)} of the {total:,} columns."
    if len(found.names) < total:
        sheet.caption += f" Only the {len(found.names)} to which the output is most sensitive were tried."
    return sheet

"""A comparison's folder: its page, and its numbers as tables."""

from pathlib import Path

from glassnet import files
from glassnet.report.outputs import claim
from glassnet.report.page import write_report
from glassnet.studies.comparison import Comparison
from glassnet.studies.results import LATEX, TABLE
from glassnet.studies.tables import PREAMBLE

SIMILARITY = "similarity.csv"


def write_comparison(comparison: Comparison, out: Path | None = None, pdf: bool = False) -> Path:
    """`write_report`, with results.csv, results.tex and similarity.csv beside the page."""
    if out is not None:
        claim(out, "comparison", {TABLE: "run,test,level,", LATEX: PREAMBLE, SIMILARITY: "run,layer,"})
    page = write_report(comparison, out=out, pdf=pdf)
    files.replace_table(page.with_name(TABLE), comparison.to_csv())
    files.replace_table(page.with_name(SIMILARITY), comparison.similarity_csv())
    files.replace(page.with_name(LATEX), comparison.to_latex())
    return page

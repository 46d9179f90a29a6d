"""A comparison's folder: its page, and its numbers as tables."""

from pathlib import Path

from glassnet.report.page import write_report
from glassnet.studies.comparison import Comparison


def write_comparison(comparison: Comparison, out: Path | None = None, pdf: bool = False) -> Path:
    return write_report(comparison, out=out, pdf=pdf)

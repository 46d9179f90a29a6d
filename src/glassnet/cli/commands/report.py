"""glassnet report"""

import json
from pathlib import Path

import click

from glassnet.cli.common import json_option, pdf_option, plugin_option, run_argument
from glassnet.cli.paper import figures_at, pdf_width_option


@click.command()
@run_argument
@pdf_option
@pdf_width_option
@plugin_option
@json_option
def report(run: Path, pdf: bool, pdf_width: str | None, plugins: tuple[str, ...], as_json: bool) -> None:
    """Draw the report of a saved run or study again."""
    from glassnet.report.page import write_report

    with figures_at(pdf_width):
        page = write_report(run, pdf=pdf or bool(pdf_width), plugins=plugins)
    print(json.dumps({"report": str(page)}) if as_json else f"Report: {page}")

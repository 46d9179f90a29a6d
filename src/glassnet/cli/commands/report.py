"""glassnet report"""

import json
from pathlib import Path

import click

from glassnet.cli.common import json_option, pdf_option, plugin_option, run_argument


@click.command()
@run_argument
@pdf_option
@plugin_option
@json_option
def report(run: Path, pdf: bool, plugins: tuple[str, ...], as_json: bool) -> None:
    """Draw the report of a saved run or study again."""
    from glassnet.report.page import write_report

    page = write_report(run, pdf=pdf, plugins=plugins)
    print(json.dumps({"report": str(page)}) if as_json else f"Report: {page}")

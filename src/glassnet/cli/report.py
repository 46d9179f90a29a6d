"""glassnet report"""

import json
from pathlib import Path

import click

from glassnet.cli.common import json_option, plugin_option, run_argument


@click.command()
@run_argument
@plugin_option
@json_option
def report(run: Path, plugins: tuple[str, ...], as_json: bool) -> None:
    """Draw a saved run's report again."""
    from glassnet.report.page import write_report
    from glassnet.training.run import Run

    page = write_report(Run(run, plugins))
    print(json.dumps({"report": str(page)}) if as_json else f"Report: {page}")

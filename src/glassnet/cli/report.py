"""glassnet report"""

import json

from glassnet.cli.common import Json, PluginFiles, RunPath


def report(run: RunPath, plugins: PluginFiles = None, as_json: Json = False) -> None:
    """Draw a saved run's report again."""
    from glassnet.report.page import write_report
    from glassnet.training.run import Run

    page = write_report(Run(run, plugins or ()))
    print(json.dumps({"report": str(page)}) if as_json else f"Report: {page}")

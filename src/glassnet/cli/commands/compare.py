"""glassnet compare"""

import json
from pathlib import Path

import click

from glassnet.cli.common import json_option, pdf_option, plugin_option, say
from glassnet.cli.paper import figures_at, pdf_width_option


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--robustness", is_flag=True, help="Score on every corruption and attack, in place of noise alone.")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="By default, a new folder in runs/.")
@pdf_option
@pdf_width_option
@plugin_option
@json_option
def compare(
    runs: tuple[Path, ...],
    robustness: bool,
    out: Path | None,
    pdf: bool,
    pdf_width: str | None,
    plugins: tuple[str, ...],
    as_json: bool,
) -> None:
    """Put saved runs side by side on one page, with no retraining."""
    from glassnet.report.page import write_report
    from glassnet.studies import comparison
    from glassnet.studies.comparison_findings import comparison_findings
    from glassnet.studies.compatibility import left_out_lines

    found = comparison.compare(runs, robustness, plugins)
    with figures_at(pdf_width):
        page = write_report(found, pdf=pdf or bool(pdf_width), out=out)
    scores, measure = found.outcomes.mean(axis=2, dtype=float), found.measure
    said = comparison_findings(found)
    for line in left_out_lines(found.left_out):
        say(line)
    if as_json:
        numbers = {"runs": found.names, "tests": found.tests, measure.key: scores.tolist()}
        print(json.dumps(numbers | {"differences": found.differences, "findings": said, "report": str(page)}))
        return
    for name, row in zip(found.names, scores, strict=True):
        text = f"{measure.prefix}{measure.text(row[0])} clean"
        if len(row) > 1:
            text += f", {measure.text(row[1:].mean())} on average under the {len(row) - 1} tests"
        print(f"{name:<{max(map(len, found.names))}}  {text}")
    print(*said, f"Report: {page}", sep="\n")

"""A run's report: its figures as files, and one page that holds them all."""

import re
from pathlib import Path
from typing import Any

import jinja2

from glassnet import files
from glassnet.nn.network import Network
from glassnet.report.sections import SECTIONS, Subject
from glassnet.report.sheet import NothingToDraw
from glassnet.report.style import CSS_VARIABLES
from glassnet.training.run import FIGURES, REPORT, Run

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("glassnet.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(run: Run | str | Path) -> Path:
    """Draws a finished run into its folder, and gives the page's path."""
    run = run if isinstance(run, Run) else Run(run)
    subject = Subject(run)
    (run.folder / FIGURES).mkdir(exist_ok=True)
    figures = []
    for name, title, draw in SECTIONS:
        try:
            sheet = draw(subject)
        except NothingToDraw:
            continue
        svg, file = sheet.to_svg(), f"{FIGURES}/{name}.svg"
        files.replace(run.folder / file, svg)
        figures.append(
            {"name": name, "title": title, "caption": sheet.caption, "file": file, "svg": _inline(svg, name)}
        )
    page = _TEMPLATES.get_template("report.html").render(
        name=run.folder.resolve().name,
        data=Path(run.recipe.data).name,
        results=subject.results,
        test_samples=subject.evaluation.count,
        missing_data=subject.missing_data,
        network=subject.model.network,
        layers=_layers(subject.model.network),
        recipe=run.recipe.keys(),
        figures=figures,
    )
    files.replace(run.folder / REPORT, page)
    return run.folder / REPORT


def _layers(network: Network) -> list[dict[str, Any]]:
    return [
        {
            "name": repr(link.layer),
            "shape": link.output_shape,
            "parameters": list(link.names.values()),
            "count": sum(network.parameters[name].size for name in link.names.values()),
        }
        for link in network.links
    ]


def _inline(svg: str, name: str) -> str:
    """An SVG file as part of a page: in the page's colours, and with ids that no other figure has.

    Only tags are changed. Text, in which matplotlib has escaped every < and >, stays as it is.
    """

    def adapt(match: re.Match[str]) -> str:
        tag = re.sub(r' id="image\w+"', "", match[0])  # Nothing refers to these, and equal images share one.
        for mark in (' id="', 'href="#', "url(#"):
            tag = tag.replace(mark, f"{mark}{name}-")
        for colour, variable in CSS_VARIABLES.items():
            tag = tag.replace(f": {colour}", f": var(--{variable})")
        return tag

    # Its one style rule would reach the whole page. style.css has it for figures alone.
    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1)
    return re.sub(r"<[^>]*>", adapt, svg)

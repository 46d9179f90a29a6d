"""Puts an SVG file into a page that holds several."""

import re

from glassnet.report.style import CSS_VARIABLES


def inline(svg: str, name: str) -> str:
    """The figure in the page's colours, and with ids that no other figure has.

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

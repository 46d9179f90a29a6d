"""Draws docs/performance.png from the table that opens docs/performance.md, so that the two cannot disagree."""

import re
from pathlib import Path

from matplotlib.figure import Figure

from glassnet.report.style import BLUE, INK, MUTED, ORANGE, RULE

DOCS = Path(__file__).parents[1] / "docs"
ROW = re.compile(
    r"^\| (.+?) \|.*\| \*\*([\d.]+)×\*\* \| ([\d.]+)× \|$", re.MULTILINE
)  # The job, its lead and its goal.


def main():
    opening = (DOCS / "performance.md").read_text(encoding="utf-8").split("\n## ")[0]
    rows = [(job.replace("`", ""), float(lead), float(goal)) for job, lead, goal in ROW.findall(opening)]
    jobs, leads, goals = zip(*rows, strict=True)
    figure = Figure((8.5, 0.32 * len(rows) + 0.9), layout="constrained")
    axes = figure.subplots()
    axes.barh(jobs, leads, 0.62, color=[BLUE if lead >= goal else ORANGE for _, lead, goal in rows])
    axes.scatter(goals, jobs, 260, INK, marker="|", linewidths=1.5, label="The goal")
    for job, lead, goal in rows:
        axes.annotate(f"{lead}×", (max(lead, goal), job), (5, 0), textcoords="offset points", va="center", color=INK)
    axes.axvline(1, color=RULE, linewidth=1)
    axes.set(xlabel="Times as fast as the fastest peer. An orange bar misses its goal.", xlim=(0, max(leads) + 0.6))
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.tick_params(axis="x", colors=MUTED)
    axes.legend(loc="lower right", borderpad=0.8)
    figure.savefig(DOCS / "performance.png", dpi=110)


if __name__ == "__main__":
    main()

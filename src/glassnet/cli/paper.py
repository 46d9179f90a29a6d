"""The flag that sizes PDF figures for a paper."""

from contextlib import AbstractContextManager

import click


def figures_at(width: str | None) -> AbstractContextManager[None]:
    from glassnet.report.sheet import pdf_width

    return pdf_width(width)


def _checked(context: click.Context, option: click.Parameter, width: str | None) -> str | None:
    """Refuses a bad width at once, and not after the training."""
    if width is not None:
        figures_at(width)
    return width


pdf_width_option = click.option(
    "--pdf-width",
    metavar="WIDTH",
    callback=_checked,
    help="Save the figures as PDF, for a column such as 85mm or 3.3in.",
)

"""Figures, and the page that holds them."""

from glassnet.report import plots

__all__ = ["plots"]

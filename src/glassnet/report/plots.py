"""The report's figures. Each function returns a matplotlib figure, whose `caption` says what to look for."""

from glassnet.report.figures.deeper import deeper_units
from glassnet.report.figures.errors import confusion, mistakes
from glassnet.report.figures.first_layer import weights
from glassnet.report.figures.kernels import filters
from glassnet.report.figures.last_layer import class_units
from glassnet.report.figures.learning import curves
from glassnet.report.figures.maps import feature_maps

__all__ = ["class_units", "confusion", "curves", "deeper_units", "feature_maps", "filters", "mistakes", "weights"]

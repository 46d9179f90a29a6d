"""What each view asks the server. An answer is a function of the session and a query, and gives plain data."""

from glassnet.lab.views import draw, follow, mistakes, stress, train, units

VIEWS = (draw.VIEW, follow.VIEW, units.VIEW, stress.VIEW, mistakes.VIEW, train.VIEW)  # In the order of the tabs.

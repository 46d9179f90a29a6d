"""What each view asks the server. An answer is a function of the session and a query, and gives plain data."""

import importlib
import pkgutil

from glassnet.lab.view import View

_MODULES = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
VIEWS: list[View] = sorted((each.VIEW for each in _MODULES if hasattr(each, "VIEW")), key=lambda view: view.order)

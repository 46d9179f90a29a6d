"""What the server knows of a view."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession

Answer = Callable[[LabSession, Query], dict[str, Any]]

# Each queue has one thread, which keeps its compiled programs warm. So one sample never waits behind a test set.
Queue = Literal["strokes", "training", "sample", "scores", "whole scores", "background", "saving"]
CANCELLABLE = ("scores", "whole scores", "background")  # These only look, so work that nobody awaits is dropped.
Routes = dict[Queue, list[Answer]]


class View(NamedTuple):
    """Its script and style sheet are `static/views/NAME.js` and `.css`. A function answers at `api/NAME/FUNCTION`."""

    name: str
    suits: Callable[[RunContext], bool]  # The page offers it only for these runs.
    routes: Routes
    order: int = 100  # The tabs are sorted by it. Draw has 10, and Train has 60.

"""All that one lab holds. Every tab sees the same bench, and keeps its own choices."""

import threading
from itertools import count

from glassnet.errors import InputError
from glassnet.lab.live import ENDED, Live
from glassnet.lab.plans import Plan
from glassnet.lab.query import Query
from glassnet.lab.subject import Subject

MOST_UNSAVED = 12  # Beyond these, the oldest network that was trained here and not saved is forgotten.


class Bench:
    """Pages know a run only by its number here, and never name a path."""

    def __init__(self) -> None:
        self.runs: dict[int, Subject | Live] = {}
        self.twins: dict[int, int] = {}  # For a run, the one that was trained like it, with or without noise.
        self.training: tuple[int, Live, Plan] | None = None  # What the Train view shows.
        self._numbers, self._trainings, self._lock = count(1), count(1), threading.Lock()

    def add(self, run: Subject | Live) -> int:
        with self._lock:
            unsaved = [
                number
                for number, each in self.runs.items()
                if isinstance(each, Live) and each.state in ENDED and not each.saved
            ]
            forgotten, number = unsaved[:-MOST_UNSAVED], next(self._numbers)
            # A new dict, as other threads may be going through the old one.
            self.runs = {key: each for key, each in self.runs.items() if key not in forgotten} | {number: run}
        return number

    def start(self, plan: Plan, state: str) -> None:
        if self.training and self.training[1].state not in ENDED:
            raise InputError("A training is under way, perhaps in another tab. Stop it first.")
        live = Live("", plan.recipe, plan.dataset)  # One that is refused takes no number.
        live.name, live.state = f"new network {next(self._trainings)}", state
        self.training = self.add(live), live, plan

    def number(self, query: Query, key: str = "run") -> int:
        if (number := query.whole(key, 1, 10**9)) not in self.runs:
            raise InputError("The lab no longer has that run. Reload the page.")
        return number

    def subject(self, query: Query, key: str = "run") -> Subject:
        return _as_subject(self.runs[self.number(query, key)])

    def subjects(self) -> dict[int, Subject]:
        return {number: _as_subject(run) for number, run in self.runs.items()}

    def running(self) -> list[Live]:
        return [run for run in self.runs.values() if isinstance(run, Live) and run.state == "running"]

    def close(self) -> None:
        for live in self.running():
            live.order(live.pause)


def _as_subject(run: Subject | Live) -> Subject:
    return run.subject() if isinstance(run, Live) else run

"""The state of one lab: its runs and its training. All tabs share it, and each keeps its own choices."""

import secrets
import threading
from itertools import count

from glassnet.errors import InputError
from glassnet.lab.auditing import LiveAudit
from glassnet.lab.context import RunContext
from glassnet.lab.live import ENDED, LiveTraining
from glassnet.lab.plans import Plan
from glassnet.lab.query import Query

MOST_UNSAVED = 12  # Beyond these, the oldest network that was trained here and not saved is forgotten.


class LabSession:
    """Pages know a run only by its number here, and never name a path."""

    def __init__(self) -> None:
        self.launch = secrets.token_hex(8)  # Tells a page that was left open that the numbers are now another lab's.
        self.runs: dict[int, RunContext | LiveTraining] = {}
        self.twins: dict[int, int] = {}  # For a run, the one that was trained like it, with or without noise.
        self.plans: dict[int, Plan] = {}  # Of the runs that were started in the Train view, the latest last.
        self.audits: dict[str, LiveAudit] = {}  # By the checksum of the data.
        self._numbers, self._trainings, self._lock = count(1), count(1), threading.Lock()

    def add(self, run: RunContext | LiveTraining) -> int:
        with self._lock:
            unsaved = [
                number
                for number, each in self.runs.items()
                if isinstance(each, LiveTraining) and each.state in ENDED and not each.saved
            ]
            forgotten, number = unsaved[:-MOST_UNSAVED], next(self._numbers)
            # A new dict, as other threads may be going through the old one.
            self.runs = {key: each for key, each in self.runs.items() if key not in forgotten} | {number: run}
        return number

    def unused_name(self, name: str) -> str:
        """Pages show a run, and put it in their address, by its name."""
        taken = {run.name for run in self.runs.values()}
        return next(each for n in count(1) if (each := f"{name} ({n})" if n > 1 else name) not in taken)

    def start(self, plan: Plan, state: str) -> int:
        latest = self.runs.get(max(self.plans, default=0))
        if latest and latest.state not in ENDED:
            raise InputError(f"The training of {latest.name} is under way. Choose that run, and stop it first.")
        live = LiveTraining("", plan.recipe, plan.dataset)  # One that is refused takes no number.
        live.name, live.state = self.unused_name(f"new network {next(self._trainings)}"), state
        number = self.add(live)
        self.plans = self.plans | {number: plan}
        return number

    def training(self, number: int) -> LiveTraining:
        live = self.runs.get(number)
        if not isinstance(live, LiveTraining):
            raise InputError("That run was not trained here, or the lab no longer has it.")
        return live

    def number(self, query: Query, key: str = "run") -> int:
        if (number := query.whole(key, 1, 10**9)) not in self.runs:
            raise InputError("The lab no longer has that run. Reload the page.")
        return number

    def context(self, query: Query, key: str = "run") -> RunContext:
        return _as_context(self.runs[self.number(query, key)])

    def contexts(self) -> dict[int, RunContext]:
        return {number: _as_context(run) for number, run in self.runs.items()}

    def running(self) -> list[LiveTraining]:
        return [run for run in self.runs.values() if isinstance(run, LiveTraining) and run.state == "running"]

    def close(self) -> None:
        for live in self.running():
            live.submit(live.pause)
        for each in list(self.audits.values()):
            each.stop()


def _as_context(run: RunContext | LiveTraining) -> RunContext:
    return run.context() if isinstance(run, LiveTraining) else run

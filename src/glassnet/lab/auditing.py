"""An audit of the training labels, on a thread of its own, which the page watches."""

import threading
from collections.abc import Mapping
from typing import Any

from glassnet.data.dataset import Dataset
from glassnet.errors import InputError
from glassnet.studies.audit import Audit, audit


class LiveAudit:
    """It ends with its `result`, or with a `fault`."""

    def __init__(self, dataset: Dataset, keys: Mapping[str, Any]) -> None:
        self.done, self.fault = 0.0, ""  # The share of its training steps.
        self.result: Audit | None = None
        self._is_stopped = False
        threading.Thread(target=self._run, args=(dataset, keys), name="glassnet lab audit", daemon=True).start()

    def stop(self) -> None:
        self._is_stopped = True

    def _run(self, dataset: Dataset, keys: Mapping[str, Any]) -> None:
        try:
            result = audit(dataset, progress=self._progress, **keys)
            result.rows(1)  # That reads the data again for the samples' names, which no request should wait for.
            self.result = result
        except Exception as error:  # On this thread, nobody else would hear of it.
            self.fault = str(error) if isinstance(error, InputError | OSError) else repr(error)

    def _progress(self, step: int, total: int) -> None:
        if self._is_stopped:
            raise InputError("The audit was stopped.")
        self.done = step / total

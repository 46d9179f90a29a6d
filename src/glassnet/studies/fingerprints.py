"""Names for trials that change whenever anything that could change their result does."""

import hashlib
import sys
import uuid
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

from glassnet.training.own_code import file_of, sources


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@cache
def versions() -> dict[str, str]:
    found = {name: version(name) for name in ("glassnet", "numpy", "numba", "scipy")}
    return found | {"python": sys.version.split()[0]}


def own_code(classes: Iterable[type]) -> list[bytes | str]:
    """Code that is in no file, as in a notebook, cannot be compared with an earlier run's, so it never matches."""
    classes = list(classes)
    if not all(map(file_of, classes)):
        return [uuid.uuid4().hex]
    return list(sources(classes))

"""Names for trials that change whenever anything that could change their result does."""

import hashlib
import inspect
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import glassnet

_LIBRARIES = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"), *glassnet.__path__)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@cache
def versions() -> dict[str, str]:
    found = {name: version(name) for name in ("glassnet", "numpy", "numba", "scipy")}
    return found | {"python": sys.version.split()[0]}


def own_modules(classes: Iterable[type]) -> list[ModuleType]:
    """The user's modules that define these classes, and those that they use in turn."""
    found: dict[str, ModuleType] = {}
    waiting = [sys.modules.get(base.__module__) for each in classes for base in each.__mro__]
    while waiting:
        module = waiting.pop()
        file = getattr(module, "__file__", None)
        if module and file and module.__name__ not in found and not any(map(Path(file).is_relative_to, _LIBRARIES)):
            found[module.__name__] = module
            waiting += [
                inspect.getmodule(value)
                for value in vars(module).values()
                if callable(value) or inspect.ismodule(value)
            ]
    return [found[name] for name in sorted(found)]


def own_code(classes: Iterable[type]) -> list[bytes | str]:
    """Code that is in no file, as in a notebook, cannot be compared with an earlier run's, so it never matches."""
    classes = list(classes)
    files = [getattr(sys.modules.get(each.__module__), "__file__", None) for each in classes]
    if not all(file and Path(file).is_file() for file in files):
        return [uuid.uuid4().hex]
    paths = {*map(str, files), *(str(module.__file__) for module in own_modules(classes))}
    return sorted(Path(path).read_bytes() for path in paths)

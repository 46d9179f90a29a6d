"""A fingerprint of the user's own layers and the like, so that an edit to them can be noticed."""

import dis
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import glassnet

_LIBRARIES = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"), *glassnet.__path__)


def own_modules(things: Iterable[Any]) -> list[ModuleType]:
    """The user's modules that define these classes or functions, and those that they use in turn."""
    found: dict[str, ModuleType] = {}
    waiting = [inspect.getmodule(each) for thing in things for each in getattr(thing, "__mro__", [thing])]
    while waiting:
        module = waiting.pop()
        if not getattr(module, "__file__", None) or not module:
            continue
        if module.__name__ not in found and not _is_library(module.__name__):
            found[module.__name__] = module
            used = [value for value in vars(module).values() if callable(value) or inspect.ismodule(value)]
            waiting += map(inspect.getmodule, used)
    return [found[name] for name in sorted(found)]


def fingerprint(kind: type) -> str:
    """A hash of the class's code and of all that it names: functions, classes, modules and their current values."""
    digest, waiting = hashlib.sha256(), list[Any]([kind])
    seen: dict[int, tuple[int, Any]] = {}  # It holds each object, so that no id is used twice.
    while waiting:
        value = waiting.pop()
        if isinstance(value, bytes):
            digest.update(value)
        elif isinstance(value, Number | str | None):
            digest.update(f"{value!r},".encode())
        elif id(value) in seen and not isinstance(value, tuple | frozenset):
            digest.update(f"@{seen[id(value)][0]},".encode())
        else:
            if not isinstance(value, tuple | frozenset):  # Python may or may not share equal constants.
                seen[id(value)] = len(seen), value
            parts = _parts(value, kind.__module__)
            waiting += [*parts, len(parts)]
    return digest.hexdigest()[:16]


def _is_library(module: str) -> bool:
    if module == "__main__":
        return False
    file = getattr(sys.modules.get(module), "__file__", None)
    return any(map(Path(file).is_relative_to, _LIBRARIES)) if file else module in sys.stdlib_module_names


def _parts(value: Any, home: str) -> list[Any]:
    """What decides how this value behaves. Code from a library, unless it is the `home` module, counts by its name."""
    if isinstance(value, type | FunctionType | ModuleType):
        module = value.__name__ if isinstance(value, ModuleType) else str(value.__module__)
        if module != home and _is_library(module):
            return [module, value.__name__, *_enclosed(value)]
    if isinstance(value, type | ModuleType):
        members = {name: each for name, each in vars(value).items() if callable(each) or not name.startswith("__")}
        return [getattr(value, "__bases__", ()), members]
    if isinstance(value, FunctionType):
        used = {name: value.__globals__.get(name) for name in _global_names(value.__code__)}
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, *_enclosed(value)]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return list(value)
    if wrapped := getattr(value, "fget", None) or getattr(value, "__wrapped__", None):
        return [wrapped]
    with suppress(Exception):  # An open file, say, has no state that can be compared.
        return [value.__reduce_ex__(4)]  # The state that pickle would save.
    return [type(value)]


def _enclosed(function: Any) -> list[Any]:
    cells = function.__closure__ if isinstance(function, FunctionType) else None
    return [cell.cell_contents for cell in cells or ()]


def _global_names(code: CodeType) -> list[str]:
    names = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return names + [name for each in inner for name in _global_names(each)]

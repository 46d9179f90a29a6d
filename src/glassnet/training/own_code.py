"""The code behind the user's own layers and the like, so that an edit to it can be noticed."""

import dis
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

import glassnet

_LIBRARIES = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"), *glassnet.__path__)


def own_modules(things: Iterable[Any]) -> list[ModuleType]:
    """The user's modules that define these classes or functions, and those that they use in turn."""
    found: dict[str, ModuleType] = {}
    waiting = [inspect.getmodule(each) for thing in things for each in getattr(thing, "__mro__", [thing])]
    while waiting:
        module = waiting.pop()
        file = getattr(module, "__file__", None)
        if not module or not file or module.__name__ in found or any(map(Path(file).is_relative_to, _LIBRARIES)):
            continue
        found[module.__name__] = module
        used = [value for value in vars(module).values() if callable(value) or inspect.ismodule(value)]
        waiting += map(inspect.getmodule, used)
    return [found[name] for name in sorted(found)]


def file_of(thing: Any) -> Path | None:
    """The file that defines a class, a function or a module. One from a notebook or a prompt has none."""
    name = thing.__name__ if inspect.ismodule(thing) else thing.__module__
    file = getattr(sys.modules.get(name), "__file__", None)
    return Path(file) if file and Path(file).is_file() else None


def sources(things: list[Any]) -> list[bytes]:
    """What is in the files that define these, and in the user's files that those use."""
    paths = {file_of(each) for each in (*things, *own_modules(things))}
    return sorted(path.read_bytes() for path in paths if path)


def checksum(kind: type) -> str:
    """Of whole files for what is imported. A script or a notebook also holds the call that resumes a run, so of that
    only the class counts, with the functions, numbers and arrays that it names.
    """
    ingredients = _ingredients(kind, seen=[]) if _is_in_script(kind) else sources([kind])
    return hashlib.sha256(b"\0".join(ingredients)).hexdigest()[:16]


def _is_in_script(thing: Any) -> bool:
    return not inspect.ismodule(thing) and (thing.__module__ == "__main__" or file_of(thing) is None)


def _ingredients(value: Any, seen: list[Any]) -> Iterator[bytes]:
    if isinstance(value, Number | str | bytes | None):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif not any(value is each for each in seen):
        seen.append(value)
        if isinstance(value, type | FunctionType | ModuleType) and not _is_in_script(value):
            yield from sources(own_modules([value]))
        else:
            for part in _parts(value):
                yield from _ingredients(part, seen)


def _parts(value: Any) -> list[Any]:
    """What decides how this behaves. The state of other objects is not looked into."""
    if isinstance(value, type):
        members = {name: each for name, each in vars(value).items() if callable(each) or not name.startswith("__")}
        return [*value.__bases__, members]
    if isinstance(value, FunctionType):
        used = {name: value.__globals__.get(name) for name in _globals_in(value.__code__)}
        enclosed = inspect.getclosurevars(value).nonlocals
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed]
    if isinstance(value, CodeType):
        return [value.co_code, *value.co_names, *value.co_consts]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, dict):
        return [each for item in value.items() for each in item]
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return list(value)
    return [type(value), getattr(value, "__wrapped__", None)]


def _globals_in(code: CodeType) -> list[str]:
    names = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return names + [name for each in inner for name in _globals_in(each)]

"""Layers, corruptions and the like as text, such as `Dense(units=100)`. The text is parsed, and never run."""

import ast
import dataclasses
import importlib.util
import re
import sys
import zlib
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from glassnet.errors import InputError, unknown
from glassnet.nn import built_in
from glassnet.nn.layer import Layer
from glassnet.perturb.attacks import ATTACKS
from glassnet.perturb.battery import BATTERY
from glassnet.perturb.corruptions import Noise

Part = TypeVar("Part")
Plugins = Iterable[type | str | Path]  # The user's own classes, or Python files that define them.

_LONGEST_TEXT = 100_000
_OWN = "own."


class Prefixed(tuple):
    """Plugins for text that glassnet wrote, in which a user's class always has the prefix `own.`.

    In text that a user wrote, their own class goes before a built-in one of the same name.
    """

    def __new__(cls, plugins: Plugins) -> Self:
        return super().__new__(cls, _several(plugins))


def _several(plugins: Plugins) -> Plugins:
    return [plugins] if isinstance(plugins, type | str | Path) else plugins


def classes_in(file: str | Path) -> list[type]:
    """Runs a Python file that the user named, and gives the classes that it defines."""
    path = Path(file).resolve()
    name = f"glassnet_plugin_{zlib.crc32(bytes(path) + path.read_bytes()):08x}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or spec.loader is None:
            raise InputError(f"The plugin {file} must be a Python file, ending in .py.")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return [each for each in vars(sys.modules[name]).values() if isinstance(each, type) and each.__module__ == name]


def _built_in() -> list[type]:
    parts = dict.fromkeys(map(type, (*built_in.LAYERS, *built_in.LOSSES, *built_in.OPTIMIZERS)))
    return [*parts, Noise, *BATTERY, *ATTACKS.values()]


def is_built_in(part: Any) -> bool:
    return type(part) in _built_in()


def _plain(name: str) -> str:
    return re.sub("[-_ ]", "", name).lower()


def _follows_from(part: Any, fields: list[str]) -> bool:
    try:
        return repr(vars(type(part)(**{field: getattr(part, field) for field in fields}))) == repr(vars(part))
    except TypeError:
        return False


def describe(part: Any, leave_out: Container[str] = ()) -> str:
    """The text that `parse` turns back into this part. It has every setting, so later defaults cannot change it."""
    name = type(part).__name__
    fields = [field.name for field in dataclasses.fields(part) if field.init] if dataclasses.is_dataclass(part) else []
    if not _follows_from(part, fields):
        raise InputError(f"{name} has settings that would not be saved. Make it a @dataclass, with a field for each.")
    values = {field: getattr(part, field) for field in fields if field not in leave_out}
    settings = [f"{field}={_setting_text(value, f'{name}.{field}')}" for field, value in values.items()]
    if not is_built_in(part):
        name = _OWN + name  # So that it is never loaded as a built-in one of the same name.
    return f"{name}({', '.join(settings)})" if settings else name


def _setting_text(value: Any, name: str) -> str:
    if isinstance(value, Layer):
        return describe(value)
    if isinstance(value, list | tuple) and any(isinstance(each, Layer) for each in value):
        items = ", ".join(_setting_text(each, name) for each in value)
        return f"[{items}]" if isinstance(value, list) else f"({items},)"
    text = repr(value.item() if isinstance(value, np.generic) else value)
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError) as error:
        raise InputError(f"{name} cannot be saved: settings are numbers, text, layers, or tuples of them.") from error
    return text


def _setting(node: ast.expr, plugins: Plugins) -> Any:
    """A plain value, or for a container a layer, such as ReLU or Dense(10), or a list of them."""
    if isinstance(node, ast.Name | ast.Attribute | ast.Call) and re.match(f"{_OWN}|[A-Z]", ast.unparse(node)):
        return parse(ast.unparse(node), Layer, plugins)
    if isinstance(node, ast.List | ast.Tuple):
        return (list if isinstance(node, ast.List) else tuple)(_setting(each, plugins) for each in node.elts)
    return ast.literal_eval(node)


def parse(text: Any, kind: type[Part], plugins: Plugins = ()) -> Part:
    """The part that the text names, in any case and hyphenation: "leaky-relu", "LeakyReLU(0.2)", "blur:3"."""
    what = kind.__name__.lower()
    if isinstance(text, kind):
        return text
    if isinstance(text, type) and issubclass(text, kind):
        raise InputError(f"{text.__name__} is a class. Write it as a call: {text.__name__}().")
    if not isinstance(text, str) or len(text) > _LONGEST_TEXT:
        raise InputError(f"{text!r:.80} is no {what}. Write a name, or a call such as Dense(100) or Adam(0.01).")
    found = [
        each for plugin in _several(plugins) for each in ([plugin] if isinstance(plugin, type) else classes_in(plugin))
    ]
    own = Prefixed(found) if isinstance(plugins, Prefixed) else tuple(found)
    winners_last = (*own, *_built_in()) if isinstance(own, Prefixed) else (*_built_in(), *own)
    classes = {each.__name__: each for each in winners_last if issubclass(each, kind)}
    known = {_plain(name): each for name, each in classes.items()}
    known = {name: each for name, each in ATTACKS.items() if issubclass(each, kind)} | known  # As --attack names them.
    known |= {_plain(_OWN + each.__name__): each for each in own if issubclass(each, kind)}
    name, bracket, rest = re.sub(r"^([^(:]+):(.*)", r"\1(\2)", text.strip()).partition("(")
    if _plain(name) == "softmax" and "softmax" not in known:
        raise InputError("Leave softmax out of the layers. The loss applies it, and so do a model's probabilities.")
    if name.startswith("["):
        raise InputError(f"""Put each item of a list in quotes, as in ["Conv(8)", "ReLU", "Dense()"], not {text}.""")
    if _plain(name) not in known:
        raise InputError(f"{unknown(what, name, classes)} For one of your own, add --plugin FILE.py.")
    try:
        call = ast.parse(f"f{bracket or '()'}{rest}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise ValueError(text)
        arguments = [_setting(argument, own) for argument in call.args]
        settings = {str(keyword.arg): _setting(keyword.value, own) for keyword in call.keywords}
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(f"Cannot read the {what} {text!r}. Settings are plain values, with text in quotes.") from error
    try:
        return known[_plain(name)](*arguments, **settings)
    except TypeError as error:
        raise InputError(f"Cannot make the {what} {text!r}: {error}.") from error

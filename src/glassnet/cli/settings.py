"""Recipe keys from the command line."""

import tomllib
from collections.abc import Iterable
from typing import Any

from glassnet.errors import InputError


def _value(text: str) -> Any:
    """A TOML value, or else the text itself, so that a name needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def recipe_keys(pairs: Iterable[str]) -> dict[str, Any]:
    keys = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as dropout=0.2, not {pair!r}.")
        key, text = key.strip().replace("-", "_"), text.strip()
        is_list = key in ("hidden", "eval_on", "fold", "freeze") and not text.startswith("[")
        keys[key] = [_value(item.strip()) for item in text.split(",") if item.strip()] if is_list else _value(text)
    return keys

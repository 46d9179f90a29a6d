"""Finding a recipe's or a study's file, and reading settings from TOML."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from glassnet.errors import InputError, unknown

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}
_LONGEST_FILE = 1 << 20


def find_file(kind: str, name: str | Path, built_in: Mapping[str, Path]) -> Path:
    """The built-in file of this name, or else the one at this path."""
    path = built_in.get(name, Path(name)) if isinstance(name, str) else name
    if not path.is_file():
        raise InputError(f"{unknown(kind, str(name), built_in)} No such file exists either.")
    return path


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _LONGEST_FILE:
        raise InputError("The file is too large to hold only settings.")
    try:
        keys = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError("The file is not UTF-8 text, as TOML must be. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(str(error)) from error
    if not keys:
        raise InputError("The file holds no settings.")
    return keys

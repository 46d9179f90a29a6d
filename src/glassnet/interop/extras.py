"""The packages that only some users need."""

from importlib.util import find_spec

from glassnet.errors import InputError


def require(module: str, package: str) -> None:
    if find_spec(module) is None:
        raise InputError(f"This needs {package}: pip install {package}")

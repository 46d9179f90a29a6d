"""glassnet gradcheck"""

import json
import math
import re
import sys
from typing import Any

import click

from glassnet.cli.common import json_option
from glassnet.errors import InputError


def _subjects(target: str | None) -> list[Any]:
    from glassnet.model.registry import classes_in, parse
    from glassnet.nn import built_in
    from glassnet.nn.layer import Layer
    from glassnet.nn.losses import Loss

    if target is None:
        return [*built_in.LAYERS, *built_in.LOSSES]
    named = re.fullmatch(r"(.+\.py)(?::(.+))?", target)  # A Windows path has a colon of its own.
    if not named:
        raise InputError(f"Name what to check as FILE.py:LayerName, not {target!r}.")
    file, text = named.groups()
    classes = {each.__name__: each for each in classes_in(file) if issubclass(each, Layer | Loss)}
    texts = [text] if text else list(classes)
    if not classes or any(each.partition("(")[0] not in classes for each in texts):
        raise InputError(f"{file} defines no layer or loss {text or ''}. It has: {', '.join(classes) or 'none'}.")
    return [parse(each, classes[each.partition("(")[0]], classes.values()) for each in texts]


def _check_on_bounds() -> Any:
    """With a layer for each way in which a gradient goes back through bounds."""
    from glassnet import BatchNorm, Conv, Dense, Tanh
    from glassnet.nn.gradcheck import check_gradients_on_bounds

    return check_gradients_on_bounds([Conv(2, stride=2), BatchNorm(), Tanh(), Dense(3)])


@click.command()
@click.argument("target", metavar="[FILE.py:Name]", required=False)
@click.option("--shape", metavar="8,8,3", help="The shape of one input sample.")
@json_option
def gradcheck(target: str | None, shape: str | None, as_json: bool) -> None:
    """Check hand-derived gradients against numerical ones.

    It checks every built-in layer and loss and training on bounds, or your own.
    Give any settings as "FILE.py:Name(3)".
    """
    from glassnet.nn.gradcheck import TOLERANCE, check_gradients

    if shape is not None and not re.fullmatch(r"[1-9]\d*(,[1-9]\d*)*", shape):
        raise InputError(f"--shape takes whole numbers, such as 7 or 8,8,3, not {shape!r}.")
    input_shape = tuple(map(int, shape.split(","))) if shape else None
    checks = [check_gradients(subject, input_shape=input_shape) for subject in _subjects(target)]
    if target is None:
        checks.append(_check_on_bounds())
    failed = [check.name for check in checks if not check.passed]
    if as_json:
        errors = {
            check.name: {key: each if math.isfinite(each) else None for key, each in check.errors.items()}
            for check in checks
        }
        print(json.dumps({"passed": not failed, "failed": failed, "errors": errors}))
    else:
        print(f"Relative error of each gradient against central differences (a right one is below {TOLERANCE:g}):")
        print(*checks, f"Failed: {', '.join(failed)}" if failed else "All are right.", sep="\n")
    sys.exit(1 if failed else 0)

"""Scores in words."""

from collections.abc import Mapping
from typing import Any


def brief(scores: Mapping[str, Any], prefix: str = "") -> str:
    if f"{prefix}accuracy" in scores:
        return f"{scores[f'{prefix}accuracy']:.2%}"
    return f"{scores[f'{prefix}rmse']:.4g}, R² {scores[f'{prefix}r2']:.3f}"


def overlap_note(overlap: int | None, count: int) -> str:
    """On a line of its own, to follow a score."""
    return f"\n{overlap:,} of the {count:,} test samples are also training samples." if overlap else ""

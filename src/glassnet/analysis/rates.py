"""Whether a learning rate suits its optimizer."""

from glassnet.nn.optimizers import Optimizer


def is_very_high(optimizer: Optimizer) -> bool:
    return optimizer.lr > optimizer.usual_rates[1]


def unusual_rate(optimizer: Optimizer) -> str | None:
    """The start of a sentence that says so, if the rate is outside the optimizer's usual ones."""
    if not is_very_high(optimizer) and optimizer.lr >= optimizer.usual_rates[0]:
        return None
    direction = "high" if is_very_high(optimizer) else "low"
    return f"A rate of {optimizer.lr:g} is very {direction} for {type(optimizer).__name__}"


def lower_rate(optimizer: Optimizer) -> float:
    """What to try when the rate has proved too high. A tenth of a very high one may still be far too much."""
    return type(optimizer).lr if is_very_high(optimizer) else optimizer.lr / 10

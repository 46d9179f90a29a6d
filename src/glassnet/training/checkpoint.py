"""Checkpoints: all that a trainer needs to resume, in one file."""

from pathlib import Path

from glassnet import files
from glassnet.compute import NamedArrays
from glassnet.model import tensors
from glassnet.model.history import History
from glassnet.training.trainer import Trainer

_STOPPING_KEYS = ("best_loss", "best_step", "waited")


def _groups(trainer: Trainer) -> dict[str, NamedArrays]:
    groups = {f"moment {name}": values for name, values in trainer.state.moments.items()}
    groups |= {"now": trainer.model.parameters, "statistics": trainer.model.network.statistics}
    if trainer.recipe.average:
        groups["latest"] = trainer.state.network.parameters
    if trainer.stopping:
        groups["best"] = trainer.stopping.best
    return groups


def save(trainer: Trainer, path: Path) -> None:
    trainer.check_parameters()  # A good checkpoint is never replaced by a bad one.
    arrays = {f"{group}.{name}": array for group, values in _groups(trainer).items() for name, array in values.items()}
    stopping = {key: getattr(trainer.stopping, key) for key in _STOPPING_KEYS} if trainer.stopping else {}
    description = {"steps": trainer.state.steps, "seconds": trainer.seconds, "stopping": stopping}
    description["samples"] = list(trainer.model.history.samples.items())
    arrays["history"] = trainer.model.history.table()
    files.replace(path, tensors.encode("checkpoint", arrays, description))


def restore(trainer: Trainer, path: Path) -> None:
    """Takes a new trainer of the same recipe and data to where the checkpoint was written."""
    arrays, description = tensors.read(path, "checkpoint")
    for group, values in _groups(trainer).items():
        values.update({name: arrays[f"{group}.{name}"] for name in values})
    trainer.state.steps, trainer.seconds = description["steps"], description["seconds"]
    trainer.model.history = History.from_table(arrays["history"], trainer.model.history.measure)
    trainer.model.history.samples = dict(description.get("samples", ()))
    for key, value in description["stopping"].items():
        setattr(trainer.stopping, key, value)

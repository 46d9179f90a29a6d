"""Opens a saved model as the class that suits its task."""

from pathlib import Path

from glassnet.model import storage
from glassnet.model.language import LanguageModel
from glassnet.model.model import Model
from glassnet.model.registry import Plugins
from glassnet.tasks import Task


def model_class(task: Task) -> type[Model]:
    return LanguageModel if task.has_context else Model


def load(path: str | Path, plugins: Plugins = ()) -> Model:
    """Opens a model file, or a run folder's. `plugins` are the classes of any layers of your own, or their files."""
    with storage.opened(Path(path), plugins) as contents:
        return model_class(contents.task)(**contents._asdict())

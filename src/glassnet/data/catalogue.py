"""Finds a data set by its name or path."""

from pathlib import Path

from glassnet.data.dataset import Dataset
from glassnet.data.idx import read_idx_folder
from glassnet.errors import InputError

SHIPPED = {"mnist": Path(__file__).parent / "mnist"}


def locate(data: str | Path) -> str:
    """The name or absolute path that finds this data from any folder."""
    return data.lower() if isinstance(data, str) and data.lower() in SHIPPED else str(Path(data).resolve())


def load_dataset(data: str | Path = "mnist") -> Dataset:
    """MNIST, which glassnet ships, or the four IDX files in a folder."""
    source = locate(data)
    folder = SHIPPED.get(source, Path(source))
    if not folder.is_dir():
        found = "is a file" if folder.exists() else "does not exist"
        raise InputError(f"The data '{data}' {found}. Give {', '.join(SHIPPED)}, or a folder of four IDX files.")
    return read_idx_folder(folder, source)

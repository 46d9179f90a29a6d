"""What a folder holds: IDX or CIFAR-10 files, a folder of images for each class, or files named for their split."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from glassnet.data.readers import cifar, idx
from glassnet.data.readers.files import PICTURE_FILE, ROLES, role_of, visible
from glassnet.data.readers.formats import file_parts, is_named_as_data
from glassnet.data.samples import Parts, Request, Samples
from glassnet.display import listed
from glassnet.errors import InputError

_PICTURES = re.compile("image|img|photo|picture|jpe?g|png", re.IGNORECASE)  # In the name of a folder that is no class.


def parts(folder: Path, classes: tuple[str, ...] = ()) -> Parts:
    """`classes` name the numbers in IDX files."""
    entries = visible(folder)
    if any(idx.NAME.search(each.name) for each in entries):
        return idx.folder_parts(folder, classes)
    if cifar.is_in(folder):
        return cifar.folder_parts(folder)
    inner = [Path(each) for each in entries if each.is_dir()]
    others = [each for each in entries if not PICTURE_FILE.search(each.name)]
    files = [Path(each) for each in others if each.is_file() and is_named_as_data(each.name)]
    has_pictures = len(others) < len(entries)
    if found := _table_of_pictures(folder, files, inner, has_pictures):
        return found
    if found := _by_role(inner, _part_folder):
        return found
    if len(inner) < 2 and (found := _parts_among(files, folder, may_guess=not (inner or has_pictures))):
        return found
    if len(inner) == 1 and not any(PICTURE_FILE.search(each.name) for each in visible(inner[0])) and not has_pictures:
        return parts(inner[0])  # Archives often unpack into one more folder.
    from glassnet.data.readers import images

    return images.parts(folder)


def _table_of_pictures(folder: Path, files: list[Path], inner: list[Path], has_pictures: bool) -> Parts:
    """Kaggle's layout: pictures in no class's folder, and a table of their labels."""
    tables = [path for path in files if path.suffix.lower() not in (".txt", ".npy", ".npz")]
    tables = [path for path in tables if "submission" not in path.name.lower()]
    flat = list(filter(_holds_pictures, inner)) if tables else []
    are_classes = len(flat) > 1 and not all(role_of(path.name) or _PICTURES.search(path.name) for path in flat)
    is_only_test = not has_pictures and all(role_of(path.name) == "test" for path in flat)
    if not tables or are_classes or is_only_test:
        return {}
    unlabelled = [path for path in flat if role_of(path.name) == "test"]
    tests: Parts = {"test": partial(_part_folder, unlabelled[:1])} if unlabelled else {}
    if found := _by_role(tables, _part_files):
        return tests | found
    labelled = [path for path in tables if "label" in path.name.lower()] or tables
    return {"train": partial(_labelled_pictures, labelled, folder)} | tests


def _holds_pictures(folder: Path) -> bool:
    entries = visible(folder)
    if len(entries) == 1 and entries[0].name == folder.name and entries[0].is_dir():  # As archives often unpack.
        entries = visible(entries[0].path)
    return any(PICTURE_FILE.search(each.name) for each in entries)


def _labelled_pictures(tables: list[Path], folder: Path, request: Request) -> Samples:
    """Without labels, it is only a folder of pictures, whatever tables have been put in it."""
    from glassnet.data.readers import images

    return _part_files(tables, request) if request.needs_labels else images.parts(folder)["train"](request)


def _by_role(paths: list[Path], part: Callable[[list[Path], Request], Samples]) -> Parts:
    groups = {role: chosen for role in ROLES if (chosen := [path for path in paths if role_of(path.name) == role])}
    if "train" not in groups:
        return {}
    train = groups["train"][0]
    if len(groups) == 1 < len(paths) and train.is_dir() and not any(each.is_dir() for each in visible(train)):
        return {}  # A class may be called "train", among cars and boats.
    return {role: partial(part, chosen) for role, chosen in groups.items()}


def _part_folder(paths: list[Path], request: Request) -> Samples:
    if len(paths) > 1:
        raise InputError(f"Cannot choose among {listed(paths)}. Name one, with another as --test.")
    return parts(paths[0])["train"](request)


def _parts_among(files: list[Path], folder: Path, may_guess: bool) -> Parts:
    if files and all(path.suffix.lower() == ".npy" for path in files):
        from glassnet.data.readers import arrays

        return arrays.named_parts({path.stem: partial(arrays.read_npy, path) for path in files}, folder)
    if found := _by_role(files, _part_files):
        return found
    tables = [path for path in files if path.suffix.lower() != ".txt"] or files
    if may_guess and len(tables) > 1:
        return {"train": partial(_part_files, tables)}
    return file_parts(tables[0]) if may_guess and tables else {}


def _part_files(paths: list[Path], request: Request) -> Samples:
    if len(paths) == 1:
        return file_parts(paths[0])["train"](request)
    if all(path.suffix == ".parquet" for path in paths) and len({re.sub(r"\d", "", path.name) for path in paths}) == 1:
        from glassnet.data.readers import parquet

        return parquet.read(paths, request)
    raise InputError(f"{paths[0].parent} holds several data files: {listed(path.name for path in paths)}. Name one.")

"""The data sets that are known by name. MNIST is shipped, the toy sets are generated, and the rest are fetched once."""

import os
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from glassnet import files
from glassnet.data import toys
from glassnet.errors import InputError

MNIST = Path(__file__).parent / "mnist"
_IDX_NAMES = tuple(f"{split}-{kind}-ubyte.gz" for split in ("train", "t10k") for kind in ("images-idx3", "labels-idx1"))


@dataclass(frozen=True)
class Entry:
    folder: str
    mirrors: tuple[str, ...]
    checksums: dict[str, str]  # Each file's SHA-256.
    classes: tuple[str, ...] = ()
    members: str = ""  # If the download is an archive, how the names of the files to take from it begin.
    file: str = ""  # If the data is one file, and not IDX files, its name. Its mirrors are then whole addresses.


def _four(*checksums: str) -> dict[str, str]:
    return dict(zip(_IDX_NAMES, checksums, strict=True))


ENTRIES = {
    "fashion-mnist": Entry(  # By Xiao, Rasul and Vollgraf (Zalando), under the MIT licence.
        "fashion-mnist",
        (
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        ),
        _four(
            "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
            "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
            "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
            "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
        ),
        ("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ),
    "kmnist": Entry(  # By CODH, adapted from NIJL's Kuzushiji Dataset, under CC BY-SA 4.0.
        "kmnist",
        ("https://codh.rois.ac.jp/kmnist/dataset/kmnist/", "http://codh.rois.ac.jp/kmnist/dataset/kmnist/"),
        _four(
            "51467d22d8cc72929e2a028a0428f2086b092bb31cfb79c69cc0a90ce135fde4",
            "e38f9ebcd0f3ebcdec7fc8eabdcdaef93bb0df8ea12bee65224341c8183d8e17",
            "edd7a857845ad6bb1d0ba43fe7e794d164fe2dce499a1694695a792adfac43c5",
            "20bb9a0ef54c7db3efc55a92eef5582c109615df22683c380526788f98e42a1c",
        ),
        ("o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"),
    ),
    "cifar-10": Entry(  # By Alex Krizhevsky. The binary version, as the other holds pickles, which can run code.
        "cifar-10",
        ("https://www.cs.toronto.edu/~kriz/",),
        {"cifar-10-binary.tar.gz": "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"},
        members="cifar-10-batches-bin/",
    ),
    "shakespeare": Entry(  # Tiny Shakespeare, from Andrej Karpathy's char-rnn.
        "text",
        ("https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt",),
        {"shakespeare.txt": "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed"},
        file="shakespeare.txt",
    ),
} | {
    f"emnist-{split}": Entry(  # By Cohen, Afshar, Tapson and van Schaik.
        "emnist",
        ("https://biometrics.nist.gov/cs_links/EMNIST/",),
        {"gzip.zip": "fb9bb67e33772a9cc0b895e4ecf36d2cf35be8b709693c3564cea2a019fcda8e"},
        members=f"gzip/emnist-{split}-",
    )
    for split in ("balanced", "letters", "digits", "byclass", "bymerge", "mnist")
}
ENTRIES["emnist"] = ENTRIES["emnist-balanced"]
NAMES = ("mnist", *ENTRIES, *toys.NAMES)


def fetch(name: str) -> Path:
    """The folder of this data set's files."""
    if name == "mnist":
        return MNIST
    entry, home = ENTRIES[name], os.environ.get("GLASSNET_DATA_DIR") or platformdirs.user_data_dir("glassnet", False)
    folder = Path(home, entry.folder)
    unpacked = folder / Path(entry.members).name.strip("-")
    if entry.members and unpacked.is_dir():
        return unpacked
    own = os.environ.get("GLASSNET_MIRROR", "").split()
    mirrors = tuple(f"{mirror.rstrip('/')}/{entry.folder}/" for mirror in own) or entry.mirrors
    for file in entry.checksums:
        _download(file, entry, mirrors, folder)
    if entry.members:
        _unpack(folder / next(iter(entry.checksums)), entry.members, unpacked)
    return unpacked


def _download(file: str, entry: Entry, mirrors: tuple[str, ...], folder: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    faults = []
    for mirror in mirrors:
        try:
            downloader = pooch.HTTPDownloader(progressbar=True, timeout=15)
            address = mirror + file if mirror.endswith("/") else mirror
            pooch.retrieve(address, f"sha256:{entry.checksums[file]}", file, folder, downloader=downloader)
            return
        except ValueError:
            faults.append(f"{mirror} sent something else, such as an error page or part of the file")
        except OSError as error:
            if error.filename:  # The fault is this machine's disk, and not the mirror's.
                raise
            status = getattr(getattr(error, "response", None), "status_code", None)
            faults.append(f"{mirror} {f'answered {status}' if status else 'did not answer, or broke off'}")
    raise InputError(
        f"Cannot fetch {file}: {'; '.join(faults)}. Put {', '.join(entry.checksums)} from {entry.mirrors[0]} "
        f"into {folder}, or give the path of a folder with the data."
    )


def _members(archive: Path, prefix: str) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file in the archive whose name begins so."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            yield from ((name, zipped.read(name)) for name in zipped.namelist() if name.startswith(prefix))
        return
    with tarfile.open(archive) as tarred:
        for member in tarred:
            if member.name.startswith(prefix) and (file := tarred.extractfile(member)):
                yield member.name, file.read()


def _unpack(archive: Path, members: str, folder: Path) -> None:
    draft = folder.with_name(f".{folder.name}.{os.getpid()}")
    draft.mkdir(exist_ok=True)
    for name, content in _members(archive, members):
        files.replace(draft / Path(name).name, content)
    try:
        draft.rename(folder)
    except OSError:  # Another process has unpacked it meanwhile.
        shutil.rmtree(draft)

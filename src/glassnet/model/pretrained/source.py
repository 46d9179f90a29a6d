"""A pretrained model's files, in a local folder or on Hugging Face. Nothing in them is ever run."""

import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from glassnet.compute import Array
from glassnet.errors import InputError

CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"
_SAVE_AGAIN = "Load it with transformers, and save it and its tokenizer or processor with save_pretrained(FOLDER)."


def is_hub_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name))


def read_weights(path: Path) -> dict[str, Array]:
    try:
        return safetensors.numpy.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is cut short or damaged, or is a Git LFS pointer. Fetch it again.") from error
    except (TypeError, AttributeError) as error:
        raise InputError(f"{path} holds a type that NumPy lacks, such as bfloat16. Save it as float32.") from error


class DownloadError(InputError):
    """Hugging Face could not be reached."""


class Source:
    """Each file is fetched when it is first needed, so a model that cannot be imported costs no long download."""

    def __init__(self, name: str | PathLike) -> None:
        self.name, self._folder = str(name), Path(name).expanduser()
        if not (self._folder.is_dir() or is_hub_name(self.name)):
            raise InputError(f"{name} is neither a folder nor a name on Hugging Face, such as distilbert/distilgpt2.")

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.settings(CONFIG)

    def settings(self, file: str) -> dict[str, Any]:
        text = self.text(file)
        try:
            return dict(json.loads(text))
        except (ValueError, TypeError) as error:
            raise InputError(f"The {file} of {self.name} is damaged. Fetch it again.") from error

    def check_supported(self, settings: Mapping[str, Any], supported: Mapping[str, tuple[Any, ...]]) -> None:
        """`supported` has the values that glassnet's layers compute. The first holds if a setting is left out."""
        for key, allowed in supported.items():
            if settings.get(key, allowed[0]) not in allowed:
                raise InputError(
                    f"{self.name} is a variant with {key}={settings[key]!r}, which glassnet does not import. "
                    f"Choose a model with {key}={allowed[0]!r}."
                )

    def text(self, file: str) -> str:
        return self._path(file).read_text("utf-8-sig", "replace")

    def weights(self) -> dict[str, Array]:
        return read_weights(self._path(WEIGHTS))

    def _path(self, file: str) -> Path:
        if not self._folder.is_dir():
            return self._download(file)
        if not (self._folder / file).is_file():
            raise self._lacks(file)
        return self._folder / file

    def _download(self, file: str) -> Path:
        """A file that was fetched once is used as it is, so a run can be repeated, and needs no network."""
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        try:
            if isinstance(cached := try_to_load_from_cache(self.name, file), str):
                return Path(cached)
            if file == WEIGHTS:
                self._announce()
            return Path(hf_hub_download(self.name, file))
        except errors.LocalEntryNotFoundError as error:
            raise self._cannot_fetch(
                file, "Hugging Face did not answer, or refused. Check the name and the network"
            ) from error
        except errors.EntryNotFoundError as error:
            raise self._lacks(file) from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise InputError(
                f"{self.name} is neither a folder nor a public model on Hugging Face. Check its spelling, or for a "
                "private model set HF_TOKEN."
            ) from error
        except Exception as error:  # A broken connection raises the errors of whichever HTTP library is in use.
            if getattr(error, "filename", None):  # The fault is this machine's disk.
                raise
            raise self._cannot_fetch(file, f"the download failed ({type(error).__name__}). Try again") from error

    def _announce(self) -> None:
        from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url

        size = get_hf_file_metadata(hf_hub_url(self.name, WEIGHTS)).size or 0
        licence = None
        with suppress(InputError):  # A model need not have a card.
            licence = re.search(r"^license: *([\w. -]+)", self.text(CARD), re.MULTILINE)
        logging.getLogger("glassnet").warning(
            f"Downloading {self.name} from Hugging Face ({size / 1e6:,.0f} MB, licence "
            f"{licence[1] if licence else 'not stated'}). It is kept in {constants.HF_HUB_CACHE} for later runs."
        )

    def _cannot_fetch(self, file: str, problem: str) -> InputError:
        return DownloadError(
            f"Cannot fetch {file} of {self.name}: {problem}, or download the model's files from "
            f"https://huggingface.co/{self.name} on another machine, and give their folder."
        )

    def _lacks(self, file: str) -> InputError:
        reason = " Other formats are pickles, which can run code, and are never loaded." if file == WEIGHTS else ""
        return InputError(f"{self.name} has no {file}.{reason} {_SAVE_AGAIN}")

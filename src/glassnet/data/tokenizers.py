"""Tokenizers: from a text to its tokens' numbers, and back."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from glassnet.compute import Array, Rows, Shape
from glassnet.data.encoder import Encoder
from glassnet.data.text import as_string, code_points
from glassnet.display import counted, listed
from glassnet.errors import InputError
from glassnet.tasks.classification import distinct

UNKNOWN = "\ufffd"  # How the token for an unseen character is written.


class Tokenizer(Encoder):
    """The encoder of a language model."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of tokens in the vocabulary."""

    @property
    def known_size(self) -> int:
        """How many of those stand for a known piece of text. They come first."""
        return self.size

    @property
    @abstractmethod
    def start(self) -> int:
        """The token that is taken to stand before a text, so that its first token can be predicted too."""

    @abstractmethod
    def encode(self, text: str) -> Array: ...

    @abstractmethod
    def pieces(self, tokens: Iterable[int]) -> Iterator[str]:
        """The text that each token adds, as soon as the token arrives."""

    def decode(self, tokens: Iterable[int]) -> str:
        return "".join(self.pieces(tokens))

    def spelling(self, text: str) -> list[str]:
        """The text, cut into its tokens."""
        return list(self.pieces(self.encode(text)))

    def unknown_in(self, text: str) -> list[str]:
        """The characters that it has no token for."""
        return []

    def unseen(self, inputs: Any) -> list[str]:
        unknown = self.unknown_in(as_string(inputs))
        if not unknown:
            return []
        found = counted(len(unknown), "character")
        return [f"The test text has {found} that the training text lacks: {listed(map(repr, unknown))}."]

    def rows(self, inputs: Any) -> Rows:
        """From rows of tokens."""
        return Rows(np.asarray(inputs))

    def summary(self, sample_shape: Shape) -> str:
        return f"It is written with {self}."

    def for_training_on(self, earlier: Encoder) -> Encoder:
        return earlier if isinstance(earlier, Tokenizer) else self


@dataclass(frozen=True)
class Characters(Tokenizer):
    """A token for each of the `characters`, which are sorted, and a last one for any other."""

    characters: str

    name = "characters"

    @classmethod
    def fitted(cls, inputs: Any) -> Self:
        characters = as_string(distinct(inputs.ravel()))
        if len(characters) < 2:
            raise InputError(f"The training text is only the character {characters!r}, so there is nothing to learn.")
        return cls(characters)

    def __str__(self) -> str:
        return counted(len(self.characters), "character")

    @property
    def size(self) -> int:
        return len(self.characters) + 1

    @property
    def known_size(self) -> int:
        return len(self.characters)

    @property
    def start(self) -> int:
        """A line's end or, in a text without any, the character that sorts first, which is often a space."""
        return max(0, self.characters.find("\n"))

    def encode(self, text: str) -> Array:
        known = code_points(self.characters)
        numbers = np.full(known.max() + 2, len(known), np.int32)
        numbers[known] = np.arange(len(known))
        return numbers.take(code_points(text), mode="clip")

    def pieces(self, tokens: Iterable[int]) -> Iterator[str]:
        return map((self.characters + UNKNOWN).__getitem__, tokens)

    def spelling(self, text: str) -> list[str]:
        return list(text)

    def unknown_in(self, text: str) -> list[str]:
        return sorted(set(text).difference(self.characters))


@dataclass(frozen=True, repr=False)
class Subwords(Tokenizer):
    """A pretrained model's tokenizer, such as GPT-2's byte-pair encoding. `definition` is its tokenizer.json."""

    definition: str
    start_token: int

    name = "subwords"

    @classmethod
    def fitted(cls, inputs: Any) -> Self:
        raise InputError("A subword tokenizer is not learnt here. It comes with a model, from `glassnet import`.")

    def __repr__(self) -> str:
        return counted(self.size, "subword token")

    @cached_property
    def _tokenizer(self) -> Any:
        import tokenizers

        try:
            tokenizer = tokenizers.Tokenizer.from_str(self.definition)
        except Exception as error:  # The library raises no narrower kind.
            raise InputError(f"The tokenizer is damaged: {error}.") from error
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    @cached_property
    def size(self) -> int:
        return self._tokenizer.get_vocab_size()

    @property
    def start(self) -> int:
        return self.start_token if 0 <= self.start_token < self.size else 0

    def encode(self, text: str) -> Array:
        return np.array(self._tokenizer.encode(text, add_special_tokens=False).ids, np.int32)

    def pieces(self, tokens: Iterable[int]) -> Iterator[str]:
        """A token may be only some of a character's bytes. The character then comes with the last of them."""
        from tokenizers.decoders import DecodeStream

        stream = DecodeStream(skip_special_tokens=False)
        return (stream.step(self._tokenizer, int(token)) or "" for token in tokens)

    def unknown_in(self, text: str) -> list[str]:
        """Halves of characters, which is how Python holds the bytes of a command line that are not UTF-8."""
        return sorted(each for each in set(text) if "\ud800" <= each <= "\udfff")

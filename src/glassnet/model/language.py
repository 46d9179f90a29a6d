"""A model of text, which scores a text window by window and writes more of it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NoReturn

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glassnet.checks import check_count, check_number
from glassnet.compute import Array, Rows
from glassnet.data.split import Split
from glassnet.data.text import as_string
from glassnet.data.tokenizers import Tokenizer
from glassnet.display import counted, listed
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.nn.embedding import Positions
from glassnet.nn.functions import softmax
from glassnet.nn.generation import Decoder
from glassnet.nn.network import Network
from glassnet.seeds import stream
from glassnet.tasks.text import NextToken

PADDING = -1  # The target of a position that lies past the end of the text.
SAMPLE_LENGTH = 200  # Characters.


class LanguageModel(Model):
    """Its network takes a window of `context` tokens, and at each position gives the logits of the next token."""

    task: NextToken
    encoder: Tokenizer

    def _check_widths(self) -> None:
        network, size = self.network, self.encoder.size
        if network.takes != "tokens" or network.logits_shape != (*network.input_shape, size):
            raise InputError(
                f"For this text, the layers must take tokens and give {size:,} logits at each position. "
                "Begin them with Embedding(width=128) and end them with Unembedding(), or give --recipe gpt."
            )
        if network.token_count < size:
            raise InputError(f"The embedding has {network.token_count:,} tokens, but the vocabulary has {size:,}.")

    @property
    def context(self) -> int:
        return self.network.input_size

    def with_context(self, context: int) -> "LanguageModel":
        """A copy that sees at most so many tokens, and so is quicker to train."""
        network, context = self.network, min(context, self.context)
        values = {**network.parameters, **network.statistics}
        for bound in network.bound_layers:
            if isinstance(bound.layer, Positions):
                values[bound.parameters["P"]] = values[bound.parameters["P"]][:context]
        shorter = Network(network.layers, context, network.loss_function, dtype=network.dtype, values=values)
        return replace(self, network=shorter)

    # Scoring.

    def examples(self, split: Split, for_training: bool = False) -> tuple[Rows, Array]:
        """Windows of tokens, with the same windows one token later as their targets.

        For training there is one at every offset, and all are views of one array. For scoring they lie end to end.
        """
        tokens = self.encoder.encode(as_string(self.task.as_labels(split.labels)))
        if not for_training:
            return self._windows_end_to_end(tokens)
        if len(tokens) <= self.context:
            raise InputError(
                f"The text is too short: it has {counted(len(tokens), self.task.unit)} to train on, and a context of "
                f"{self.context:,} needs more than that. Give a longer text, or a shorter context with --set context=N."
            )
        return Rows(sliding_window_view(tokens[:-1], self.context)), sliding_window_view(tokens[1:], self.context)

    def _windows_end_to_end(self, tokens: Array) -> tuple[Rows, Array]:
        if not len(tokens):
            raise InputError("The text is empty.")
        targets = np.pad(tokens, (0, -len(tokens) % self.context), constant_values=PADDING)
        inputs = np.insert(np.maximum(targets[:-1], 0), 0, self.encoder.start)
        return Rows(inputs.reshape(-1, self.context)), targets.reshape(-1, self.context)

    def _at_each_token(self, rows: Rows, true: Array) -> list[Array]:
        """The loss, and the likeliest token."""
        return [found[true != PADDING] for found in self._ask(self.task.metrics_query, rows, np.maximum(true, 0))]

    def score(self, rows: Rows, true: Array) -> Any:
        losses, predicted = self._at_each_token(rows, true)
        return self.task.metrics(true[true != PADDING], predicted, float(losses.mean(dtype=np.float64)))

    def surprisal(self, text: str) -> Array:
        """−log of the probability that the model gives to each token of the text, in nats."""
        return self._at_each_token(*self._windows_end_to_end(self.encoder.encode(text)))[0]

    def _check_outputs(self, inputs: Any) -> None:
        raise InputError("The network gives a NaN or an infinity for this text. Check its layers and weights.")

    # Predicting and generating.

    def probabilities(self, inputs: str) -> Array:
        """Of each token of the vocabulary, as the one that follows this text: (1, tokens)."""
        return softmax(Decoder(self.network).feed(self._prompt_tokens(inputs))[None])

    def predict(self, inputs: Any) -> NoReturn:
        raise InputError("A model of text has no labels to predict. It continues a prompt, with `glassnet generate`.")

    predict_with_confidence = predict

    def generate(
        self, prompt: str = "", length: int = 500, temperature: float = 0.8, top_k: int = 0, seed: int | None = None
    ) -> str:
        """The prompt, and `length` more tokens.

        Each is drawn from the softmax of the logits divided by `temperature`, among the `top_k` likeliest or else
        among all. At temperature 0 it is the likeliest. Without a `seed`, each call gives another text.
        """
        return prompt + "".join(self.stream(prompt, length, temperature, top_k, seed))

    def stream(
        self, prompt: str = "", length: int = 500, temperature: float = 0.8, top_k: int = 0, seed: int | None = None
    ) -> Iterator[str]:
        """What `generate` adds to the prompt, a token at a time."""
        check_count("length", length, least=0)
        check_number("temperature", temperature)
        check_count("top_k", top_k, least=0)
        check_count("seed", seed or 0, least=0)
        rng = np.random.default_rng() if seed is None else stream(seed, "generation")
        tokens = self._continuation(self._prompt_tokens(prompt), temperature, top_k, rng)
        return self.encoder.pieces(islice(tokens, length))

    def _continuation(self, new: list[int], temperature: float, top_k: int, rng: np.random.Generator) -> Iterator[int]:
        decoder, known = Decoder(self.network), self.encoder.known_size
        while True:
            new = [sample(decoder.feed(new)[:known], temperature, top_k, rng)]
            yield new[0]

    def _prompt_tokens(self, prompt: str) -> list[int]:
        if not isinstance(prompt, str):
            raise InputError(f"The prompt must be text, not {type(prompt).__name__}.")
        if unknown := self.encoder.unknown_in(prompt):
            names = listed(f"{each!r} (U+{ord(each):04X})" for each in unknown)
            raise InputError(f"The model never saw {names} in training. Write the prompt without that.")
        return self.encoder.encode(prompt).tolist() or [self.encoder.start]

    def text_sample(self) -> str:
        """The seed is always the same, so that two samples differ only by what was learnt between them."""
        text = ""
        for piece in self.stream(length=SAMPLE_LENGTH, seed=0):
            if len(text := text + piece) >= SAMPLE_LENGTH:
                break
        return text


def sample(logits: Array, temperature: float, top_k: int, rng: np.random.Generator) -> int:
    """A token's number, drawn with a probability in proportion to exp(logit / temperature)."""
    best = int(logits.argmax())
    if temperature < 1e-6:
        return best
    if 0 < top_k < len(logits):
        likeliest = np.sort(logits.argpartition(-top_k)[-top_k:])
        return int(likeliest[sample(logits[likeliest], temperature, 0, rng)])
    totals = np.exp((logits - logits[best]) / temperature).cumsum(dtype=np.float64)
    return int(totals.searchsorted(rng.random() * totals[-1], "right"))

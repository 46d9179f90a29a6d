"""The text that a page gives to a language model, and its tokens' names."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.display import listed
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.report.context import PASSAGE
from glassnet.report.needs import language_model
from glassnet.report.typesetting import visible

MOST_CHARACTERS, MOST_TOKENS = 5000, 128
FIRST_TOKENS = 17  # Of the prompt that the page begins with.


class Prompt(NamedTuple):
    tokens: Array
    names: list[str]
    notices: list[str]  # Of whatever the model does not get as it was typed.


def first(context: RunContext) -> str:
    """The start of a line of the test text, or else of some English."""
    encoder, text = language_model(context.model).encoder, PASSAGE
    if context.has_test:
        text = str(context.test[:2000])
        text = next((line for line in text.splitlines()[1:] if len(line) > FIRST_TOKENS), text)
    return "".join(encoder.spelling(_known(context, text))[:FIRST_TOKENS])


def _known(context: RunContext, text: str) -> str:
    unknown = language_model(context.model).encoder.unknown_in(text)
    return text.translate(dict.fromkeys(map(ord, unknown)))


def chosen_prompt(context: RunContext, query: Query) -> Prompt:
    model, given, notices = language_model(context.model), query.part("sample"), []
    text = given.text("prompt", MOST_CHARACTERS) if "prompt" in given else first(context)
    if unknown := model.encoder.unknown_in(text):
        notices.append(f"The model never saw {listed(map(repr, unknown))} in training, so it reads on without that.")
    tokens, most = model.encoder.encode(_known(context, text)), min(model.context, MOST_TOKENS)
    if len(tokens) > most:
        limit = "the model's context" if most == model.context else "the lab's limit"
        notices.append(f"Only the last {most} of the {len(tokens):,} tokens are read, which is {limit}.")
    if not len(tokens):
        tokens = np.array([model.encoder.start])
        notices.append("With no prompt, the model starts from the token that stands before any text.")
    names = token_names(context)
    return Prompt(tokens[-most:], [names[token] for token in tokens[-most:]], notices)


@lru_cache(maxsize=4)
def token_names(context: RunContext) -> list[str]:
    """With spaces and line ends made visible. A token that is only some of a character's bytes gets its number."""
    encoder = language_model(context.model).encoder
    return [visible(encoder.decode([token]), space="␣") or f"#{token}" for token in range(encoder.size)]

"""Text: what a language model expects after a prompt, where its heads look, and what each layer would have said."""

from functools import lru_cache
from typing import Any

import numpy as np

from glassnet.analysis.prompts import Head, PromptReader, Reading
from glassnet.compute import Array
from glassnet.lab import pictures
from glassnet.lab.context import RunContext
from glassnet.lab.prompt import chosen_prompt, token_names
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession
from glassnet.lab.view import View
from glassnet.report.needs import language_model

LIKELIEST, IN_THE_LENS = 10, 3
MOST_HEADS = 10_000


@lru_cache(maxsize=4)
def _reader(context: RunContext) -> PromptReader:
    return PromptReader(language_model(context.model))


@lru_cache(maxsize=2)
def _reading(context: RunContext, tokens: tuple[int, ...], off: frozenset[Head]) -> Reading:
    return _reader(context).read(np.array(tokens), off)


def read(session: LabSession, query: Query) -> dict[str, Any]:
    """For the token at `position`. Heads are numbered from 0 through all the layers, and those in `off` give 0."""
    context = session.context(query)
    prompt, reader, names = chosen_prompt(context, query), _reader(context), token_names(context)
    tokens, encoder = tuple(prompt.tokens.tolist()), language_model(context.model).encoder
    position = min(query.whole("position", 0, 10**6, 10**6), len(tokens) - 1)
    intact = _reading(context, tokens, frozenset())
    heads = [(layer, head) for layer, weights in enumerate(intact.attention) for head in range(len(weights))]
    off = frozenset(heads[each] for each in query.wholes("off", 0, len(heads) - 1, MOST_HEADS))
    reading = _reading(context, tokens, off)
    lens = reader.lens(reading, position)
    likeliest = pictures.highest(lens[-1], LIKELIEST)
    return {
        "tokens": prompt.names,
        "notices": prompt.notices,
        "position": position,
        "before": encoder.decode(tokens[: position + 1]),
        "next": pictures.bars_at(lens[-1], names, likeliest),
        "pieces": [encoder.decode([token]) for token in likeliest],
        "intact": reader.lens(intact, position)[-1, likeliest] if off else None,
        "lens": [
            {"stage": stage, "answer": row[likeliest[0]]}
            | pictures.bars_at(row, names, pictures.highest(row, IN_THE_LENS))
            for stage, row in zip(reader.stages, lens, strict=True)
        ],
        "heads": heads,
        "attention": pictures.tiles(_masked(np.concatenate(reading.attention)), 1) if heads else None,
    }


def _masked(weights: Array) -> Array:
    """What a causal mask hides is left clear."""
    return np.where((weights > 0) | np.tri(weights.shape[-1], dtype=bool), weights, np.nan)


VIEW: View = View("text", lambda context: context.model.task.has_context, {"strokes": [read]}, order=10)

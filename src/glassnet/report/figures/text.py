"""What a language model writes, how it compares with counting, and what surprises it."""

import math

import numpy as np

from glassnet.analysis.language import counting_losses
from glassnet.data.text import Text
from glassnet.model.model import Model
from glassnet.report.heat import tints
from glassnet.report.mosaic import draw_scale
from glassnet.report.needs import language_model, spaced
from glassnet.report.sheet import MARGIN, WIDTH, Sheet
from glassnet.report.style import MUTED, ORANGE, styled
from glassnet.report.typesetting import LINE_END, cells, wrapped, write_fixed

MOST_SAMPLES, MOST_CHARACTERS = 6, 600
MOST_SURPRISE = 8  # Nats, at which the colour is full.


@styled
def text_samples(model: Model) -> Sheet:
    """What it wrote at some steps of training. Without a history, it writes one sample now."""
    model = language_model(model)
    left, size, leading = 100, 9.5, 14
    losses = dict(zip(*model.history["test_loss"], strict=True))
    samples = spaced(sorted(model.history.samples.items()), MOST_SAMPLES) or [(None, model.text_sample())]
    blocks = [(step, wrapped(text, WIDTH - left - MARGIN, size)) for step, text in samples]
    heights = [leading * (max(2, len(lines)) + 1) for _, lines in blocks]
    sheet, y = Sheet(sum(heights)), 12.0
    for (step, lines), height in zip(blocks, heights, strict=True):
        sheet.heading(MARGIN, y, "As it is" if step is None else f"Step {step:,}")
        if step in losses:
            sheet.note(MARGIN, y + leading, f"test loss {losses[step]:.2f}", 8.5)
        for number, line in enumerate(lines):
            write_fixed(sheet, left, y + leading * number, line, size)
        y += height
    sheet.caption = (
        f"The model wrote this with no prompt, one {model.task.unit} at a time. {LINE_END} is the end of a line."
    )
    if len(samples) > 1:
        sheet.caption += (
            " Each sample was drawn with the same random numbers, so only learning sets them apart. Look for what "
            "comes first: common letters, then words, then longer habits."
        )
    return sheet


@styled
def baselines(model: Model, train: Text, test: Text, loss: float | None = None) -> Sheet:
    """Its test loss beside those of counting the tokens of `train`. Give the `loss`, if it is known, to save time."""
    model = language_model(model)
    encode, unit = model.encoder.encode, model.task.unit
    counting = counting_losses(encode(str(train)), encode(str(test)), model.encoder.size)
    losses = [*counting, model.evaluate(test).loss if loss is None else loss]
    names = ["Guessing evenly", f"Counting each {unit}", f"Counting pairs of {unit}s", "This network"]
    sheet, left = Sheet(126), 170
    sheet.heading(left, 12, f"Test loss, in nats for each {unit}")
    for row, (name, value) in enumerate(zip(names, losses, strict=True)):
        y, length = 38 + 24 * row, 520 * value / max(losses)
        sheet.write(left - 8, y, name, ha="right")
        sheet.boxes(left, y - 7, length, 14, ORANGE if name == names[-1] else MUTED)
        sheet.write(left + length + 6, y, f"{value:.3f}")
    network, pairs = (math.exp(min(each, 50)) for each in (losses[3], losses[2]))
    sheet.caption = (
        f"Lower is better. Counting pairs predicts each {unit} from the one before it alone, by how often that pair "
        "came in the training text. A network that beats it has learnt to use more of the context. This one is as "
        f"unsure as if it chose among {network:,.1f} equally likely {unit}s, which is its perplexity. That of counting "
        f"pairs is {pairs:,.1f}."
    )
    return sheet


@styled
def surprisal(model: Model, text: str) -> Sheet:
    """The start of a text, with each token coloured by how little the model expected it."""
    model, text = language_model(model), text[:MOST_CHARACTERS]
    size, leading = 11, 21
    nats = model.surprisal(text)
    placed = list(cells(model.encoder.spelling(text), WIDTH - 2 * MARGIN, size))
    bottom = leading * (placed[-1].line + 1)
    sheet, shown = Sheet(bottom + 30), 0.0
    for cell, value in zip(placed, nats.tolist(), strict=True):
        shown += value  # A character that takes several tokens shows the surprise of them all.
        if not cell.width:
            continue
        x, y = MARGIN + cell.x, leading * (cell.line + 0.5)
        sheet.boxes(x, y - 8.5, cell.width, 17, ORANGE, alpha=0.85 * min(1, shown / MOST_SURPRISE))
        write_fixed(sheet, x + cell.width / 2, y, cell.text, size, ha="center")
        shown = 0.0
    draw_scale(
        sheet, WIDTH - 2 * MARGIN, bottom + 16, tints(np.linspace(0, 1, 33)), "expected: 0", f"{MOST_SURPRISE} nats"
    )
    sheet.caption = (
        f"The darker a {model.task.unit}, the more it surprised the model: the colour is −log of the probability that "
        f"it was given. The mean of these is the loss, here {nats.mean():.2f}. Look for surprise where a word begins, "
        "and for little once the word is clear."
    )
    if len(nats) > model.context:
        sheet.caption += f" The model begins afresh every {model.context:,} {model.task.unit}s, which is its context."
    return sheet

"""Training on a folder of photographs against a PyTorch script, and predicting against ONNX Runtime.

    python benchmarks/photos.py FOLDER [train|predict|memory] [BACKBONE...]

FOLDER has train/ and test/, each with a folder of photos for each class. Needs Linux or macOS.
"""

import os
import re
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import commands
import harness

BACKBONES = "facebook/dinov2-small", "microsoft/resnet-18", "microsoft/resnet-50"
PEER_SCRIPT = [sys.executable, str(Path(__file__).resolve().with_name("peer_photos.py"))]
ROUNDS = int(os.environ.get("ROUNDS", "3"))
PREDICTED, LARGE_PHOTOS = 96, int(os.environ.get("PHOTOS", "5000"))


def train(folder, backbone):
    """Each whole command, from start to exit. PyTorch tries each precision, and the quicker counts."""
    ours = [*commands.GLASSNET, "train", folder, "--backbone", backbone]
    contenders = {"glassnet": [*ours, "--no-report"], "glassnet with its report": ours}
    contenders |= {f"torch {each}": [*PEER_SCRIPT, folder, backbone, each] for each in harness.precisions()}
    notes = {}

    def measure(name):
        seconds, peak, printed = commands.run(contenders[name])
        notes[name] = f"{re.search(r'[0-9.]+%', printed)[0]}, {peak:,.0f} MB"
        return seconds

    times = harness.medians(measure, contenders, ROUNDS)
    note = "; ".join(f"{name} {seconds:.1f} s, {notes[name]}" for name, seconds in times.items())
    del times["glassnet with its report"]
    return harness.Row(f"Train on {backbone}", "s", times, note)


@cache
def _predictor(name, folder, backbone):
    import glassnet as gn

    model = gn.interop.from_pretrained(backbone)
    photos = model.stored(Path(folder, "train"))[:PREDICTED].reshape(-1, *model.sample_shape)
    if name == "glassnet":
        return lambda: model.probabilities(photos) if len(model.classes) else model.predict(photos)
    import onnxruntime

    with tempfile.TemporaryDirectory() as scratch:
        gn.interop.export(model, path := Path(scratch, "model.onnx"))
        session = onnxruntime.InferenceSession(path)
    batches = np.split(photos.astype(np.float32), len(photos) // int(name.split()[-1]))
    return lambda: np.vstack([session.run(None, {"inputs": batch})[0] for batch in batches])


def _answers(*arguments):
    return _predictor(*arguments)()


def _milliseconds(*arguments):
    return 1000 * harness.seconds_each(_predictor(*arguments)) / PREDICTED


def predict(folder, backbone):
    """Photos that are already decoded, in float32."""
    names = "glassnet", "ONNX Runtime, batches of 1", "ONNX Runtime, batches of 8"
    with harness.seats(names) as call:
        ours, *theirs = (call(name, _answers, name, folder, backbone) for name in names)
        np.testing.assert_allclose(theirs, [ours] * len(theirs), atol=1e-3)
        times = harness.medians(lambda name: call(name, _milliseconds, name, folder, backbone), names, ROUNDS)
    return harness.Row(f"Predict a photo with {backbone}", "ms", times)


def memory(folder, backbone):
    """The whole command on twelve-megapixel JPEGs. They are links to a few, so the backbone has little to do."""
    with tempfile.TemporaryDirectory() as scratch:
        originals = sorted(Path(folder, "train").glob("*/*"))[::5]
        for number, original in enumerate(originals):
            Image.open(original).convert("RGB").resize((4000, 3000)).save(Path(scratch, f".{number}.jpg"), quality=90)
        for number in range(LARGE_PHOTOS):
            (own := Path(scratch, originals[number % len(originals)].parent.name)).mkdir(exist_ok=True)
            (own / f"{number}.jpg").hardlink_to(Path(scratch, f".{number % len(originals)}.jpg"))
        seconds, peak, _ = commands.run([*commands.GLASSNET, "train", scratch, "--backbone", backbone])
    return f"{LARGE_PHOTOS:,} photos on {backbone}: {seconds:.0f} s, and {peak:,.0f} MB at the peak"


def main(folder, job="train", *backbones):
    harness.prepare_environment("torch", "transformers", "onnxruntime")
    for backbone in backbones or BACKBONES:
        print({"train": train, "predict": predict, "memory": memory}[job](str(Path(folder).resolve()), backbone))


if __name__ == "__main__":
    main(*sys.argv[1:])

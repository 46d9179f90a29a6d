"""What is made from a saved MNIST run: its score and its ONNX file."""

import sys
import tempfile
from pathlib import Path

import harness
from commands import GLASSNET, against_script, run

PRELUDE = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\nfrom cases import *\n"
SCORING = """
import onnxruntime
images, labels = load(Case(()), "t10k")
session = onnxruntime.InferenceSession(sys.argv[1])
found = session.run(None, {session.get_inputs()[0].name: images.reshape(-1, 28, 28).astype(np.float32)})
print(max(np.mean(each.argmax(axis=1) == labels) for each in found if np.ndim(each) == 2))
"""
EXPORTING = """
import torch
from contenders.with_torch import network
case = CNN if sys.argv[1] == "cnn" else Case((100,))
sample = torch.zeros(1, 1, 28, 28) if case.convs else torch.zeros(1, 784)
torch.onnx.export(network(case, starting_weights(case)).eval(), sample, "model.onnx", dynamo=False)
"""


def script(code, *arguments):
    return [sys.executable, "-c", PRELUDE + code, *arguments]


def rows(wanted):
    for recipe in ("relu-100", "cnn"):
        with tempfile.TemporaryDirectory() as scratch:
            saved, exported = Path(scratch, "run"), Path(scratch, "model.onnx")
            jobs = {
                "evaluate": ([], {"onnxruntime": script(SCORING, exported)}),
                "export": (["model.onnx"], {"torch": script(EXPORTING, recipe)}),
            }
            titles = {job: title for job in jobs if wanted(title := f"`{job}`: MNIST, {recipe}")}
            if titles:
                run([*GLASSNET, "train", "--recipe", recipe, "--out", saved, "--no-report"])
                run([*GLASSNET, "export", saved, exported])
            for job, title in titles.items():
                flags, peers = jobs[job]
                rounds = 9 if job == "evaluate" else 3  # A quarter of a second is easily disturbed.
                yield harness.Row(title, "s", *against_script([job, saved, *flags], peers, rounds))

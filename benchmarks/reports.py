"""`glassnet report` on runs of several sizes. It has no peer, so it stands beside a plain matplotlib script."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from outputs import script
from PIL import Image
from tables import table

import harness
from cases import Case, load
from commands import GLASSNET, against_script, run

CURVE = """
from matplotlib.figure import Figure
Figure().add_subplot().plot(np.cos(np.arange(4000)))[0].figure.savefig("curves.svg")
"""
IMAGES = """
images = np.load(sys.argv[1])["images"] if sys.argv[1:] else load(Case(()), "t10k")[0].reshape(-1, 28, 28)
for name in ("mistakes", "weights"):
    figure = Figure()
    for axes, image in zip(figure.subplots(10, 10).flat, images):
        axes.imshow(image)
        axes.axis("off")
    figure.savefig(f"{name}.svg")
"""
CHARTS = """
for number in range(6):
    figure = Figure()
    figure.add_subplot().barh([f"x{column}" for column in range(20)], np.arange(20))
    figure.savefig(f"{number}.svg")
"""


def small_table(folder):
    table(150).to_csv(folder / "table.csv", index=False)
    return [folder / "table.csv"], {"a curve and six bar charts in matplotlib": script(CURVE + CHARTS)}


def mnist(recipe, folder):
    return ["--recipe", recipe], {"a curve and 200 images in matplotlib": script(CURVE + IMAGES)}


def large_images(folder):
    images, labels = load(Case((), data="64×64×3", classes=1000))
    np.savez(file := folder / "images.npz", images=images.reshape(-1, 64, 64, 3), labels=labels)
    flags = [file, "--hidden", "200", "--epochs", "1", "--lr", "0.0001"]
    return flags, {"a curve and 200 of them in matplotlib": script(CURVE + IMAGES, file)}


def photos(folder):
    """Smooth pictures, as noise would compress quite unlike photos."""
    rng = np.random.default_rng(0)
    coarse = rng.integers(0, 256, (400, 14, 14, 3), np.uint8)
    images = np.stack([Image.fromarray(each).resize((224, 224)) for each in coarse])
    np.savez(file := folder / "images.npz", images=images, labels=rng.integers(2, size=len(images)))
    flags = [file, "--recipe", "cnn", "--backbone", "none", "--steps", "5", "--lr", "0.001"]
    return flags, {"a curve and 200 of them in matplotlib": script(CURVE + IMAGES, file)}


# For each run, a function that puts any data in a folder, and gives the flags of `train` and the baseline.
RUNS = {
    "a CSV of 150 rows": small_table,
    "MNIST, relu-100": partial(mnist, "relu-100"),
    "MNIST, cnn": partial(mnist, "cnn"),
    "12288-200-1000 on 64×64×3 images": large_images,
    "cnn on 400 images of 224×224×3": photos,
}


def rows(wanted):
    for name, prepare in RUNS.items():
        if wanted(title := f"`report`: {name}"):
            with tempfile.TemporaryDirectory() as scratch:
                saved = Path(scratch, "run")
                flags, baseline = prepare(Path(scratch))
                run([*GLASSNET, "train", *flags, "--out", saved, "--no-report"])
                yield harness.Row(title, "s", *against_script(["report", saved], baseline))

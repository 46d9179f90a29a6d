from pathlib import Path

import click

from glassnet import compute
from glassnet.data.loading import load_dataset
from glassnet.handwriting.training.samples import reader_dataset
from glassnet.training.fitting import fit


@click.command()
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def main(out: Path) -> None:
    """Train the reader that glassnet ships, and save it as the file OUT."""
    out.parent.mkdir(parents=True, exist_ok=True)
    dataset = reader_dataset(load_dataset("mnist"))
    with compute.threads(1):  # The bits of the result depend on the number of threads.
        model = fit(Path(__file__).with_name("recipe.toml"), dataset)
    model.save(out)
    print(f"MNIST test accuracy: {model.evaluate(dataset.test).accuracy:.2%}")


main()

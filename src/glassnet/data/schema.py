"""What a model remembers of its training files, so that later ones are read in the same way."""

from dataclasses import dataclass, field

NUMBER, CATEGORY, DROP, PIXEL, PICTURE, LABEL, ID = "number", "category", "drop", "pixel", "picture", "label", "id"
INPUT_KINDS = (NUMBER, CATEGORY, PIXEL, PICTURE)


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, str] = field(default_factory=dict)  # Each of a table's columns, in the file's order.
    has_header: bool = False
    separator: str = ""
    decimal: str = ""  # The decimal mark, if the file showed one.
    units: dict[str, str] = field(default_factory=dict)  # Of the columns whose cells had one, such as kg or %.
    pixel_shape: tuple[int, ...] = ()  # Of a row of pixels, before any resizing.
    has_planes: bool = False  # Such a row has all its reds, then its greens, then its blues.
    is_on_black: bool = False  # The images have a dark background, as MNIST's do, and handwriting on paper does not.
    white: float = 0.0  # Image files are read with white as this value. With 0, each is scaled to 8 bits by itself.
    forgiving: tuple[str, ...] = ()  # Columns of numbers in which any text counts as an empty cell.
    has_classes: bool = False
    labels_are_text: bool = False  # Then "7" is not a number, nor the same as "07".
    label_names: tuple[str, ...] = ()  # Of labels that came apart from the inputs, in a data frame of their own.

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the label columns, if they have any."""
        return self.label_names or tuple(self.named(LABEL))

    @property
    def label(self) -> str:
        return next(iter(self.labels), "")

    def named(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

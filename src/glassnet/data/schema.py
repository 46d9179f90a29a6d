"""What a model remembers of its training files, so that later ones are read in the same way."""

from dataclasses import dataclass, field

NUMBER, CATEGORY, DROP, PIXEL, PICTURE, LABEL, ID = "number", "category", "drop", "pixel", "picture", "label", "id"
DATE, TEXT = "date", "text"
INPUT_KINDS = (NUMBER, CATEGORY, DATE, TEXT, PIXEL, PICTURE)
READ_VERSION = 3  # Of the rules by which files are read. Saved runs and models keep the version that they had.


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, str] = field(default_factory=dict)  # Each of a table's columns, in the file's order.
    has_header: bool = False
    separator: str = ""
    decimal: str = ""  # The decimal mark, if the file showed one.
    units: dict[str, str] = field(default_factory=dict)  # Of the columns whose cells had one, such as kg or %.
    date_orders: dict[str, str] = field(default_factory=dict)  # Such as "dmy", for the columns that need one.
    missing: tuple[str, ...] = ()  # Values that the user declared to be empty cells.
    gap_markers: dict[str, float] = field(default_factory=dict)  # Such as −9999, for the columns that had one.
    blanks: dict[str, float] = field(default_factory=dict)  # What an empty cell is, in a column of ticks.
    encoding: str = ""  # These three are as the user gave them.
    sheet: str = ""
    header_row: str = ""
    read_version: int = READ_VERSION
    pixel_shape: tuple[int, ...] = ()  # Of a row of pixels, before any resizing.
    has_planes: bool = False  # Such a row has all its reds, then its greens, then its blues.
    is_on_black: bool = False  # The images have a dark background, as MNIST's do, and handwriting on paper does not.
    white: float = 0.0  # Image files are read with white as this value. With 0, each is scaled to 8 bits by itself.
    crop: float = 0.0  # A photo's middle is kept, with this share of its shorter side. With 0, it is stretched instead.
    forgiving: tuple[str, ...] = ()  # Columns of numbers in which any text counts as an empty cell.
    has_classes: bool = False
    is_text: bool = False  # Files are read as running text, and not as tables.
    labels_are_text: bool = False  # Then "7" is not a number, nor the same as "07".
    label_names: tuple[str, ...] = ()  # Of several labels, in the order of the answers, or of a data frame of labels.

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the label columns, if they have any."""
        return self.label_names or tuple(self.named(LABEL))

    @property
    def label(self) -> str:
        return next(iter(self.labels), "")

    def named(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

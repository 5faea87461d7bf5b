"""Which of a table's columns hold the images, the labels and the boxes."""

from typing import NamedTuple


class Columns(NamedTuple):
    """The user's choice, where a table leaves room for doubt."""

    path: str | None = None
    label: str | None = None


AUTOMATIC = Columns()

"""What the readers of text and workbooks give: cells that have no types yet."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    """A FROM clause whose columns are all text, and what the file's format tells about them."""

    relation: str
    names: Sequence[str]
    separator: str | None = None
    """None where the format fixes how numbers are written."""
    unnamed: Sequence[str] = ()
    """The columns to leave out if they hold nothing."""
    text: Sequence[str] = ()
    """The columns that are declared as text. Their cells are values as they stand, even `?`, unless they are empty."""
    numbers: Sequence[str] = ()
    """The columns that are declared as numbers."""
    pointed: Sequence[str] = ()
    """The columns with true numbers, which were written with a point whatever the file's text cells use."""
    exact: Sequence[str] = ()
    """The columns whose declared values differ only in letter case."""
    notices: Sequence[str] = ()
    is_in_place: bool = False
    """Whether DuckDB reads the text as it is, and so fails on an irregular line."""

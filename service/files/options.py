"""Every option for reading a file, declared once. This module imports nothing heavy, so that `--help` is quick."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from miner.errors import InputError
from miner.names import fold
from miner.options import TableOptions, option
from miner.options.base import ValueOptions

FileType = Literal["csv", "parquet", "xlsx", "jsonl", "arff", "zip", "sav", "por", "dta", "sas7bdat", "xpt"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy", "ymd"]

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class FileOptions(ValueOptions):
    """How to read a source. An option that is None is told from the file, which is refused if it is ambiguous."""

    header: bool | None = option("Whether the first row names the columns.", None)
    skip_rows: int | None = option("The number of rows above the header.", None, minimum=0)
    keep_footer: bool = option("Take a row of units, a last row of totals, and notes below the table, as data.", False)
    separator: str | None = option("The character between cells, or tab or space.", None)
    quotes: bool | None = option('Whether " encloses a cell. With --no-quotes it is a character like any other.', None)
    encoding: str = option("The encoding of text without a byte-order mark, such as cp1252.", "utf-8")
    decimal_mark: DecimalMark | None = option("point reads 1,234.5, and comma reads 1.234,5.", None)
    date_order: DateOrder | None = option("The order of day, month and year in dates such as 01/02/03.", None)
    sheet: str | None = option("A workbook's sheet, by name or by number from 1.", None)
    source_table: str | None = option("The table to read from a database URL or another DuckDB file.", None)
    file_type: FileType | None = option("The format, where a name does not tell it.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.separator is not None:
            separator = SEPARATOR_NAMES.get(str(self.separator), str(self.separator))
            if len(separator) != 1 or separator in '"\r\n\0':
                raise InputError(f"--separator must be one character, tab or space, not {self.separator!r}.")
            object.__setattr__(self, "separator", separator)
        try:
            "a".encode(self.encoding)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"--encoding {self.encoding!r} is unknown. Try cp1252, latin-1 or utf-16.") from error


@dataclass(frozen=True, kw_only=True)
class ReadOptions(FileOptions):
    """The user's options, and what the command knows about the columns."""

    wanted: Mapping[str, str] | None = None
    """If the rows are for a run or a table: the family of each column that it has, by the name's `fold`."""
    label: str | None = None
    """The decision column, whose labels keep their spelling."""
    categorical: tuple[str, ...] = ()
    """The columns whose values are names, so that 1.1 is not 1.10."""
    is_mined: bool = False
    """Whether to refuse a column of numbers that a stray word would turn into text."""
    excused: tuple[str, ...] = ()
    """The columns that may turn into text all the same."""
    recalled: tuple[str, ...] = ()
    """The columns that options name only because an earlier file had them."""

    def check_names(self, names: Collection[str]) -> None:
        self.require_named([*names, *self.recalled] if self.recalled else names)

    def family_of(self, name: str) -> str | None:
        return (self.wanted or {}).get(fold(name))

    @classmethod
    def of(cls, options: FileOptions, **hints: Any) -> Self:
        return cls(**{declared.name: getattr(options, declared.name) for declared in fields(FileOptions)}, **hints)

    @classmethod
    def for_mining(cls, options: FileOptions, settings: TableOptions) -> Self:
        return cls.of(
            options,
            label=None if settings.target_bins else settings.target,
            categorical=tuple(settings.categorical),
            is_mined=True,
            excused=(settings.target, *settings.ignore, *settings.categorical),
        )

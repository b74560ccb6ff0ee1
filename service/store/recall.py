"""What a table's values mean, as its loads were told. It holds for later files, and for every run on the table."""

from dataclasses import dataclass, field, replace
from typing import Any

from miner.options.base import ValueOptions
from service.store import tables
from service.store.records import Load
from service.store.transaction import Row, Transaction, remembered


@dataclass(frozen=True)
class Recalled:
    """`categorical` has the numbers that the source declared as categories, and `marked` is as in `Declared`."""

    options: ValueOptions = field(default_factory=ValueOptions)
    categorical: tuple[str, ...] = ()
    marked: tuple[str, ...] = ()

    def stored(self) -> Row:
        """The columns of `_loads`."""
        reading = self.options.chosen() | {"categorical": self.categorical, "marked": self.marked}
        return {"missing": list(reading.pop("missing", ())), "reading": reading}

    def merged(self, later: Recalled) -> Recalled:
        categorical, marked = _joined(self.categorical, later.categorical), _joined(self.marked, later.marked)
        # Later rows may hold only some of the categories.
        orders = {
            name: levels
            for name, levels in later.options.order.items()
            if not {*levels} < {*self.options.order_of(name)}
        }
        return Recalled(with_earlier(replace(later.options, order=orders), self.options), categorical, marked)


@remembered
def recall(tx: Transaction, table: str) -> Recalled:
    for load in Load.select(tx, Load.of_table(table)) if tx.has_store else ():
        reading = dict(load.reading)
        categorical, marked = (tuple(reading.pop(key, ())) for key in ("categorical", "marked"))
        return Recalled(ValueOptions(missing=tuple(load.missing), **reading), categorical, marked)
    return Recalled()


def with_earlier[Options: ValueOptions](options: Options, earlier: ValueOptions) -> Options:
    """The options with those that held before. Where the two disagree, the later prevail."""
    return replace(
        options,
        missing=_joined(options.missing, earlier.missing),
        missing_in={
            name: _joined(options.missing_in_column(name), earlier.missing_in_column(name))
            for name in (*options.missing_in, *earlier.missing_in)
        },
        text=_joined(options.text, [name for name in earlier.text if not options.names("number", name)]),
        number=_joined(options.number, [name for name in earlier.number if not options.names("text", name)]),
        order={name: levels for name, levels in earlier.order.items() if not options.order_of(name)}
        | {**options.order},
    )


def for_job(tx: Transaction, table: str, options: Row) -> Row:
    """A method's options, with what is known of the table that it reads."""
    known, columns = recall(tx, table), tables.columns(tx, table)
    given = ValueOptions.among(options)
    marks = ValueOptions(missing_in=dict.fromkeys(known.marked, "?"))
    # Another program may have dropped a column since.
    earlier = with_earlier(known.options, marks).within(columns)
    found: Row = with_earlier(given, earlier).chosen()
    excepted = (*options.get("cuts", ()), *found.get("number", ()))
    if categorical := [name for name in known.categorical if name in columns and name not in excepted]:
        found["categorical"] = _joined(options.get("categorical", ()), categorical)
    return options | found


def _joined(first: Any, second: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))

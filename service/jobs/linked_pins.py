"""What a job pins of a linked table: its files, and a query that any worker can run on any of their rows."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from miner.errors import InputError
from miner.model.sql import identifier
from service.store.query import nodes_of
from service.store.records import Json
from service.store.transaction import Transaction
lazy from service.linked.listing import Listing

# A dataclass evaluates its annotations, which would load a lazy import. It leaves an alias alone.
type _Files = Listing

CLOCKS = {
    **dict.fromkeys(("now", "get_current_timestamp", "transaction_timestamp"), "TIMESTAMPTZ"),
    **dict.fromkeys(("current_date", "today"), "DATE"),
    **{"current_localtimestamp": "TIMESTAMP", "current_localtime": "TIME", "get_current_time": "TIMETZ"},
}
"""The functions that tell the time, and their types."""
_TELLS_TIME = re.compile(rf"\b({'|'.join(CLOCKS)}|current_time(stamp)?|localtime(stamp)?)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Plan:
    """The job's rows are what `SELECT *, computed FROM files AS table WHERE where` gives.

    If that SQL asks for the time, every worker takes it to be `moment`. `scoring` has the SQL of `predict --parts`.
    """

    files: _Files
    table: str
    where: str | None = None
    computed: str = ""
    moment: str | None = None
    scoring: Json | None = None

    @classmethod
    def of(cls, files: Listing, table: str, where: str | None, computed: str, now: datetime) -> Self:
        tells_time = _TELLS_TIME.search(f"{where} {computed}")
        return cls(files, table, where, computed, now.isoformat() if tells_time else None)

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        return replace(cls(**stored), files=Listing.from_json(stored["files"]))

    def as_json(self) -> Json:
        return vars(self) | {"files": self.files.as_json()}

    @property
    def is_whole(self) -> bool:
        return not (self.where or self.computed)

    @property
    def digest(self) -> str:
        asked = [self.files.fingerprint, self.where, self.computed, self.moment]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:32]

    def query(self, rows: str) -> str:
        return f"SELECT *, {self.computed} FROM {rows} AS {identifier(self.table)} WHERE ({self.where or 'true'})"


def require_row_by_row(tx: Transaction, expression: str, flag: str) -> None:
    """A worker sees only some of the rows and no other table, and every pass must find the same rows."""
    nodes = nodes_of(tx, f"SELECT {expression}")
    named = [str(node["function_name"]).lower() for node in nodes if "function_name" in node]
    unfit = """
        SELECT DISTINCT function_name FROM duckdb_functions()
        WHERE function_name IN ?::TEXT[] AND (stability = 'VOLATILE' OR NOT internal)"""
    if any("table_name" in node or node.get("class") == "WINDOW" for node in nodes):
        raise InputError(f"On a linked table, {flag} judges each row by itself, with no other table and no window.")
    for (name,) in tx.sql(unfit, named) if named else ():
        raise InputError(f"On a linked table, {flag} cannot use {name}(), as every worker must find the same rows.")

"""Writes new_store.sql, which makes what the migrations make. After changing them: python -m migrations.new_store"""

import re
from graphlib import TopologicalSorter

from service.store import migrate
from service.store.database import scratch_database
from service.store.schema import SCHEMA
from service.store.transaction import Transaction


def statements(tx: Transaction) -> str:
    """The SQL that makes an empty store like this one."""

    def of(kind: str, name: str) -> dict[str, str]:
        return dict(tx.sql(f"SELECT {name}_name, sql FROM duckdb_{kind}() WHERE schema_name = '{SCHEMA}' ORDER BY 1"))

    views = of("views", "view")
    read = {name: sorted(views.keys() & re.findall(r'(?:FROM|JOIN) \(*"?(\w+)', sql)) for name, sql in views.items()}
    lines = [
        "-- Written by `python -m migrations.new_store`.",
        f"CREATE SCHEMA IF NOT EXISTS {SCHEMA};",
        *(sql.replace(name, f"{SCHEMA}.{name}") for name, sql in of("sequences", "sequence").items()),
        *of("tables", "table").values(),
        *of("indexes", "index").values(),
        *(views[name] for name in TopologicalSorter(read).static_order()),
        f"INSERT INTO {SCHEMA}.{migrate.VERSION_TABLE} VALUES ('{migrate.revision(tx)}');",
    ]
    return "".join(f"{line.strip()}\n" for line in lines)


if __name__ == "__main__":
    with scratch_database() as database, database.transaction() as tx:
        migrate.upgrade(tx)
        (migrate.FOLDER / "new_store.sql").write_text(statements(tx), encoding="utf-8")

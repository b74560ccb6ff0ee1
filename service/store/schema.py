"""The store's sequences and its table of rules, as the migrations leave them. `records` declares the other tables.

The frames of runs and analyses are stored as they come, so only the migrations declare their tables.
There are no foreign keys or secondary indexes: in DuckDB they block updates and later migrations.
"""

from typing import Any

import sqlalchemy as sa

SCHEMA = "mining"
metadata = sa.MetaData(schema=SCHEMA)
JSON = sa.JSON(none_as_null=True)
INSTANT = sa.DateTime(timezone=True)


def required(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False)


run_ids = sa.Sequence("_run_ids", metadata=metadata)
job_ids = sa.Sequence("_job_ids", metadata=metadata)
analysis_ids = sa.Sequence("_analysis_ids", metadata=metadata)

seen_rows = sa.Table("_seen_rows", metadata, required("batch", sa.BigInteger), required("hash", sa.BigInteger))
rules = sa.Table(
    "_rules",
    metadata,
    required("run_id", sa.BigInteger),
    required("rule_id", sa.BigInteger),
    required("rank", sa.BigInteger),
    required("decides", sa.Boolean),
    required("decision", sa.String),
    required("text", sa.String),
    required("predicate", sa.String),
    required("length", sa.BigInteger),
    required("strength", sa.BigInteger),
    sa.Column("support", sa.BigInteger),
    sa.Column("accuracy", sa.Double),
    sa.Column("coverage", sa.Double),
    sa.Column("lift", sa.Double),
    sa.Column("p_value", sa.Double),
    sa.Column("weight", sa.BigInteger),
    sa.Column("kind", sa.String),
    sa.Column("rule_key", sa.String),
    sa.Column("origin", sa.String),
    *(sa.Column(name, sa.Double) for name in ("value", "mean", "spread", "median")),
)

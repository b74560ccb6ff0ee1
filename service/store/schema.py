"""The tables that hold a run's frames, as the migrations leave them. `records` declares the others.

The tables of analyses are only ever filled from frames, so their migrations alone declare them.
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
    required("support", sa.BigInteger),
    required("accuracy", sa.Double),
    required("coverage", sa.Double),
    required("lift", sa.Double),
    sa.Column("p_value", sa.Double),
    sa.Column("weight", sa.BigInteger),
    sa.Column("kind", sa.String),
)

conditions = sa.Table(
    "_conditions",
    metadata,
    required("run_id", sa.BigInteger),
    required("rule_id", sa.BigInteger),
    required("attribute", sa.String),
    required("operator", sa.String),
    sa.Column("lo", sa.Double),
    sa.Column("hi", sa.Double),
    sa.Column("lo_closed", sa.Boolean),
    sa.Column("hi_closed", sa.Boolean),
    sa.Column("value_set", sa.ARRAY(sa.String)),
    required("text", sa.String),
)

cuts = sa.Table(
    "_cuts",
    metadata,
    required("run_id", sa.BigInteger),
    required("attribute", sa.String),
    required("cut", sa.Double),
    required("text", sa.String),
    required("origin", sa.String),
)

reducts = sa.Table(
    "_reducts",
    metadata,
    required("run_id", sa.BigInteger),
    required("reduct_id", sa.BigInteger),
    required("kind", sa.String),
    required("attributes", sa.ARRAY(sa.String)),
    required("gamma", sa.Double),
    required("beta", sa.Double),
    required("gammas", sa.ARRAY(sa.Double)),
    required("significances", sa.ARRAY(sa.Double)),
    required("stopped", sa.String),
)

attributes = sa.Table(
    "_attributes",
    metadata,
    required("run_id", sa.BigInteger),
    required("attribute", sa.String),
    sa.Column("type", sa.String),
    required("role", sa.String),
    sa.Column("significance", sa.Double),
)

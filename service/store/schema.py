"""The tables behind the `mining` views, as the migrations leave them.

There are no foreign keys or secondary indexes: in DuckDB they block updates and later migrations.
"""

from typing import Any

import sqlalchemy as sa

SCHEMA = "mining"
metadata = sa.MetaData(schema=SCHEMA)


def _required(name: str, type: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False)


run_ids = sa.Sequence("_run_ids", metadata=metadata)

loads = sa.Table(
    "_loads",
    metadata,
    _required("table_name", sa.String),
    _required("path", sa.String),
    _required("version", sa.String),
    _required("fingerprint", sa.String),
)

runs = sa.Table(
    "_runs",
    metadata,
    sa.Column("run_id", sa.BigInteger, run_ids, primary_key=True),
    _required("name", sa.String),
    _required("table_name", sa.String),
    _required("target", sa.String),
    _required("options", sa.JSON),
    _required("row_filter", sa.String),
    _required("fingerprint", sa.String),
    _required("n_rows", sa.BigInteger),
    _required("predictor", sa.String),
    sa.Column("default_decision", sa.String),
    sa.Column("estimated_accuracy", sa.Double),
    sa.Column("baseline", sa.Double),
    sa.Column("estimate_rows", sa.BigInteger),
    sa.Column("estimate_method", sa.String),
    _required("notices", sa.ARRAY(sa.String)),
    _required("model", sa.String),
    _required("created_at", sa.DateTime(timezone=True)),
)

rules = sa.Table(
    "_rules",
    metadata,
    _required("run_id", sa.BigInteger),
    _required("rule_id", sa.BigInteger),
    _required("rank", sa.BigInteger),
    _required("decides", sa.Boolean),
    _required("decision", sa.String),
    _required("text", sa.String),
    _required("predicate", sa.String),
    _required("length", sa.BigInteger),
    _required("strength", sa.BigInteger),
    _required("support", sa.BigInteger),
    _required("accuracy", sa.Double),
    _required("coverage", sa.Double),
    _required("lift", sa.Double),
    sa.Column("p_value", sa.Double),
    sa.Column("weight", sa.BigInteger),
)

conditions = sa.Table(
    "_conditions",
    metadata,
    _required("run_id", sa.BigInteger),
    _required("rule_id", sa.BigInteger),
    _required("attribute", sa.String),
    _required("operator", sa.String),
    sa.Column("lo", sa.Double),
    sa.Column("hi", sa.Double),
    sa.Column("lo_closed", sa.Boolean),
    sa.Column("hi_closed", sa.Boolean),
    sa.Column("value_set", sa.ARRAY(sa.String)),
    _required("text", sa.String),
)

cuts = sa.Table(
    "_cuts",
    metadata,
    _required("run_id", sa.BigInteger),
    _required("attribute", sa.String),
    _required("cut", sa.Double),
    _required("text", sa.String),
    _required("origin", sa.String),
)

reducts = sa.Table(
    "_reducts",
    metadata,
    _required("run_id", sa.BigInteger),
    _required("reduct_id", sa.BigInteger),
    _required("kind", sa.String),
    _required("attributes", sa.ARRAY(sa.String)),
    _required("gamma", sa.Double),
    _required("beta", sa.Double),
    _required("gammas", sa.ARRAY(sa.Double)),
    _required("significances", sa.ARRAY(sa.Double)),
    _required("stopped", sa.String),
)

attributes = sa.Table(
    "_attributes",
    metadata,
    _required("run_id", sa.BigInteger),
    _required("attribute", sa.String),
    sa.Column("type", sa.String),
    _required("role", sa.String),
    sa.Column("significance", sa.Double),
)

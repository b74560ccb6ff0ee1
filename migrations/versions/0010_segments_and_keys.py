"""Segments and a scorecard's points, a run's positive class, and each rule's key and origin."""

import hashlib
import json

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

PLACE = """
    rows BIGINT NOT NULL, support BIGINT NOT NULL, value DOUBLE NOT NULL, lift DOUBLE, flagged BOOLEAN NOT NULL,
    running_rows BIGINT NOT NULL, running_share DOUBLE, running_precision DOUBLE, running_recall DOUBLE"""
TABLES = {
    "segments": f"rule_id BIGINT, rank BIGINT NOT NULL, text VARCHAR NOT NULL, {PLACE}",
    "points": f"points BIGINT NOT NULL, {PLACE}",
}
VIEWS = {
    "runs": "SELECT * EXCLUDE (model) FROM _runs",
    "rules": "FROM _rules",
    "latest_rules": """
        SELECT * FROM _rules JOIN (SELECT max(run_id) AS run_id, name FROM _runs GROUP BY name) USING (run_id)
        ORDER BY run_id, rank""",
    "segments": "FROM _segments ORDER BY run_id, rank",
    "points": "FROM _points ORDER BY run_id, points DESC",
}
LOGIC = """
    SELECT run_id, rule_id, list(c.text) FILTER (c.text IS NOT NULL), any_value(target), any_value(decision)
    FROM mining._rules JOIN mining._runs USING (run_id) LEFT JOIN mining._conditions c USING (run_id, rule_id)
    GROUP BY ALL"""
KEYS = """
    UPDATE mining._rules r SET rule_key = k.key, origin = 'mined'
    FROM (SELECT unnest(from_json(?, '[{"run": "INT8", "rule": "INT8", "key": "TEXT"}]'), recursive := true)) k
    WHERE run_id = k.run AND rule_id = k.rule"""
POSITIVE = """
    UPDATE mining._runs
    SET positive = model->'classes'->>((model->'class_rows'->1)::DOUBLE <= (model->'class_rows'->0)::DOUBLE)::INT
    WHERE json_array_length(model->'classes') = 2"""


def upgrade() -> None:
    # A rule that matches nothing has no accuracy.
    for column in ("accuracy", "coverage", "lift"):
        op.execute(f"ALTER TABLE mining._rules ALTER {column} DROP NOT NULL")
    for table, column in (("_rules", "rule_key"), ("_rules", "origin"), ("_runs", "positive")):
        op.execute(f"ALTER TABLE mining.{table} ADD {column} VARCHAR")
    for name, columns in TABLES.items():
        op.execute(f"CREATE TABLE mining._{name} (run_id BIGINT NOT NULL, {columns})")
    for name, query in VIEWS.items():
        op.execute(f"DROP VIEW IF EXISTS mining.{name}")
        op.execute(f"CREATE VIEW mining.{name} AS {query}")
    keys = [
        {"run": run, "rule": rule, "key": hashlib.sha256(repr((sorted(texts or ()), *rest)).encode()).hexdigest()[:12]}
        for run, rule, texts, *rest in op.get_bind().execute(sa.text(LOGIC)).all()
    ]
    if keys:
        op.get_bind().exec_driver_sql(KEYS, (json.dumps(keys),))
    op.get_bind().exec_driver_sql(POSITIVE)

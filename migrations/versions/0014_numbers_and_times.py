"""The figures of a number or a time, and each segment's curve. Stored schedules keep their classes."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

SUMMARY = ("mean", "spread", "median")
DOUBLES = {
    "_rules": ("value", *SUMMARY),
    "_segments": SUMMARY,
    "_points": SUMMARY,
    "_attributes": ("r2_lost", "concordance_lost"),
    "_evaluations": ("r2", "mae", "concordance"),
}
OF_CLASSES = {
    **dict.fromkeys(("_rules", "_segments", "_points"), ("support",)),
    "_evaluations": ("accuracy", "baseline", "balanced_accuracy", "cost", "baseline_cost"),
}


def spread(count: str, *figures: str) -> str:
    """The members of `on_new_rows` as columns, for which it is parsed only once."""
    shares = (f"new_{figure}{end}" for figure in figures for end in ("", "_low", "_high"))
    typed = {count: "BIGINT"} | dict.fromkeys(shares, "DOUBLE")
    return f"unnest(json_transform(on_new_rows, '{json.dumps(typed)}'))"


VIEWS = {
    "runs": """
        SELECT * EXCLUDE (model), coalesce(model->>'target_kind', 'classes') AS target_kind,
            model->'event'->>'name' AS event
        FROM _runs""",
    "rules": "FROM _rules",
    "latest_rules": """
        SELECT * FROM _rules JOIN (SELECT max(run_id) AS run_id, name FROM _runs GROUP BY name) USING (run_id)
        ORDER BY run_id, rank""",
    "live_rules": "SELECT r.*, name FROM _rules r JOIN live_runs USING (run_id) ORDER BY run_id, rank",
    "segments": "FROM _segments ORDER BY run_id, rank",
    "points": "FROM _points ORDER BY run_id, points DESC",
    "curves": "FROM _curves ORDER BY run_id, rule_id, time",
    "attributes": "FROM _attributes",
    "evaluations": "FROM _evaluations",
    "rule_changes": f"""
        SELECT name, previous_run_id, c.* EXCLUDE (on_new_rows),
            {spread("new_strength", "auc", "recall", "precision", "flagged", "mean")}
        FROM _rule_changes c JOIN (SELECT run_id, previous_run_id FROM _drift) USING (run_id) JOIN _runs USING (run_id)
        ORDER BY run_id, rule_id, previous_rule_id""",
    "drift": f"""
        SELECT name, created_at, d.* EXCLUDE (on_new_rows), estimated_accuracy AS accuracy, came, went, shifted, kept,
            {spread("new_rows", "auc", "recall", "precision", "flagged", "accuracy", "r2", "mae", "concordance")}
        FROM _drift d JOIN _runs USING (run_id) JOIN (
            SELECT run_id, count(*) FILTER (change = 'came') AS came, count(*) FILTER (change = 'went') AS went,
                count(*) FILTER (change = 'shifted') AS shifted, count(*) FILTER (change = 'kept') AS kept
            FROM _drift LEFT JOIN _rule_changes USING (run_id) GROUP BY run_id
        ) USING (run_id) ORDER BY run_id""",
}
ON_NUMBERS = """
    SELECT name, target, options::VARCHAR FROM mining._schedules s
    WHERE EXISTS (
        FROM duckdb_columns() c WHERE database_name = current_database() AND schema_name = 'main'
        AND lower(c.table_name) = lower(s.table_name) AND column_name = target AND numeric_precision IS NOT NULL
    )"""


def upgrade() -> None:
    op.execute(
        "CREATE TABLE mining._curves "
        "(run_id BIGINT NOT NULL, rule_id BIGINT, time DOUBLE NOT NULL, survival DOUBLE NOT NULL)"
    )
    for name, columns in DOUBLES.items():
        for column in columns:
            op.execute(f"ALTER TABLE mining.{name} ADD {column} DOUBLE")
    for name, columns in OF_CLASSES.items():
        for column in columns:
            op.execute(f"ALTER TABLE mining.{name} ALTER {column} DROP NOT NULL")
    for name, query in VIEWS.items():
        op.execute(f"DROP VIEW IF EXISTS mining.{name}")
        op.execute(f"CREATE VIEW mining.{name} AS {query}")
    _keep_classes()


def _keep_classes() -> None:
    """A target of more than 20 whole numbers used to be classes."""
    connection = op.get_bind()
    for name, target, stored in connection.execute(sa.text(ON_NUMBERS)).all():
        options = json.loads(stored)
        if not options.get("target_bins") and target not in (named := options.get("categorical", [])):
            kept = json.dumps(options | {"categorical": [*named, target]})
            connection.exec_driver_sql("UPDATE mining._schedules SET options = ? WHERE name = ?", (kept, name))

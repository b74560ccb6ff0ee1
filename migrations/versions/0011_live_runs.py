"""Promotions, the rows that each run was mined on, scores on new rows, and alerts."""

from alembic import op

revision = "0011"
down_revision = "0010"

TABLES = {
    "_promotions": """
        promotion_id BIGINT NOT NULL, name VARCHAR NOT NULL, action VARCHAR NOT NULL, run_id BIGINT NOT NULL,
        previous_run_id BIGINT, promoted_by VARCHAR NOT NULL, reason VARCHAR, created_at TIMESTAMPTZ NOT NULL""",
    "_seen": """
        run_id BIGINT NOT NULL, batches JSON NOT NULL, families JSON NOT NULL, hasher VARCHAR NOT NULL,
        last_row_id BIGINT NOT NULL, total VARCHAR NOT NULL""",
    "_seen_rows": "batch BIGINT NOT NULL, hash BIGINT NOT NULL",
    "_alerts": """
        alert_id VARCHAR NOT NULL, schedule VARCHAR NOT NULL, event VARCHAR NOT NULL, job_id BIGINT NOT NULL,
        text VARCHAR NOT NULL, details JSON NOT NULL, webhook VARCHAR, attempts BIGINT NOT NULL, error VARCHAR,
        created_at TIMESTAMPTZ NOT NULL, next_attempt_at TIMESTAMPTZ, delivered_at TIMESTAMPTZ""",
}
COLUMNS = {
    "_drift": ["on_new_rows JSON"],
    "_rule_changes": ["on_new_rows JSON"],
    "_schedules": ["alert VARCHAR[]", "webhook VARCHAR", "promote VARCHAR"],
}


def spread(count: str, *figures: str) -> str:
    """The members of `on_new_rows` as columns."""
    shares = (f"new_{figure}{end}" for figure in figures for end in ("", "_low", "_high"))
    typed = {count: "BIGINT"} | dict.fromkeys(shares, "DOUBLE")
    return ", ".join(f"CAST(on_new_rows->>'{name}' AS {type}) AS {name}" for name, type in typed.items())


VIEWS = {
    "promotions": "FROM _promotions ORDER BY promotion_id",
    "live_runs": """
        SELECT name, coalesce(promoted, newest) AS run_id, promoted IS NOT NULL AS is_promoted, newest AS newest_run_id
        FROM (SELECT name, max(run_id) AS newest FROM _runs GROUP BY name)
        LEFT JOIN (SELECT name, arg_max(run_id, promotion_id) AS promoted FROM _promotions GROUP BY name) USING (name)
        ORDER BY name""",
    "live_rules": "SELECT r.*, name FROM _rules r JOIN live_runs USING (run_id) ORDER BY run_id, rank",
    "alerts": "FROM _alerts ORDER BY created_at, job_id",
    "schedules": """
        SELECT s.* EXCLUDE (after_job_id), last_due, last_job_id, last_state, last_error, last_run_id
        FROM _schedules s LEFT JOIN (
            SELECT name, max(job_id) AS last_job_id, arg_max_null(due_at, job_id) AS last_due,
                arg_max(state, job_id) AS last_state, arg_max_null(error, job_id) AS last_error,
                max(run_id) AS last_run_id
            FROM _jobs JOIN _schedules ON schedule = name AND job_id > after_job_id GROUP BY name
        ) USING (name) ORDER BY name""",
    "rule_changes": f"""
        SELECT name, previous_run_id, c.* EXCLUDE (on_new_rows),
            {spread("new_strength", "auc", "recall", "precision", "flagged")}
        FROM _rule_changes c JOIN (SELECT run_id, previous_run_id FROM _drift) USING (run_id) JOIN _runs USING (run_id)
        ORDER BY run_id, rule_id, previous_rule_id""",
    "drift": f"""
        SELECT name, created_at, d.* EXCLUDE (on_new_rows), estimated_accuracy AS accuracy, came, went, shifted, kept,
            {spread("new_rows", "auc", "recall", "precision", "flagged", "accuracy")}
        FROM _drift d JOIN _runs USING (run_id) JOIN (
            SELECT run_id, count(*) FILTER (change = 'came') AS came, count(*) FILTER (change = 'went') AS went,
                count(*) FILTER (change = 'shifted') AS shifted, count(*) FILTER (change = 'kept') AS kept
            FROM _drift LEFT JOIN _rule_changes USING (run_id) GROUP BY run_id
        ) USING (run_id) ORDER BY run_id""",
}


def upgrade() -> None:
    for name, columns in TABLES.items():
        op.execute(f"CREATE TABLE mining.{name} ({columns})")
    for name, added in COLUMNS.items():
        for column in added:
            op.execute(f"ALTER TABLE mining.{name} ADD {column}")
    for name, query in VIEWS.items():
        op.execute(f"DROP VIEW IF EXISTS mining.{name}")
        op.execute(f"CREATE VIEW mining.{name} AS {query}")

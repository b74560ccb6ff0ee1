"""The files that a table has taken, and schedules that refresh, score and publish."""

from alembic import op

revision = "0012"
down_revision = "0011"

COLUMNS = {
    "_loads": ["taken JSON", "fetched JSON"],
    "_jobs": ["notices VARCHAR[]", "awaits_follow_up BOOLEAN", "follow_up_error VARCHAR"],
    "_schedules": [
        *("refresh VARCHAR", "source_table VARCHAR", "since VARCHAR", "key VARCHAR[]"),
        *("score_into VARCHAR", "publish VARCHAR"),
    ],
}
VIEWS = {
    "alerts": "FROM _alerts ORDER BY created_at, job_id",
    "schedules": """
        SELECT s.* EXCLUDE (after_job_id), last_due, last_job_id, last_state, last_error, last_run_id,
            p.published_at, p.error AS publish_error
        FROM _schedules s LEFT JOIN (
            SELECT name, max(job_id) AS last_job_id, arg_max_null(due_at, job_id) AS last_due,
                arg_max(state, job_id) AS last_state,
                arg_max_null(coalesce(error, follow_up_error), job_id) AS last_error, max(run_id) AS last_run_id
            FROM _jobs JOIN _schedules ON schedule = name AND job_id > after_job_id GROUP BY name
        ) USING (name) LEFT JOIN _publications p ON p.target = s.publish ORDER BY name""",
}


def upgrade() -> None:
    op.execute(
        "CREATE TABLE mining._publications "
        "(target VARCHAR NOT NULL, stamp VARCHAR, published_at TIMESTAMPTZ, error VARCHAR)"
    )
    op.execute("ALTER TABLE mining._alerts ALTER job_id DROP NOT NULL")
    for name, added in COLUMNS.items():
        for column in added:
            op.execute(f"ALTER TABLE mining.{name} ADD {column}")
    for name, query in VIEWS.items():
        op.execute(f"DROP VIEW mining.{name}")
        op.execute(f"CREATE VIEW mining.{name} AS {query}")

"""Jobs and what they read and reuse, schedules, analyses, and how each run differs from the one before."""

from alembic import op

revision = "0002"
down_revision = "0001"

TABLES = {
    "_jobs": """
        job_id BIGINT PRIMARY KEY, parent_id BIGINT, kind VARCHAR NOT NULL, state VARCHAR NOT NULL,
        table_name VARCHAR NOT NULL, request JSON NOT NULL, attempt BIGINT NOT NULL, worker VARCHAR, stage VARCHAR,
        progress DOUBLE NOT NULL, error VARCHAR, run_id BIGINT, analysis_id BIGINT, schedule VARCHAR,
        due_at TIMESTAMPTZ, digest VARCHAR, result JSON, created_at TIMESTAMPTZ NOT NULL, started_at TIMESTAMPTZ,
        finished_at TIMESTAMPTZ""",
    "_inputs": """
        job_id BIGINT NOT NULL, field VARCHAR NOT NULL, table_name VARCHAR NOT NULL, copy VARCHAR,
        first_row BIGINT NOT NULL, n_rows BIGINT NOT NULL, fingerprint VARCHAR NOT NULL, digest VARCHAR NOT NULL""",
    "_stages": """
        key VARCHAR NOT NULL, table_name VARCHAR NOT NULL, fingerprint VARCHAR NOT NULL, output BLOB NOT NULL,
        job_id BIGINT NOT NULL""",
    "_schedules": """
        name VARCHAR NOT NULL, kind VARCHAR NOT NULL, table_name VARCHAR NOT NULL, target VARCHAR,
        options JSON NOT NULL, row_filter VARCHAR, cron VARCHAR NOT NULL, timezone VARCHAR NOT NULL,
        paused BOOLEAN NOT NULL, next_due TIMESTAMPTZ, created_at TIMESTAMPTZ NOT NULL""",
    "_analyses": """
        analysis_id BIGINT PRIMARY KEY, kind VARCHAR NOT NULL, table_name VARCHAR NOT NULL, options JSON NOT NULL,
        row_filter VARCHAR NOT NULL, fingerprint VARCHAR NOT NULL, summary JSON NOT NULL,
        created_at TIMESTAMPTZ NOT NULL""",
    "_discretisations": """
        analysis_id BIGINT NOT NULL, attribute VARCHAR NOT NULL, cut DOUBLE NOT NULL, text VARCHAR NOT NULL,
        origin VARCHAR NOT NULL""",
    "_drift": """
        run_id BIGINT NOT NULL, previous_run_id BIGINT NOT NULL, previous_accuracy DOUBLE,
        previous_accuracy_now DOUBLE""",
    "_rule_changes": """
        run_id BIGINT NOT NULL, change VARCHAR NOT NULL, decision VARCHAR NOT NULL, rule_id BIGINT, text VARCHAR,
        strength BIGINT, accuracy DOUBLE, previous_rule_id BIGINT, previous_text VARCHAR, previous_strength BIGINT,
        previous_accuracy DOUBLE, previous_strength_now BIGINT, previous_accuracy_now DOUBLE""",
}

JOB = "job_id, kind, state, table_name, attempt, worker, stage, progress, error"
TIMES = "created_at, started_at, finished_at"
VIEWS = {
    "runs": "SELECT * EXCLUDE (model) FROM _runs",
    "jobs": f"""
        SELECT {JOB}, run_id, analysis_id, schedule, due_at, request, {TIMES} FROM _jobs
        WHERE parent_id IS NULL ORDER BY job_id""",
    "child_jobs": f"SELECT parent_id, {JOB}, {TIMES} FROM _jobs WHERE parent_id IS NOT NULL ORDER BY job_id",
    "schedules": """
        SELECT s.*, last_due, last_job_id, last_state, last_error, last_run_id FROM _schedules s LEFT JOIN (
            SELECT schedule, max(job_id) AS last_job_id, arg_max(due_at, job_id) AS last_due,
                arg_max(state, job_id) AS last_state, arg_max_null(error, job_id) AS last_error,
                max(run_id) AS last_run_id
            FROM _jobs WHERE schedule IS NOT NULL GROUP BY schedule
        ) ON schedule = name ORDER BY name""",
    "analyses": "FROM _analyses",
    "discretisations": "FROM _discretisations",
    "rule_changes": """
        SELECT name, previous_run_id, c.* FROM _rule_changes c JOIN _drift USING (run_id) JOIN _runs USING (run_id)
        ORDER BY run_id, rule_id, previous_rule_id""",
    "drift": """
        SELECT name, created_at, d.*, estimated_accuracy AS accuracy, count(*) FILTER (change = 'came') AS came,
            count(*) FILTER (change = 'went') AS went, count(*) FILTER (change = 'shifted') AS shifted,
            count(*) FILTER (change = 'kept') AS kept
        FROM _drift d JOIN _runs USING (run_id) LEFT JOIN _rule_changes USING (run_id) GROUP BY ALL ORDER BY run_id""",
}


def upgrade() -> None:
    op.execute("ALTER TABLE mining._runs ADD estimate JSON")
    op.execute("ALTER TABLE mining._loads ADD missing JSON DEFAULT '[]'")
    for sequence in ("_job_ids", "_analysis_ids"):
        op.execute(f"CREATE SEQUENCE mining.{sequence}")
    for name, columns in TABLES.items():
        op.execute(f"CREATE TABLE mining.{name} ({columns})")
    op.execute("DROP VIEW mining.runs")
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW mining.{name} AS {query}")

"""A table each for jobs, their stages and their parts, and a column that says whether a load is kept."""

from alembic import op

revision = "0009"
down_revision = "0008"

WORK = """
    job_id BIGINT PRIMARY KEY, kind VARCHAR NOT NULL, state VARCHAR NOT NULL, attempt BIGINT NOT NULL, worker VARCHAR,
    stage VARCHAR, progress DOUBLE NOT NULL, error VARCHAR, created_at TIMESTAMPTZ NOT NULL, started_at TIMESTAMPTZ,
    finished_at TIMESTAMPTZ"""
TABLES = {
    "_jobs": f"""{WORK},
        table_name VARCHAR NOT NULL, request JSON NOT NULL, run_id BIGINT, analysis_id BIGINT, schedule VARCHAR,
        due_at TIMESTAMPTZ, digest VARCHAR, result JSON, reserved_id BIGINT""",
    "_parts": f"{WORK}, parent_id BIGINT NOT NULL, batch VARCHAR NOT NULL, index BIGINT NOT NULL",
    "_stages": """
        job_id BIGINT PRIMARY KEY, parent_id BIGINT NOT NULL, kind VARCHAR NOT NULL, state VARCHAR NOT NULL,
        worker VARCHAR, key VARCHAR NOT NULL, reused_from BIGINT, created_at TIMESTAMPTZ NOT NULL,
        finished_at TIMESTAMPTZ""",
    "_stage_outputs": """
        key VARCHAR NOT NULL, table_name VARCHAR NOT NULL, fingerprint VARCHAR NOT NULL, output BLOB NOT NULL,
        job_id BIGINT NOT NULL""",
    "_loads": """
        table_name VARCHAR NOT NULL, path VARCHAR NOT NULL, version VARCHAR NOT NULL, is_kept BOOLEAN NOT NULL,
        fingerprint VARCHAR NOT NULL, missing JSON NOT NULL, reading JSON NOT NULL""",
}

COMMON = "job_id, kind, state, attempt, worker, stage, progress, error, created_at, started_at, finished_at"
ROWS = {
    "_jobs": "SELECT * EXCLUDE (parent_id) FROM old_jobs WHERE parent_id IS NULL",
    "_parts": f"""
        SELECT {COMMON}, parent_id, request->>'batch' AS batch, request->>'index' AS index
        FROM old_jobs WHERE parent_id IS NOT NULL AND digest IS NULL""",
    "_stages": """
        SELECT job_id, parent_id, kind, state, worker, digest AS key, created_at, finished_at,
            TRY_CAST(replace(stage, 'Reused from job ', '') AS BIGINT) AS reused_from
        FROM old_jobs WHERE parent_id IS NOT NULL AND digest IS NOT NULL""",
    # Outputs are not carried over, as their keys hold a digest of the code that made them.
    "_loads": """
        SELECT table_name, path, regexp_replace(version, '^kept ', '') AS version, fingerprint,
            starts_with(version, 'kept ') AS is_kept, coalesce(nullif(missing::VARCHAR, 'null'), '[]') AS missing,
            coalesce(reading, '{}') AS reading
        FROM old_loads""",
}
EARLIER_LOADS = """
    UPDATE mining._file_tables SET earlier_loads = to_json([
        json_merge_patch(load, json_object(
            'version', regexp_replace(load->>'version', '^kept ', ''),
            'is_kept', starts_with(load->>'version', 'kept '),
            'reading', coalesce(nullif((load->'reading')::VARCHAR, 'null'), '{}')::JSON))
        FOR load IN earlier_loads::JSON[]])"""

VIEWS = {
    "jobs": """
        SELECT job_id, kind, state, table_name, attempt, worker, stage, progress, error, run_id, analysis_id, schedule,
            due_at, request, created_at, started_at, finished_at
        FROM _jobs ORDER BY job_id""",
    "child_jobs": f"""
        SELECT parent_id, c.job_id, c.kind, c.state, table_name, c.* EXCLUDE (parent_id, job_id, kind, state) FROM (
            SELECT parent_id, {COMMON} FROM _parts
            UNION ALL
            SELECT parent_id, job_id, kind, state, 1, worker, 'Reused from job ' || reused_from,
                (state = 'done')::DOUBLE, NULL, created_at, created_at, finished_at
            FROM _stages
        ) c JOIN _jobs j ON j.job_id = parent_id ORDER BY c.job_id""",
}


def upgrade() -> None:
    # DuckDB cannot alter a table whose rows the same transaction has changed, so these are made afresh.
    for name in ("jobs", "loads"):
        op.execute(f"CREATE TEMP TABLE old_{name} AS FROM mining._{name}")
    for name in ("_jobs", "_stages", "_loads"):
        op.execute(f"DROP TABLE mining.{name}")
    for name, columns in TABLES.items():
        op.execute(f"CREATE TABLE mining.{name} ({columns})")
    for name, query in ROWS.items():
        op.execute(f"INSERT INTO mining.{name} BY NAME {query}")
    for name in ("jobs", "loads"):
        op.execute(f"DROP TABLE temp.old_{name}")
    op.execute(EARLIER_LOADS)
    for name, query in VIEWS.items():
        op.execute(f"DROP VIEW mining.{name}")
        op.execute(f"CREATE VIEW mining.{name} AS {query}")

"""Runs, their rules and reducts, and the record of loaded files."""

from alembic import op

revision = "0001"
down_revision = None

TABLES = {
    "_loads": """
        table_name VARCHAR NOT NULL, path VARCHAR NOT NULL, version VARCHAR NOT NULL,
        fingerprint VARCHAR NOT NULL""",
    "_runs": """
        run_id BIGINT PRIMARY KEY, name VARCHAR NOT NULL, table_name VARCHAR NOT NULL,
        target VARCHAR NOT NULL, options JSON NOT NULL, row_filter VARCHAR NOT NULL,
        fingerprint VARCHAR NOT NULL, n_rows BIGINT NOT NULL, predictor VARCHAR NOT NULL,
        default_decision VARCHAR, estimated_accuracy DOUBLE, baseline DOUBLE, estimate_rows BIGINT,
        estimate_method VARCHAR, notices VARCHAR[] NOT NULL, model VARCHAR NOT NULL,
        created_at TIMESTAMPTZ NOT NULL""",
    "_rules": """
        run_id BIGINT NOT NULL, rule_id BIGINT NOT NULL, rank BIGINT NOT NULL, decides BOOLEAN NOT NULL,
        decision VARCHAR NOT NULL, text VARCHAR NOT NULL, predicate VARCHAR NOT NULL, length BIGINT NOT NULL,
        strength BIGINT NOT NULL, support BIGINT NOT NULL, accuracy DOUBLE NOT NULL,
        coverage DOUBLE NOT NULL, lift DOUBLE NOT NULL, p_value DOUBLE, weight BIGINT""",
    "_conditions": """
        run_id BIGINT NOT NULL, rule_id BIGINT NOT NULL, attribute VARCHAR NOT NULL,
        operator VARCHAR NOT NULL, lo DOUBLE, hi DOUBLE, lo_closed BOOLEAN, hi_closed BOOLEAN,
        value_set VARCHAR[], text VARCHAR NOT NULL""",
    "_cuts": """
        run_id BIGINT NOT NULL, attribute VARCHAR NOT NULL, cut DOUBLE NOT NULL, text VARCHAR NOT NULL,
        origin VARCHAR NOT NULL""",
    "_reducts": """
        run_id BIGINT NOT NULL, reduct_id BIGINT NOT NULL, kind VARCHAR NOT NULL,
        attributes VARCHAR[] NOT NULL, gamma DOUBLE NOT NULL, beta DOUBLE NOT NULL, gammas DOUBLE[] NOT NULL,
        significances DOUBLE[] NOT NULL, stopped VARCHAR NOT NULL""",
    "_attributes": """
        run_id BIGINT NOT NULL, attribute VARCHAR NOT NULL, type VARCHAR, role VARCHAR NOT NULL,
        significance DOUBLE""",
}

# The views leave out the schema of their tables: "mining" would be ambiguous in a file called mining.duckdb.
VIEWS = {
    "runs": "SELECT * EXCLUDE (model) FROM _runs",
    "rules": "FROM _rules",
    "latest_rules": """
        SELECT * FROM _rules JOIN (SELECT max(run_id) AS run_id, name FROM _runs GROUP BY name) USING (run_id)
        ORDER BY run_id, rank""",
    "conditions": "FROM _conditions",
    "cuts": "FROM _cuts",
    "reducts": "FROM _reducts",
    "attributes": "FROM _attributes",
}


def upgrade() -> None:
    op.execute("CREATE SEQUENCE mining._run_ids")
    for name, columns in TABLES.items():
        op.execute(f"CREATE TABLE mining.{name} ({columns})")
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW mining.{name} AS {query}")

"""The kind of a rule, cross-validations, and least-cost approximation sets."""

from alembic import op

revision = "0004"
down_revision = "0003"

TABLES = {
    "evaluations": """
        folds BIGINT NOT NULL, n_rows BIGINT NOT NULL, abstained BIGINT NOT NULL, accuracy DOUBLE NOT NULL,
        decided_accuracy DOUBLE, baseline DOUBLE NOT NULL, balanced_accuracy DOUBLE NOT NULL, auc DOUBLE,
        cost DOUBLE NOT NULL, baseline_cost DOUBLE NOT NULL""",
    "confusion": "actual VARCHAR NOT NULL, predicted VARCHAR, n_rows BIGINT NOT NULL",
    "cost_levels": """
        level BIGINT NOT NULL, attributes VARCHAR[] NOT NULL, n_blocks BIGINT NOT NULL, set_rows BIGINT NOT NULL,
        cost DOUBLE NOT NULL, positive_rows BIGINT NOT NULL, boundary_i_rows BIGINT NOT NULL,
        boundary_ii_rows BIGINT NOT NULL, negative_rows BIGINT NOT NULL, positive_cost DOUBLE NOT NULL,
        boundary_i_cost DOUBLE NOT NULL, boundary_ii_cost DOUBLE NOT NULL, negative_cost DOUBLE NOT NULL,
        three_way_cost DOUBLE""",
    "cost_blocks": """
        block_id BIGINT NOT NULL, n_rows BIGINT NOT NULL, membership DOUBLE NOT NULL, lower DOUBLE NOT NULL,
        upper DOUBLE NOT NULL, region VARCHAR NOT NULL, included BOOLEAN NOT NULL, cost DOUBLE NOT NULL,
        text VARCHAR""",
    "cost_rows": "row_id BIGINT NOT NULL, block_id BIGINT NOT NULL",
}

VIEWS = {
    **{name: f"FROM _{name}" for name in TABLES},
    "cost_rows": "SELECT r.*, region, included FROM _cost_rows r JOIN _cost_blocks USING (analysis_id, block_id)",
    # A view keeps the list of columns that it was made with.
    "rules": "FROM _rules",
    "latest_rules": """
        SELECT * FROM _rules JOIN (SELECT max(run_id) AS run_id, name FROM _runs GROUP BY name) USING (run_id)
        ORDER BY run_id, rank""",
}


def upgrade() -> None:
    op.execute("ALTER TABLE mining._rules ADD kind VARCHAR")
    for name, columns in TABLES.items():
        op.execute(f"CREATE TABLE mining._{name} (analysis_id BIGINT NOT NULL, {columns})")
    for name in ("rules", "latest_rules"):
        op.execute(f"DROP VIEW mining.{name}")
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW mining.{name} AS {query}")

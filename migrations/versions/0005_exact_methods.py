"""The results of approximations, reducts, bireducts and checks."""

from alembic import op

revision = "0005"
down_revision = "0004"

TABLES = {
    "approximations": """
        decision VARCHAR NOT NULL, n_rows BIGINT NOT NULL, lower BIGINT NOT NULL, upper BIGINT NOT NULL,
        boundary BIGINT NOT NULL, negative BIGINT NOT NULL, accuracy DOUBLE, lower_quality DOUBLE NOT NULL,
        upper_quality DOUBLE NOT NULL, gamma DOUBLE NOT NULL, beta DOUBLE NOT NULL""",
    "blocks": "block_id BIGINT NOT NULL, n_rows BIGINT NOT NULL, label VARCHAR, text VARCHAR",
    "block_regions": """
        block_id BIGINT NOT NULL, decision VARCHAR NOT NULL, members BIGINT NOT NULL, region VARCHAR NOT NULL""",
    "block_rows": "row_id BIGINT NOT NULL, block_id BIGINT NOT NULL",
    "significances": "attribute VARCHAR NOT NULL, significance DOUBLE NOT NULL, in_core BOOLEAN",
    "beta_sweep": "beta DOUBLE NOT NULL, fraction VARCHAR NOT NULL, gamma DOUBLE NOT NULL",
    "found_reducts": """
        reduct_id BIGINT NOT NULL, kind VARCHAR NOT NULL, attributes VARCHAR[] NOT NULL, gamma DOUBLE NOT NULL,
        beta DOUBLE NOT NULL, core VARCHAR[] NOT NULL, partial BOOLEAN NOT NULL""",
    "bireducts": """
        bireduct_id BIGINT NOT NULL, attributes VARCHAR[] NOT NULL, n_rows BIGINT NOT NULL, coverage DOUBLE NOT NULL,
        draws BIGINT NOT NULL""",
    "importances": "attribute VARCHAR NOT NULL, importance DOUBLE NOT NULL, frequency DOUBLE NOT NULL",
    "bireduct_rows": "row_id BIGINT NOT NULL, coverage DOUBLE NOT NULL, covered_by UTINYINT[] NOT NULL",
    "formulas": """
        formula_id BIGINT NOT NULL, origin VARCHAR NOT NULL, rule_id BIGINT, text VARCHAR NOT NULL,
        verdict VARCHAR NOT NULL, theta DOUBLE NOT NULL, min_truth DOUBLE NOT NULL, max_truth DOUBLE NOT NULL,
        below_theta BIGINT NOT NULL, strength BIGINT, violations BIGINT NOT NULL, lower_quality DOUBLE NOT NULL,
        upper_quality DOUBLE NOT NULL, predicate VARCHAR""",
    "formula_rows": """
        formula_id BIGINT NOT NULL, row_id BIGINT NOT NULL, truth DOUBLE NOT NULL, violates BOOLEAN NOT NULL,
        below_theta BOOLEAN NOT NULL""",
    "proofs": """
        formula_id BIGINT NOT NULL, step BIGINT NOT NULL, text VARCHAR NOT NULL, reason VARCHAR NOT NULL,
        parents BIGINT[] NOT NULL""",
    "rule_pairs": """
        pair_id BIGINT NOT NULL, rule_id BIGINT NOT NULL, relation VARCHAR NOT NULL, other_rule_id BIGINT NOT NULL,
        n_rows BIGINT NOT NULL, predicate VARCHAR NOT NULL""",
    "rule_pair_rows": "pair_id BIGINT NOT NULL, row_id BIGINT NOT NULL",
}

# A row for each set or bireduct would multiply the table, so these are worked out when they are read.
VIEWS = {name: f"FROM _{name}" for name in TABLES} | {
    "regions": """
        SELECT analysis_id, decision, row_id, block_id, coalesce(region, 'negative') AS region
        FROM _block_rows JOIN _approximations USING (analysis_id)
        LEFT JOIN _block_regions USING (analysis_id, block_id, decision)""",
    "bireduct_rows": "SELECT analysis_id, row_id, coverage FROM _bireduct_rows",
    "bireduct_exceptions": """
        SELECT analysis_id, bireduct_id, row_id FROM _bireduct_rows r JOIN _bireducts USING (analysis_id)
        WHERE r.coverage < 1 AND (covered_by[(bireduct_id + 7) // 8] & (128 >> ((bireduct_id - 1) % 8))) = 0""",
}


def upgrade() -> None:
    for name, columns in TABLES.items():
        op.execute(f"CREATE TABLE mining._{name} (analysis_id BIGINT NOT NULL, {columns})")
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW mining.{name} AS {query}")

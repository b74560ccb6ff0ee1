"""The results of the fuzzy-rough methods."""

from alembic import op

revision = "0003"
down_revision = "0002"

TABLES = {
    "fuzzy_memberships": """
        row_id BIGINT NOT NULL, decision VARCHAR NOT NULL, membership DOUBLE NOT NULL, lower DOUBLE NOT NULL,
        upper DOUBLE NOT NULL""",
    "audits": """
        row_id BIGINT NOT NULL, rank BIGINT NOT NULL, decision VARCHAR NOT NULL, suggestion VARCHAR NOT NULL,
        suspicion DOUBLE NOT NULL, suspect BOOLEAN NOT NULL""",
    "stability": """
        noise VARCHAR NOT NULL, level DOUBLE NOT NULL, model VARCHAR NOT NULL, lower_change DOUBLE NOT NULL,
        upper_change DOUBLE NOT NULL, lower_correlation DOUBLE, upper_correlation DOUBLE, agreement DOUBLE NOT NULL""",
}


def upgrade() -> None:
    for name, columns in TABLES.items():
        op.execute(f"CREATE TABLE mining._{name} (analysis_id BIGINT NOT NULL, {columns})")
        op.execute(f"CREATE VIEW mining.{name} AS FROM _{name}")

"""A reduct's expected gains and bounds, and what a run's rules lose without each column."""

from alembic import op

revision = "0013"
down_revision = "0012"

COLUMNS = {
    "reducts": (
        "gains DOUBLE[]",
        "lower_bound DOUBLE",
        "upper_bound DOUBLE",
        "negative_share DOUBLE",
        "positive_share DOUBLE",
    ),
    "attributes": ("rules BIGINT", "accuracy_lost DOUBLE", "auc_lost DOUBLE"),
}


def upgrade() -> None:
    for name, columns in COLUMNS.items():
        for column in columns:
            op.execute(f"ALTER TABLE mining._{name} ADD {column}")
        op.execute(f"DROP VIEW IF EXISTS mining.{name}")
        op.execute(f"CREATE VIEW mining.{name} AS FROM _{name}")

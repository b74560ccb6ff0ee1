"""Linked tables, and the files that jobs and runs have read of them."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.execute(
        "CREATE TABLE mining._links (table_name VARCHAR NOT NULL, pattern VARCHAR NOT NULL, "
        "columns VARCHAR NOT NULL, created_at TIMESTAMPTZ NOT NULL)"
    )
    op.execute("ALTER TABLE mining._inputs ADD plan JSON")
    op.execute("ALTER TABLE mining._seen ADD files JSON")
    op.execute("CREATE VIEW mining.links AS SELECT table_name, pattern, created_at FROM _links ORDER BY table_name")

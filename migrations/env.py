"""Alembic's entry point. `service.store.migrate` runs it inside the caller's transaction."""

from alembic import context
from alembic.ddl.impl import DefaultImpl

from service.store.migrate import VERSION_TABLE
from service.store.schema import SCHEMA


class DuckDBImpl(DefaultImpl):
    __dialect__ = "duckdb"
    transactional_ddl = True


connection = context.config.attributes["connection"]
connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
context.configure(
    connection=connection, version_table=VERSION_TABLE, version_table_schema=SCHEMA, version_table_pk=False
)
context.run_migrations()

"""The DuckDB file: users' tables in `main`, and runs in `mining`."""

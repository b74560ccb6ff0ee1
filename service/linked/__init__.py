"""Parquet files that stay where they are, on a disk or in S3."""

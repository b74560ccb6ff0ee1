"""Deleting old runs, analyses and jobs, on request."""

from service.store import runs, seen
from service.store.database import Database
from service.store.records import UNFINISHED, Job, Promotion
from service.store.transaction import Row


def prune(database: Database, keep: int | None, older_than: float | None, name: str | None, *, dry_run: bool) -> Row:
    with database.changing_jobs() as tx:
        if name is not None:
            runs.find(tx, name)
        limits = (keep or 1, (older_than or 0) * 86_400)

        def old(key: str, table: str, series: str, condition: str = "true", *parameters: object) -> list[int]:
            query = f"""
                SELECT {key} FROM mining.{table} WHERE {condition}
                QUALIFY row_number() OVER (PARTITION BY {series} ORDER BY {key} DESC) > ?
                    AND epoch(now()) - epoch(created_at) >= ?
                ORDER BY {key}"""
            return [found for (found,) in tx.sql(query, *parameters, *limits)]

        needed = {job.request.run for job in Job.select(tx, Job.c.state.in_(UNFINISHED))}
        needed |= {entry.run_id for entry in Promotion.select(tx)}
        run_ids = old("run_id", "_runs", "name", "name = coalesce(?, name)", name)
        run_ids = [run_id for run_id in run_ids if run_id not in needed]
        analysis_ids = [] if name else old("analysis_id", "_analyses", "kind, table_name")
        # A job goes with what it stored. The others go by the same limits.
        empty = "finished_at IS NOT NULL AND result IS NULL"
        job_ids = [] if name else old("job_id", "_jobs", "kind, table_name, schedule", empty)
        stored = "SELECT job_id FROM mining._jobs WHERE run_id IN ?::BIGINT[] OR analysis_id IN ?::BIGINT[]"
        job_ids = sorted({*job_ids, *(job_id for (job_id,) in tx.sql(stored, run_ids, analysis_ids))})
        if not dry_run:
            doomed = {"run_id": run_ids, "analysis_id": analysis_ids, "job_id": job_ids, "parent_id": job_ids}
            places = [(table, key) for key in ("run_id", "analysis_id") for table in tx.tables_with(key)]
            places += [("mining._jobs", "job_id"), ("mining._stages", "parent_id"), ("mining._parts", "parent_id")]
            for table, key in places:
                tx.sql(f"DELETE FROM {table} WHERE {key} IN ?::BIGINT[]", doomed[key])
            seen.forget(tx)
    return {"run_ids": run_ids, "analysis_ids": analysis_ids, "jobs": len(job_ids), "dry_run": dry_run}

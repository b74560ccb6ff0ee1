"""The earlier run that a job rests on, and what its table has gained since."""

from dataclasses import replace

from service.jobs import inputs
from service.jobs.linked_pins import Plan
from service.jobs.protocol import Growth, Predecessor
from service.store import drift, links, runs, seen
from service.store.records import Job, Json, Pin, Run
from service.store.transaction import Transaction


def earlier_run(tx: Transaction, job: Job) -> Run | None:
    """A schedule starts from whichever run is live when its job begins, and from none at first."""
    wanted = str(job.request.run or job.request.options.get("start_from") or "")
    if wanted.isdecimal():
        return next(iter(Run.select(tx, run_id=int(wanted))), None)
    return runs.live(tx, wanted) if wanted else None


def sighting(tx: Transaction, pin: Pin, *, reads_all: bool = False) -> seen.Sighting:
    """A large linked table is not read for drift, so it has rows only if the caller `reads_all`."""
    if pin.plan:
        plan = Plan.from_json(pin.plan)
        is_read = reads_all or not seen.is_large(plan.files)
        files = links.opened(tx, plan.files, streamed=True) if is_read else links.described(tx, plan.files)
        rows = seen.Rows(inputs.linked_rows(plan, files), inputs.ROW_ID, files=plan.files, is_whole=plan.is_whole)
        return seen.Sighting(tx, rows)
    return seen.Sighting(
        tx, seen.Rows(inputs.rows(pin), inputs.ROW_ID, None if pin.copy else pin.table_name, pin.n_rows)
    )


def since(tx: Transaction, run: Run, job: Job, pin: Pin) -> Growth | None:
    """None unless the job starts from the run, and asks the same of its rows and some more."""

    def asked(options: Json) -> Json:
        return {name: value for name, value in options.items() if name != "start_from"}

    if not job.request.options.get("start_from") or asked(job.request.options) != asked(run.options):
        return None
    if pin.plan:
        plan = Plan.from_json(pin.plan)
        kept = seen.kept_files(tx, run.run_id, plan.files) if plan.is_whole else None
        rows_before = kept.n_rows if kept else None
    else:
        rows_before = sighting(tx, pin).rows_before(run)
    has_grown = rows_before and rows_before < pin.n_rows
    return Growth(run.run_id, rows_before, run.row_filter, run.estimate) if rows_before and has_grown else None


def with_earlier_first(tx: Transaction, plan: Plan, run_id: int) -> Plan:
    """The plan of a table that has grown since a run, in which the new files come last, whatever their names."""
    kept = {file.path for file in (seen.kept_files(tx, run_id, plan.files) or plan.files).files}
    return replace(plan, files=replace(plan.files, files=sorted(plan.files.files, key=lambda f: f.path not in kept)))


def predecessor(tx: Transaction, job: Job, pin: Pin) -> Predecessor | None:
    """The run that the job's would be compared with now."""
    if not (pin.plan and (run := drift.predecessor(tx, str(job.request.name), job.request.options["target"]))):
        return None
    paths = seen.new_files(tx, run.run_id, Plan.from_json(pin.plan).files)
    return Predecessor(run.run_id, run.model, run.options.get("weight"), (run.fingerprint, run.row_filter), paths)

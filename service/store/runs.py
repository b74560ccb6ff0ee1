"""Storing runs, and finding them again."""

from dataclasses import asdict

import sqlalchemy as sa
lazy import polars as pl

from miner.errors import InputError, nearest
from service.json_values import jsonable
from service.store import fingerprints, schema
from service.store.database import Database, Notify
from service.store.records import Run
from service.store.transaction import Row, Transaction
lazy from miner.results import Mining


def columns_and_tables(mining: Mining) -> tuple[Row, dict[str, pl.DataFrame]]:
    """The fields of a `Run` that the miner knows, and the run's frames by their tables."""
    model, reduction, estimate = mining.model, mining.reduction, mining.estimate
    run = {
        "target": model.target,
        "row_filter": mining.row_filter,
        "n_rows": mining.n_rows,
        "predictor": model.predictor,
        "default_decision": model.default_text,
        "positive": model.positive_text,
        "estimated_accuracy": getattr(estimate, "accuracy", None),
        "baseline": getattr(estimate, "baseline", None),
        "estimate_rows": estimate and estimate.rows,
        "estimate_method": estimate and estimate.method,
        "estimate": estimate and jsonable(asdict(estimate)),
        "notices": list(mining.notices),
        "model": model.to_json(),
    }
    lists = dict.fromkeys(("gammas", "gains", "significances"), pl.List(pl.Float64))
    reducts = [
        {"reduct_id": reduct_id, "beta": reduction.beta, **jsonable(asdict(reduct))}
        for reduct_id, reduct in enumerate(reduction.found, 1)
    ]
    frames = {
        "rules": model.rules_frame(),
        "conditions": model.conditions_frame(),
        "segments": model.segments_frame(),
        "points": model.points_frame(),
        "curves": model.curves_frame(),
        "reducts": pl.DataFrame(reducts, schema_overrides={"attributes": pl.List(pl.String), **lists}),
        "cuts": reduction.cuts,
        "attributes": reduction.attributes.join(mining.columns, "attribute", "left", maintain_order="left"),
    }
    return run, frames


def current(database: Database, notify: Notify, wanted: int | str | None, *, must_be_sole: bool = False) -> Run:
    """`find`, with a notice if its table has changed."""
    with database.transaction() as tx:
        run = find(tx, wanted, must_be_sole=must_be_sole)
    if notice := staleness(database, run):
        notify(notice)
    return run


def live(tx: Transaction, name: str) -> Run | None:
    """The name's run that was promoted last, or its newest if none ever was."""
    found = tx.sql("SELECT run_id FROM mining.live_runs WHERE name = ?", name) if tx.has_store else []
    return Run.select(tx, run_id=found[0][0])[0] if found else None


def find(tx: Transaction, wanted: int | str | None, *, must_be_sole: bool = False, newest: bool = False) -> Run:
    """The run with this id, or the live run of this name, or else that of the name which was mined last.

    With `newest`, a name stands for its newest run. `must_be_sole` refuses to choose between several names.
    """
    query = f"SELECT name, {'newest_run_id' if newest else 'run_id'} FROM mining.live_runs ORDER BY newest_run_id"
    by_name: dict[str, int] = dict(tx.sql(query)) if tx.has_store else {}
    if not by_name:
        raise InputError("The database holds no run yet. Make one with `roughmine mine SOURCE --target COLUMN`.")
    if wanted is None:
        if must_be_sole and len(by_name) > 1:
            listed = ", ".join(map(repr, sorted(by_name)))
            raise InputError(f"The database holds runs of several names. Choose one with --run: {listed}.")
        *_, run_id = by_name.values()
    elif str(wanted).isdecimal():
        run_id = int(wanted)
    elif wanted in by_name:
        run_id = by_name[wanted]
    else:
        raise InputError(f"There is no run named {wanted!r}. The nearest is {nearest(str(wanted), by_name)!r}.")
    found = Run.select(tx, run_id=run_id)
    if not found:
        raise InputError(f"There is no run {run_id}. The newest is {find(tx, None, newest=True).run_id}.")
    return found[0]


def rules(tx: Transaction, run_id: int) -> list[Row]:
    table = schema.rules
    return tx.execute(table.select().where(table.c.run_id == run_id).order_by(table.c.rank))


def frame(tx: Transaction, run: Run, name: str) -> list[Row]:
    """The rows of one of the frames that `columns_and_tables` gave."""
    return tx.execute(
        sa.text(f"FROM mining._{name} WHERE run_id = :run_id ORDER BY rowid").bindparams(run_id=run.run_id)
    )


def staleness(database: Database, run: Run) -> str | None:
    """A notice if the run's table no longer holds the rows that its figures were counted on."""
    table = run.table_name
    try:
        with database.transaction() as tx:
            if fingerprints.of_table(tx, table) == run.fingerprint:
                return None
        state = "has changed"
    except InputError:
        state = "is gone or cannot be read"
    return (
        f"Table {table!r} {state} since run {run.run_id}, so it no longer matches that run's figures. "
        "Mine again for fresh ones."
    )

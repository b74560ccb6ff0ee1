"""Verbs that read, compare, prune and copy what is stored."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from miner.errors import InputError
from miner.options import Options, option
from service.jobs.call import Call
from service.options import OnRun, argument
from service.verbs.base import verb
lazy from miner.model.ruleset import RuleSet
lazy from service.outputs import publishing
lazy from service.store import copying, drift, promotions, pruning, runs
lazy from service.store.transaction import DatabaseError


@dataclass(frozen=True, kw_only=True)
class Diff(Options):
    old: str | None = argument("The earlier run. Alone, a run to compare with the one that was live before.", None)
    new: str | None = argument("The later run.", None)


@dataclass(frozen=True, kw_only=True)
class Promote(Options):
    run: str = argument("A run's id, or a name for the newest run of that name.")
    reason: str | None = option("Why, for the log of promotions.", None)


@dataclass(frozen=True, kw_only=True)
class Rollback(Options):
    name: str = argument("The name of the runs.")
    reason: str | None = option("Why, for the log of promotions.", None)

    def __post_init__(self) -> None:
        if self.name.isdecimal():
            raise InputError(f"rollback takes a name. To go back to run {self.name}: roughmine promote {self.name}")


@dataclass(frozen=True, kw_only=True)
class Prune(Options):
    keep: int | None = option("Keep this many of each name's newest runs.", None, minimum=1)
    older_than: float | None = option("Keep what is younger than this many days.", None)
    name: str | None = option("Prune only the runs of this name.", None)
    dry_run: bool = option("Say what would go, and delete nothing.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keep is None and self.older_than is None:
            raise InputError("Say what to prune, with --keep N, --older-than DAYS or both.")
        if self.older_than is not None and not 0 <= self.older_than < 1e6:
            raise InputError(f"--older-than must be a number of days from 0, not {self.older_than!r}.")


@dataclass(frozen=True, kw_only=True)
class Snapshot(Options):
    out: str = option("The DuckDB file to write.")

    def __post_init__(self) -> None:
        if not self.out:
            raise InputError("--out needs a file's name.")


@dataclass(frozen=True, kw_only=True)
class Publish(Options):
    to: str = argument("A target of the configuration file, or without a server a PostgreSQL or SQLite URL.")


@verb("rules", OnRun, json_key="rules")
def rules(call: Call, request: OnRun) -> Any:
    """Show a run's rules, by default the live run's."""
    run = runs.current(call.database, call.notify, request.run)
    model = RuleSet.from_json(run.model)
    with call.database.transaction() as tx:
        frames: dict[str, Any] = {name: runs.frame(tx, run, name) for name in ("segments", "points")}
        frames |= {"rules": runs.rules(tx, run.run_id), "places": model.places}
    return {name: value for name, value in vars(run).items() if name != "model"} | model.about_target | frames


@verb("diff", Diff)
def diff(call: Call, request: Diff) -> Any:
    """Show the rules that came, went or shifted between two runs."""
    with call.database.transaction() as tx:
        new = runs.find(tx, request.new or request.old, newest=not request.new)
        old = runs.find(tx, request.old) if request.new else drift.previous(tx, new)
        if old is None:
            raise InputError(
                f"Run {new.run_id} is the first named {new.name!r} with target {new.target!r}. "
                "Name two runs to compare."
            )
        compared = drift.between(call.notify, tx, old, new)
    # The table may have lost a column that the run's filter names.
    with suppress(DatabaseError), call.database.transaction() as tx:
        return compared | {"flags": drift.flags(tx, old, new)}
    return compared | {"flags": None}


@verb("promote", Promote, writes=True)
def promote(call: Call, request: Promote) -> Any:
    """Make a run the live one of its name. From then on, later runs are only proposals."""
    with call.database.changing_jobs() as tx:
        run = runs.find(tx, request.run, newest=True)
        if promotions.promoted(tx, run.name) == run.run_id:
            call.notify(f"Run {run.run_id} is live already, so nothing has changed.")
            return vars(promotions.log(tx, run.name)[-1])
        return vars(promotions.promote(tx, run, call.user, request.reason))


@verb("rollback", Rollback, writes=True)
def rollback(call: Call, request: Rollback) -> Any:
    """Go back to the run that was promoted before the live one."""
    with call.database.changing_jobs() as tx:
        return vars(promotions.roll_back(tx, runs.find(tx, request.name).name, call.user, request.reason))


@verb("prune", Prune, writes=True)
def prune(call: Call, request: Prune) -> Any:
    """Delete old runs. Each name's newest run stays, as does any that was ever promoted."""
    return pruning.prune(call.database, request.keep, request.older_than, request.name, dry_run=request.dry_run)


@verb("snapshot", Snapshot)
def snapshot(call: Call, request: Snapshot) -> Any:
    """Write a consistent copy of the database, even while a server owns it."""
    assert call.out
    call.progress("Copying the database", 0)
    copying.snapshot(call.database, call.out)
    return {"out": request.out, "bytes": call.out.stat().st_size}


@verb("publish", Publish, writes=True)
def publish(call: Call, request: Publish) -> Any:
    """Copy the `mining` views and the live rules' SQL to PostgreSQL or SQLite."""
    call.progress("Publishing", 0)
    return publishing.publish(call.jobs, request.to, call.notify)

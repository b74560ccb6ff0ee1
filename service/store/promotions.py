"""The log of promotions. Entries are only ever added, and a name's last one says which run is live."""

from miner.errors import InputError
from service.store.records import Promotion, Run
from service.store.transaction import Transaction


def log(tx: Transaction, name: str) -> list[Promotion]:
    return Promotion.fetch(tx, Promotion.table.select().filter_by(name=name).order_by("promotion_id"))


def promoted(tx: Transaction, name: str) -> int | None:
    """The id of the name's live run, if a promotion chose it."""
    [(run_id,)] = tx.sql("SELECT arg_max(run_id, promotion_id) FROM mining._promotions WHERE name = ?", name)
    return int(run_id) if run_id else None


def promote(tx: Transaction, run: Run, by: str, reason: str | None) -> Promotion:
    return _add(tx, run.name, "promote", run.run_id, by, reason)


def not_undone(tx: Transaction, name: str) -> list[int]:
    """The runs whose promotions still stand, the live one last."""
    standing: list[int] = []
    for entry in log(tx, name):
        standing = [*standing, entry.run_id] if entry.action == "promote" else standing[:-1]
    return standing


def roll_back(tx: Transaction, name: str, by: str, reason: str | None) -> Promotion:
    """Undo the last promotion that still stands, so that each rollback goes one further back."""
    if len(standing := not_undone(tx, name)) < 2:
        cause = f"no run was promoted before run {standing[0]}" if standing else "none of its runs was ever promoted"
        raise InputError(f"{name!r} cannot be rolled back, as {cause}. Choose a run with `roughmine promote RUN`.")
    return _add(tx, name, "rollback", standing[-2], by, reason)


def _add(tx: Transaction, name: str, action: str, run_id: int, by: str, reason: str | None) -> Promotion:
    entry = Promotion(
        promotion_id=tx.sql("SELECT coalesce(max(promotion_id), 0) + 1 FROM mining._promotions")[0][0],
        name=name,
        action=action,
        run_id=run_id,
        previous_run_id=promoted(tx, name),
        promoted_by=by,
        reason=reason,
        created_at=tx.now(),
    )
    entry.insert(tx)
    return entry

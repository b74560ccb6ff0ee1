"""How a run's rules fare on stored rows: on all of them, on the new ones, and beside another run's."""

from collections.abc import Callable

from miner.errors import InputError
from miner.figures import shares
from miner.figures.deviations import deviations
from miner.figures.measurement import count_on, with_figures
from miner.figures.tally import flagged_apart, tally
from miner.figures.unseen import means
from miner.model.rules import Figures
from miner.model.ruleset import RuleSet
from miner.model.sql import identifier
from miner.work import Shards
from service.errors import FaultError
from service.limits import FIGURES, NUMERIC_FIGURES
from service.store.records import Fared, Json, Run
from service.store.seen import FEWEST_NEW_ROWS
from service.store.shards import StoredShards
from service.store.transaction import DatabaseError, Transaction

Weighed = tuple[RuleSet, str | None]
"""A run's rules, and its column of weights."""

_NEW = "temp.main.roughmine_new_rows"
NO_SCORES: Json = {"new_rows": None} | shares.spelt_out(dict.fromkeys(FIGURES + NUMERIC_FIGURES), "new_")
NO_RULE_SCORES: Json = (
    {"new_strength": None} | shares.spelt_out(dict.fromkeys(FIGURES[:-1]), "new_") | means(None, None, "new_")
)


def fare(earlier: Weighed, later: Weighed, rows: Shards, unseen: Shards | None) -> Fared:
    """How the earlier rules do on the later run's `rows`, and on those of them that are new, if that can be told."""
    (model, weight), accuracy, figures = earlier, None, tuple[Figures, ...]()
    if _logic(*earlier) == _logic(*later) and later[0].places and not later[0].is_numeric:
        accuracy, figures = _accuracy(later[0]), later[0].figures
    elif counts := _if_readable(lambda: count_on(model, rows, weight=weight)):
        accuracy, figures = None if model.is_numeric else counts.accuracy, with_figures(model, counts).figures
    return Fared(accuracy, figures, *_on_new_rows(model, weight, unseen)) if unseen else Fared(accuracy, figures)


def copy_of_new(tx: Transaction, model: RuleSet, weight: str | None, rows: str) -> Shards:
    """Telling which rows are new is the slow part, and they are read twice."""
    read = {model.target, weight, model.event and model.event.name}
    read |= {c.attribute for rule in model.rules for c in rule.conditions}
    columns = ", ".join(identifier(name) for name in tx.columns(rows) if name in read) or "NULL"
    tx.sql(f"CREATE OR REPLACE TEMP TABLE {_NEW} AS SELECT {columns} FROM {rows}")
    return StoredShards(tx, _NEW)


def _logic(model: RuleSet, weight: str | None) -> object:
    """Runs that agree in this have the same counts on any rows."""
    rules = [(rule.conditions, rule.label, rule.decides, rule.weight) for rule in model.rules]
    outcomes = model.target, model.classes, model.bins, model.predictor, model.predicts.labels
    return rules, outcomes, model.readings, weight


def _accuracy(model: RuleSet) -> float:
    predictor = model.predicts
    places = zip(model.places, predictor.labels, strict=True)
    right = (own if label == model.positive or not predictor.ranks else rows - own for (rows, own), label in places)
    return sum(right) / sum(model.class_rows)


def _on_new_rows(model: RuleSet, weight: str | None, shards: Shards) -> tuple[Json, list[Json]]:
    """The model's scores, and each rule's."""
    n_rows = shards.n_rows
    if n_rows < FEWEST_NEW_ROWS or not (counts := _if_readable(lambda: count_on(model, shards, weight=weight))):
        return NO_SCORES | {"new_rows": n_rows}, []
    figures = with_figures(model, counts).figures
    if model.is_numeric:
        scores = deviations(model, shards, weight).spelt_out("new_")
        of_rules = [means(own, mined, "new_") for own, mined in zip(figures, model.figures, strict=True)]
    else:
        scores = shares.spelt_out(shares.of_model(model, tally(model, shards, weight)), "new_")
        of_rules = [shares.spelt_out(own, "new_") for own in shares.of_rules(model, counts)]
    strengths = ({"new_strength": round(own.strength)} for own in figures)
    return (
        NO_SCORES | {"new_rows": n_rows} | scores,
        [NO_RULE_SCORES | strength | own for strength, own in zip(strengths, of_rules, strict=True)],
    )


def flags(tx: Transaction, old: Run, new: Run, rows: str) -> Json | None:
    """How many rows each run alone flags, and their rate of the outcome. The runs must flag the same class."""
    if old.positive is None or (old.target, old.positive) != (new.target, new.positive):
        return None
    earlier, later = RuleSet.from_json(old.model), RuleSet.from_json(new.model)
    sums = _if_readable(lambda: flagged_apart(earlier, later, StoredShards(tx, rows), new.options.get("weight")))
    if sums is None:
        return None
    return {
        name: {"rows": round(flagged), "positive": round(positive), "rate": positive / flagged if flagged else None}
        for name, (flagged, positive) in zip(("neither", "only_old", "only_new", "both"), sums.tolist(), strict=True)
    }


def _if_readable[Result](count: Callable[[], Result]) -> Result | None:
    """Nothing if a column that the rules read is gone, or of another type."""
    try:
        return count()
    except DatabaseError, FaultError:
        raise
    except InputError:
        return None

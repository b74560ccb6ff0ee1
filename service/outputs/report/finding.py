"""The top of a report: what the run found, in plain words, and the terms on which it was mined."""

from collections.abc import Iterator
from dataclasses import dataclass

from miner.model.conditions import Condition, words
from miner.model.predicates import predicate
from miner.model.prose import premise
from miner.model.rules import ABSTAIN
from miner.model.ruleset import RuleSet
from service.outputs.report import risk
from service.outputs.report.shares import in_so_many, percent, rate
from service.outputs.wording import beyond_accuracy, count
from service.store.records import Run
from service.store.transaction import Row

LONGEST_PREMISE = 150
# A scorecard's very highest totals have too few rows to quote.
_TOP_SHARE = 0.05
# Nobody says "109 in 110".
_NEARLY_ALL = 0.95
_PARTS = {0.1: "tenth", 0.2: "fifth", 0.5: "half"}


@dataclass(frozen=True)
class Finding:
    """The headline is a `claim` that ends in its `figures`. Sentences of `detail` follow it."""

    claim: str
    figures: str
    detail: str


def outcome(model: RuleSet) -> str:
    return f"{model.target} = {words(model.classes[model.positive or 0])}"


def finding(model: RuleSet, estimate: Row | None, gains: Row | None) -> Finding:
    if not model.deciding:
        claim, figures, detail = f"No rule was found that predicts {model.target}.", "", model.predicts.in_words()
    elif model.predicts.ranks:
        claim, figures, detail = (_top_segment if model.predicts.is_list else _top_scores)(model)
    else:
        claim, figures, detail = _accuracy(model, estimate)
    # Unanswered rows are among the terms.
    cost = beyond_accuracy(estimate | {"abstained": 0}) if estimate else ""
    sentences = (detail, _riskiest(model, gains) if gains else "", cost)
    return Finding(claim, figures, " ".join(filter(None, sentences)))


def _top_segment(model: RuleSet) -> tuple[str, str, str]:
    top = max(risk.places(model), key=lambda segment: segment["value"])
    where = premise(model.deciding[0].conditions)
    if top["rank"] > 1 or len(where) > LONGEST_PREMISE:
        place = f"in segment {top['rule_id']}" if top["rule_id"] else "where no rule matches"
    else:
        place = f"where {where}"
    detail = f"That segment has {top['rows']:,} of the {count(round(sum(model.class_rows)), 'row')}."
    return f"The rate of {outcome(model)} is highest {place}:", _against(top["value"], risk.base_rate(model)), detail


def _top_scores(model: RuleSet) -> tuple[str, str, str]:
    totals = model.points_frame().to_dicts()
    last = next(total for total in totals if total["running_share"] >= _TOP_SHARE)
    top = [total for total in totals if total["points"] >= last["points"]]
    chance = sum(total["value"] * total["rows"] for total in top) / sum(total["rows"] for total in top)
    first = model.deciding[0]
    where = premise(first.conditions)
    heaviest = f"where {where}" if len(where) <= LONGEST_PREMISE else "by rule 1"
    return (
        f"The rate of {outcome(model)} is highest at {count(last['points'], 'point')} or more:",
        _against(chance, risk.base_rate(model)),
        f"{percent(last['running_share'])} of rows reach that. The most points, {first.weight}, are given {heaviest}.",
    )


def _against(share: float, overall: float) -> str:
    if not (0 < overall < share < _NEARLY_ALL) or in_so_many(share) == in_so_many(overall):
        return f"{rate(share)}, against {rate(overall)} overall."
    return f"about {in_so_many(share)}, against {in_so_many(overall)} overall."


def _riskiest(model: RuleSet, gains: Row) -> str:
    share, held = gains["quoted"]["share"], gains["quoted"]["held"]
    part = _PARTS.get(share, f"{share:.0%}")
    return f"On {gains['tested']}, the riskiest {part} holds {held:.0%} of those with {outcome(model)}."


def _accuracy(model: RuleSet, estimate: Row | None) -> tuple[str, str, str]:
    many = len(model.deciding) > 1
    claim = f"{count(len(model.deciding), 'rule')} {'predict' if many else 'predicts'} {model.target}"
    if not estimate:
        return f"{claim}, but no rows were left out to test {'them' if many else 'it'}.", "", _busiest(model)
    right = f"right on {percent(estimate['accuracy'])} of {estimate['tested']}"
    if estimate["abstained"]:
        figures = f"{right}, with {percent(estimate['abstained'] / estimate['rows'])} left unanswered."
    else:
        figures = f"{right}, against a baseline of {percent(estimate['baseline'])}."
    return f"{claim}:", figures, _busiest(model)


def _busiest(model: RuleSet) -> str:
    """The rule that gets most rows right, among those of the positive class, or else of any but the default."""
    is_placed = model.predicts.is_list and model.places
    counts = model.places[1:] if is_placed else [(each.strength, each.support) for each in model.figures]
    rules = list(zip(model.deciding, counts, strict=False))
    rule, (rows, right) = max(
        rules, key=lambda pair: (pair[0].label == model.positive, pair[0].label != model.default, pair[1][1])
    )
    where = premise(rule.conditions)
    if not (rows and 0 < len(where) <= LONGEST_PREMISE):
        return ""
    earlier = " and no earlier rule applies" if rows != model.figures[model.rules.index(rule)].strength else ""
    decision = f"{model.target} is {words(model.classes[rule.label])}"
    return f"Where {where}{earlier}, {decision} in {round(right):,} of {count(round(rows), 'row')}."


def terms(run: Run, model: RuleSet, estimate: Row | None) -> Iterator[tuple[str, str]]:
    """Whatever changes the meaning of the figures, each with a label."""
    options = run.options
    if where := own_filter(run, model):
        yield "Filter", f"only rows where {where}"
    if share := options.get("flag"):
        yield "Flag budget", f"the riskiest rows, up to {100 * share:g}% of all"
    if share := options.get("min_precision"):
        yield "Least precision", f"rows are flagged while {100 * share:g}% of them have {outcome(model)}"
    if costs := _costs(options):
        yield "Costs", costs
    if not model.is_numeric and (unanswered := _unanswered(model, estimate)):
        yield "Unanswered", unanswered
    if column := options.get("weight"):
        yield "Weights", f"each row counts by its {column}"
    if column := options.get("time"):
        yield "Tested", f"on the latest rows by {column}"
    if column := options.get("group"):
        yield "Tested", f"with the rows of each {column} kept together"
    if directions := options.get("monotone"):
        verbs = {"up": "never lowers", "down": "never raises"}
        moved = {"number": model.target, "time": "the hazard"}.get(model.target_kind, "the rate")
        yield "Monotone", ", ".join(f"a higher {name} {verbs[way]} {moved}" for name, way in directions.items())


def own_filter(run: Run, model: RuleSet) -> str | None:
    """The user's part of the run's filter, whose other part asks for an outcome."""
    own = predicate(Condition(model.target, model.target_type, "is not null", reading=model.reading(model.target)))
    if run.row_filter.endswith(ending := f") AND {own}"):
        return run.row_filter[1 : -len(ending)]
    # An earlier release may have spelt its own part in another way.
    return run.row_filter if run.row_filter != own and run.row_filter.startswith("(") else None


def _costs(options: Row) -> str:
    parts = [f"missing a row of {name} costs {cost:g}" for name, cost in options.get("cost", {}).items()]
    if options.get("balance"):
        parts.append("a mistake costs more the rarer its class is")
    elif parts or options.get("defer") is not None:
        parts.append("any other mistake costs 1" if parts else "a mistake costs 1")
    if options.get("defer") is not None:
        parts.append(f"giving no answer costs {options['defer']:g}")
    return ", ".join(parts)


def _unanswered(model: RuleSet, estimate: Row | None) -> str:
    if estimate and estimate["abstained"]:
        left = f"{percent(estimate['abstained'] / estimate['rows'])} of {estimate['tested']} get no prediction"
        right = estimate["decided_accuracy"]
        return left if right is None else f"{left}, and {percent(right)} of the others are right"
    if model.places and model.default == ABSTAIN and (rows := model.places[0][0]):
        return f"{percent(rows / sum(model.class_rows))} of the mined rows get no prediction"
    return ""

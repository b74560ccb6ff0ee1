"""The rule stage as a whole: search the superreduct's granules and word the rules."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from miner import tuning
from miner.cuts.discretise import Bins
from miner.errors import InputError, require_columns
from miner.kernels import Array, each
from miner.model.conditions import words
from miner.model.predictors.vote import POINTS
from miner.model.rules import ABSTAIN, Shares
from miner.model.ruleset import Rule, RuleSet
from miner.model.scoring import class_shares
from miner.model.significance import log_alternatives, p_value
from miner.options import MineOptions, Preset
from miner.options.base import flag
from miner.options.rules import RANKING
from miner.progress import Progress, quiet
from miner.rules.carried import Carried, Start
from miner.rules.cost_search import three_way_list, without_lucky_rules
from miner.rules.costs import Costs
from miner.rules.describe import describe
from miner.rules.likelihood import BINOMIAL, falling_means
from miner.rules.numeric import NumberRisk, TimeRisk
from miner.rules.objectives import weigh_by_costs
from miner.rules.risk import Risk
from miner.rules.scorecard_search import find_scorecard
from miner.rules.search import Draft, Search
from miner.rules.segment_search import find_segments
from miner.rules.shortlist import priced, short_list
from miner.rules.space import Space, build_spaces
from miner.rules.steady import steady_list
from miner.rules.vote import boost
from miner.rules.wording import conditions_of
from miner.tables.sampling import Sample
from miner.tables.table import DecisionTable
from miner.work import Runner, step

_CLASSES_A_STEP = 16
_SIGNS = {"up": 1, "down": -1, None: 0}
_RISKS: dict[str, type[Risk]] = {"classes": Risk, "number": NumberRisk, "time": TimeRisk}


@dataclass(frozen=True)
class _Setting:
    """All that the rule search rests on. `sample` holds the attributes of `bins`, the best reduct's first."""

    sample: Sample
    bins: tuple[Bins, ...]
    n_reduct: int
    n_values: dict[str, int]
    class_rows: Array
    positive: int | None
    options: MineOptions

    @cached_property
    def spaces(self) -> tuple[Space, Space]:
        """With an entry for each sampled row, and for each granule."""
        return build_spaces(self.bins, self.sample)

    def search(self, space: Space) -> Search:
        options = self.options
        accuracy, rng = 0.0 if options.beta is None else 1 - options.beta, np.random.default_rng(options.seed)
        signs = tuple(_SIGNS[options.monotone.get(bins.attribute.name)] for bins in self.bins)
        search = Search(space, tuple(range(self.n_reduct)), options, accuracy, rng, positive=self.positive, signs=signs)
        return search if self.sample.outcomes is None else replace(search, positive=1, has_classes=False)


def model_of(table: DecisionTable, rules: Sequence[Rule], default: int, left: Array) -> RuleSet:
    """A first-match list for the table. `left` weighs the classes where no rule matches."""
    decision, class_rows = table.decision, tuple(table.class_rows.tolist())
    if decision.is_numeric:
        model = RuleSet(decision.name, decision.type, (), (sum(class_rows),), tuple(rules), 0, "segments")
        return replace(
            model, target_kind=decision.kind, event=decision.event, default_value=1.0, centre=decision.centre
        )
    model = RuleSet(decision.name, decision.type, decision.classes, class_rows, tuple(rules), default)
    return replace(model, default_shares=class_shares(left, ABSTAIN), positive=decision.positive)


def preset_for(table: DecisionTable, options: MineOptions) -> Preset:
    """The preset that the options settle. It is still auto if it depends on how cleanly the classes part."""
    _check_classes(table, options)
    if options.preset != "auto":
        return options.preset
    if options.flag or options.min_precision or table.decision.is_numeric:
        return "segments"
    is_tiny = table.class_rows.sum() < tuning.TINY_TABLE
    return (
        "short" if table.decision.positive is None or options.beta is not None or options.defer or is_tiny else "auto"
    )


def _check_classes(table: DecisionTable, options: MineOptions) -> None:
    asked = [f"--preset {options.preset}"] * (options.preset in RANKING)
    asked += [flag(name) for name in ("flag", "min_precision", "monotone") if getattr(options, name)]
    if asked and table.decision.positive is None and not table.decision.is_numeric:
        name, classes = table.decision.name, table.decision.classes
        raise InputError(
            f"{asked[0]} is about one class, and {name} has {len(classes):,}. "
            f"Name it, as in --positive {words(classes[int(table.class_rows.argmin())])}."
        )
    require_columns(options.monotone, table.source.columns, "--monotone")
    for attribute in table.attributes:
        if attribute.name in options.monotone and not attribute.ordered:
            raise InputError(
                f"--monotone needs an order, but column {attribute.name!r} has none. Give it with --order."
            )


def generate_rules(
    table: DecisionTable,
    sample: Sample,
    bins: Sequence[Bins],
    n_reduct: int,
    n_values: dict[str, int],
    options: MineOptions,
    runner: Runner,
    start: Start,
) -> RuleSet:
    """Rules, as yet without figures, on the attributes of `bins`. `n_values` is for `p_value`."""
    costs, preset, positive = Costs.of(table, options), preset_for(table, options), table.decision.positive
    model = model_of(table, (), costs.decide(table.class_rows), table.class_rows)
    ranks = preset in ("auto", *RANKING)
    if not bins:
        rate = 1.0 if model.is_numeric else float(table.class_rows[positive or 0] / table.class_rows.sum())
        return _ranking(model, preset, (), float(f"{rate:.9g}")) if ranks else model
    setting = _Setting(sample, tuple(b.bare() for b in bins), n_reduct, n_values, table.class_rows, positive, options)
    by_row, search = setting.spaces[0], setting.search(setting.spaces[1])

    def carried(search: Search) -> Carried:
        assert sample.rows is not None
        return Carried(start, search, table.frame, sample.rows)

    if ranks:
        risk = _RISKS[table.decision.kind].of(search, by_row, sample.values)
        if preset != "auto" or not risk.is_clean:
            return _ranked(model, preset, risk, carried(risk.on_rows))
    if preset == "accurate":
        model = _voting(model, search if costs.are_equal else weigh_by_costs(search, by_row, costs.mistakes)[0], costs)
    else:
        model = _listing(model, search, sample.values, costs, carried(setting.search(by_row)))
    labels = sorted(set(range(len(model.classes))) - {rule.label for rule in model.rules})
    groups = [labels[start : start + _CLASSES_A_STEP] for start in range(0, len(labels), _CLASSES_A_STEP)]
    described = runner.spread(describe_classes, groups, setting, sample.values.size if len(groups) > 1 else 0)(quiet)
    return replace(model, rules=(*model.rules, *(rule for rules in described for rule in rules)))


def _rule(search: Search, draft: Draft, **outcome: Any) -> Rule:
    """A rule that was given keeps its key and origin."""
    return (
        replace(draft.known, **outcome) if draft.known else Rule(conditions_of(search, draft), draft.label, **outcome)
    )


def _retired(carried: Carried) -> tuple[Rule, ...]:
    return tuple(draft.known for draft in carried.retired if draft.known)


def _ranking(model: RuleSet, preset: Preset, rules: Iterable[Rule], rate: float) -> RuleSet:
    """The cut is chosen once the rules have been counted on all rows."""
    predictor = "scorecard" if preset == "scorecard" else "segments"
    return replace(model, rules=tuple(rules), predictor=predictor, default_shares=(), default_value=rate)


def _ranked(model: RuleSet, preset: Preset, risk: Risk, carried: Carried) -> RuleSet:
    search, budget = risk.search, risk.search.options.budget_share
    model = replace(model, cut=carried.earlier.cut if carried.earlier else model.cut, **risk.fields)
    if preset == "scorecard":
        scored, rate = find_scorecard(risk, carried)
        rules = (_rule(search, draft, **risk.scored(draft, points)) for draft, points in scored)
        return _ranking(replace(model, retired=_retired(carried)), preset, rules, risk.value(rate))
    if budget and len(risk.by_row.codes) < sum(model.class_rows):
        budget *= max(1 - tuning.BORDER_ERRORS / math.sqrt(budget * len(risk.by_row.codes)), 0.5)
    (drafts, rates), flags_fixed = find_segments(risk, budget, carried), search.has_classes and not budget
    marks = ((draft.is_fixed and flags_fixed) or (draft.known and draft.known.flagged) for draft in drafts)
    rules = (
        _rule(search, draft, value=risk.value(rate), flagged=mark)
        for draft, rate, mark in zip(drafts, rates, marks, strict=False)
    )
    return _ranking(replace(model, retired=_retired(carried)), preset, rules, risk.value(rates[-1]))


def _voting(model: RuleSet, search: Search, costs: Costs) -> RuleSet:
    space, (offsets, lead) = search.space, costs.lead()
    rounds = tuning.VOTE_ROUNDS * (space.weights.sum() / tuning.VOTE_ROWS) ** tuning.VOTE_ROWS_POWER
    vote = boost(search, rounds, tuning.VOTE_RATE, limited=True)
    base = np.rint((vote.base + offsets - (vote.base + offsets).min()) * POINTS).astype(int)
    rules = tuple(
        Rule(conditions_of(search, draft), draft.label, weight=round(weight * POINTS)) for draft, weight in vote.rules
    )
    margin, (second, first), tilts = round(lead * POINTS), np.sort(base)[-2:], np.log(costs.mistakes) + offsets
    return replace(
        model,
        rules=rules,
        predictor="vote",
        base_weights=tuple(base.tolist()),
        default=int(base.argmax()) if first - second >= margin else ABSTAIN,
        default_shares=(),
        margin=margin,
        tilts=tuple(tilts.tolist()) if np.ptp(tilts) else (),
    )


def _listing(model: RuleSet, search: Search, values: Array, costs: Costs, carried: Carried) -> RuleSet:
    by_row = carried.search.space
    drafts, default = three_way_list(search, by_row, values, costs) if costs.may_defer else None, ABSTAIN
    if drafts is None:
        search = replace(search, default=1 - search.labels[0]) if any(search.signs) else search
        weighed, rows = (search, by_row) if costs.are_equal else weigh_by_costs(search, by_row, costs.mistakes)
        if carried.earlier:
            kept = [rule for rule in carried.living if not rule.is_fixed]
            listed = priced(replace(weighed, space=rows), [*carried.fixed, *kept], carried.earlier.default)
            steady_list(listed, values, carried)
            model = replace(model, retired=_retired(carried))
        else:
            listed = without_lucky_rules(short_list(weighed, rows, values))
            if carried.fixed:
                listed.rules[:0] = carried.fixed
                steady_list(listed, values, carried)
        drafts, default = listed.rules, listed.default
    counts, left = [], by_row.everything
    for cover in (*(draft.cover for draft in drafts), left):
        counts.append(by_row.class_weights(cover & left))
        left = left & ~cover
    # Only without costs is the decided class the likeliest.
    labels = [label if costs.are_equal else ABSTAIN for label in (*(draft.label for draft in drafts), default)]
    shares = list(map(class_shares, counts, labels, strict=True))
    shares = _falling(shares, counts, search.labels[0]) if any(search.signs) else shares
    rules = (_rule(search, d, shares=own) for d, own in zip(drafts, shares, strict=False))
    return replace(model, rules=tuple(rules), default=default, default_shares=shares[-1])


def _falling(shares: list[Shares], counts: list[Array], positive: int) -> list[Shares]:
    """A row that meets more rules of a monotone list must not get a lower probability."""
    sizes, means = np.sum(counts, axis=1) + 1, np.empty(len(counts))
    rates = [(1 + dict(own).get(positive, 0) - dict(own).get(1 - positive, 0)) / 2 for own in shares]
    falling_means(np.column_stack([sizes, sizes * rates]), 0.0, means, BINOMIAL)
    return [tuple(sorted({positive: rate, 1 - positive: 1 - rate}.items())) for rate in means.round(9).tolist()]


@step
def describe_classes(labels: Sequence[int], setting: _Setting, progress: Progress) -> list[Rule]:
    space, tiny, n_values = setting.spaces[0], setting.class_rows.sum() < tuning.TINY_TABLE, setting.n_values
    search, values, class_rows = setting.search(space), setting.sample.values, setting.class_rows.tolist()
    price = tuning.TINY_EVIDENCE if tiny else math.log(sum(n_values.values()))

    def worded(draft: Draft) -> Rule:
        return Rule(conditions_of(search, draft), draft.label, decides=False)

    def is_significant(draft: Draft) -> bool:
        strength, support = map(round, space.counts(draft.cover, draft.label))
        alternatives = log_alternatives(conditions_of(search, draft), n_values, len(class_rows))
        return tiny or p_value(class_rows, draft.label, strength, support, alternatives) < tuning.SIGNIFICANT

    described = each(
        lambda label: list(describe(search, values, label, price, is_significant)), labels, space.codes.size
    )
    return [worded(draft) for drafts in described for draft in drafts]

"""The rule stage as a whole: search the superreduct's granules and word the rules."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from miner import tuning
from miner.cuts.discretise import Bins
from miner.kernels import Array, each
from miner.model.predictors import ABSTAIN, POINTS
from miner.model.ruleset import Rule, RuleSet
from miner.model.scoring import class_shares
from miner.model.significance import log_alternatives, p_value
from miner.options import MineOptions
from miner.progress import Progress, quiet
from miner.rules.cost_search import three_way_list, without_lucky_rules
from miner.rules.costs import Costs
from miner.rules.describe import describe
from miner.rules.objectives import weigh_by_costs
from miner.rules.search import Draft, Search
from miner.rules.shortlist import short_list
from miner.rules.space import Space, build_spaces
from miner.rules.vote import boost
from miner.rules.wording import conditions_of
from miner.tables.sampling import Sample
from miner.tables.table import DecisionTable
from miner.work import Runner, step

_CLASSES_A_STEP = 16


@dataclass(frozen=True)
class _Setting:
    """All that the rule search rests on. `sample` holds the attributes of `bins`, the best reduct's first."""

    sample: Sample
    bins: tuple[Bins, ...]
    n_reduct: int
    n_values: dict[str, int]
    class_rows: Array
    options: MineOptions

    @cached_property
    def spaces(self) -> tuple[Space, Space]:
        """With an entry for each sampled row, and for each granule."""
        return build_spaces(self.bins, self.sample)

    def search(self, space: Space) -> Search:
        options = self.options
        accuracy = 0.0 if options.beta is None else 1 - options.beta
        return Search(space, tuple(range(self.n_reduct)), options, accuracy, np.random.default_rng(options.seed))


def model_of(table: DecisionTable, rules: Sequence[Rule], default: int, left: Array) -> RuleSet:
    """A first-match list for the table. `left` weighs the classes where no rule matches."""
    decision, class_rows = table.decision, tuple(table.class_rows.tolist())
    shares = class_shares(left, default)
    return RuleSet(
        decision.name, decision.type, decision.classes, class_rows, tuple(rules), default, default_shares=shares
    )


def generate_rules(
    table: DecisionTable,
    sample: Sample,
    bins: Sequence[Bins],
    n_reduct: int,
    n_values: dict[str, int],
    options: MineOptions,
    runner: Runner,
) -> RuleSet:
    """Rules, as yet without figures, on the attributes of `bins`. `n_values` is for `p_value`."""
    costs = Costs.of(table, options)
    default = costs.decide(table.class_rows)
    model = model_of(table, (), default, table.class_rows * costs.mistakes)
    if not bins:
        return model
    setting = _Setting(sample, tuple(b.bare() for b in bins), n_reduct, n_values, table.class_rows, options)
    by_row, search = setting.spaces[0], setting.search(setting.spaces[1])
    defers = costs.may_defer and options.preset == "short"
    if defers and (drafts := three_way_list(search, by_row, sample.values, costs)) is not None:
        model = _first_match(model, by_row, drafts, ABSTAIN, lambda cover: by_row.rows_by_class(cover) * costs.mistakes)
    else:
        if not costs.are_equal:
            search, by_row = weigh_by_costs(search, by_row, costs.mistakes)
        if options.preset == "accurate":
            model = _voting(model, search, costs)
        else:
            listed = without_lucky_rules(short_list(search, by_row, sample.values))
            model = _first_match(model, by_row, listed.rules, listed.default, by_row.class_weights)
    labels = sorted(set(range(len(model.classes))) - {rule.label for rule in model.rules})
    groups = [labels[start : start + _CLASSES_A_STEP] for start in range(0, len(labels), _CLASSES_A_STEP)]
    described = runner.spread(describe_classes, groups, setting, sample.values.size if len(groups) > 1 else 0)(quiet)
    return replace(model, rules=(*model.rules, *(rule for rules in described for rule in rules)))


def _voting(model: RuleSet, search: Search, costs: Costs) -> RuleSet:
    space, (offsets, lead) = search.space, costs.lead()
    rounds = tuning.VOTE_ROUNDS * (space.weights.sum() / tuning.VOTE_ROWS) ** tuning.VOTE_ROWS_POWER
    vote = boost(search, rounds, tuning.VOTE_RATE, limited=True)
    base = np.rint((vote.base + offsets - (vote.base + offsets).min()) * POINTS).astype(int)
    rules = tuple(
        Rule(conditions_of(space, draft), draft.label, weight=round(weight * POINTS)) for draft, weight in vote.rules
    )
    margin, (second, first) = round(lead * POINTS), np.sort(base)[-2:]
    return replace(
        model,
        rules=rules,
        predictor="vote",
        base_weights=tuple(base.tolist()),
        default=int(base.argmax()) if first - second >= margin else ABSTAIN,
        default_shares=(),
        margin=margin,
    )


def _first_match(
    model: RuleSet, space: Space, drafts: list[Draft], default: int, weigh: Callable[[Array], Array]
) -> RuleSet:
    """`weigh` gives the weight of each class among some entries."""
    rules, left = [], space.everything
    for draft in drafts:
        shares = class_shares(weigh(draft.cover & left), draft.label)
        rules.append(Rule(conditions_of(space, draft), draft.label, shares=shares))
        left = left & ~draft.cover
    return replace(model, rules=tuple(rules), default=default, default_shares=class_shares(weigh(left), default))


@step
def describe_classes(labels: Sequence[int], setting: _Setting, progress: Progress) -> list[Rule]:
    space, tiny, n_values = setting.spaces[0], setting.class_rows.sum() < tuning.TINY_TABLE, setting.n_values
    search, values, class_rows = setting.search(space), setting.sample.values, setting.class_rows.tolist()
    price = tuning.TINY_EVIDENCE if tiny else math.log(sum(n_values.values()))

    def worded(draft: Draft) -> Rule:
        return Rule(conditions_of(space, draft), draft.label, decides=False)

    def is_significant(draft: Draft) -> bool:
        strength, support = map(round, space.counts(draft.cover, draft.label))
        alternatives = log_alternatives(conditions_of(space, draft), n_values, len(class_rows))
        return tiny or p_value(class_rows, draft.label, strength, support, alternatives) < tuning.SIGNIFICANT

    described = each(
        lambda label: list(describe(search, values, label, price, is_significant)), labels, space.codes.size
    )
    return [worded(draft) for drafts in described for draft in drafts]

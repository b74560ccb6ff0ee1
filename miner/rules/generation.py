"""The rule stage as a whole: search the superreduct's granules and word the rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from miner.discretise import Bins
from miner.figures import p_value
from miner.kernels import Array, each
from miner.options import MineOptions
from miner.predictors import POINTS
from miner.progress import quiet
from miner.reducts import TINY_TABLE
from miner.results import Progress
from miner.rules.describe import describe
from miner.rules.search import Draft, Search
from miner.rules.selection import RuleList
from miner.rules.shortlist import short_list
from miner.rules.space import Space, build_spaces
from miner.rules.vote import boost
from miner.rules.wording import conditions_of
from miner.ruleset import Rule, RuleSet, Shares
from miner.sampling import Sample
from miner.table import DecisionTable
from miner.work import Crew, step

_SIGNIFICANT = 0.05
_EFFORT, _RATE = 300, 0.45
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


def generate_rules(
    table: DecisionTable,
    sample: Sample,
    bins: Sequence[Bins],
    n_reduct: int,
    n_values: dict[str, int],
    options: MineOptions,
    crew: Crew,
) -> RuleSet:
    """Rules, as yet without figures, on the attributes of `bins`. `n_values` is for `p_value`."""
    decision, majority = table.decision, int(table.class_rows.argmax())
    model = RuleSet(decision.name, decision.type, decision.classes, tuple(table.class_rows.tolist()), (), majority)
    if not bins:
        return replace(model, default_shares=_shares(table.class_rows, majority))
    setting = _Setting(sample, tuple(b.bare() for b in bins), n_reduct, n_values, table.class_rows, options)
    by_row, space = setting.spaces
    if options.preset == "accurate":
        model = _voting(model, setting.search(space))
    else:
        model = _first_match(model, short_list(setting.search(space), by_row, sample.values))
    labels = sorted(set(range(len(model.classes))) - {rule.label for rule in model.rules})
    groups = [labels[start : start + _CLASSES_A_STEP] for start in range(0, len(labels), _CLASSES_A_STEP)]
    described = crew.spread(describe_classes, groups, setting, sample.values.size if len(groups) > 1 else 0)(quiet)
    return replace(model, rules=(*model.rules, *(rule for rules in described for rule in rules)))


def _voting(model: RuleSet, search: Search) -> RuleSet:
    space = search.space
    vote = boost(search, _EFFORT * (space.weights.sum() / 1000) ** 0.2, _RATE, limited=True)
    base = np.rint((vote.base - vote.base.min()) * POINTS).astype(int)
    rules = tuple(
        Rule(conditions_of(space, draft), draft.label, weight=round(weight * POINTS))
        for draft, weight in zip(vote.rules, vote.weights, strict=True)
    )
    return replace(model, rules=rules, predictor="vote", base_weights=tuple(base.tolist()), default=int(base.argmax()))


def _first_match(model: RuleSet, listed: RuleList) -> RuleSet:
    space, taken = listed.space, listed.taken()

    def shares(entries: Array, label: int) -> Shares:
        return _shares(space.class_weights(entries), label)

    rules = tuple(
        Rule(conditions_of(space, draft), draft.label, shares=shares(draft.cover & ~above, draft.label))
        for draft, above in zip(listed.rules, taken, strict=False)
    )
    return replace(
        model,
        rules=rules,
        default=listed.default,
        default_shares=shares(space.everything & ~taken[-1], listed.default),
    )


@step
def describe_classes(labels: Sequence[int], setting: _Setting, progress: Progress) -> list[Rule]:
    space, tiny, n_values = setting.spaces[0], setting.class_rows.sum() < TINY_TABLE, setting.n_values
    search, values = setting.search(space), setting.sample.values
    price = 0.1 if tiny else math.log(sum(n_values.values()))

    def worded(draft: Draft) -> Rule:
        return Rule(conditions_of(space, draft), draft.label, decides=False)

    def is_significant(draft: Draft) -> bool:
        strength, support = map(round, space.counts(draft.cover, draft.label))
        return tiny or p_value(setting.class_rows, worded(draft), strength, support, n_values) < _SIGNIFICANT

    described = each(
        lambda label: list(describe(search, values, label, price, is_significant)), labels, space.codes.size
    )
    return [worded(draft) for drafts in described for draft in drafts]


def _shares(class_rows: Array, label: int) -> Shares:
    """Class shares that leave room for the unseen, and in which the decided class comes first."""
    counts = class_rows.astype(np.float64)
    counts[label] = max(counts[label], np.delete(counts, label).max() + 0.5)
    counts /= counts.sum() + 1
    return tuple((int(c), round(float(counts[c]), 9)) for c in np.flatnonzero(counts))

"""The rule stage as a whole: search the superreduct's granules and word the rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from miner import tuning
from miner.cuts.discretise import Bins
from miner.errors import InputError, require_columns
from miner.kernels import Array, each
from miner.model.conditions import words
from miner.model.rules import ABSTAIN
from miner.model.ruleset import Rule, RuleSet
from miner.model.scoring import class_shares
from miner.model.significance import log_alternatives, p_value
from miner.options import MineOptions, Preset
from miner.options.base import flag
from miner.options.presets import PRESETS, RANKING
from miner.progress import Progress, quiet
from miner.rules.carried import Carried, Start
from miner.rules.costs import Costs
from miner.rules.describe import describe
from miner.rules.presets import SEARCHES, Given
from miner.rules.risk import Risk
from miner.rules.search import Draft, Search
from miner.rules.space import Space, build_spaces
from miner.rules.wording import conditions_of
from miner.tables.sampling import Sample
from miner.tables.table import DecisionTable
from miner.work import Runner, step

_CLASSES_A_STEP = 16
_SIGNS = {"up": 1, "down": -1, None: 0}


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
    kind: type[Risk] = Risk,
) -> RuleSet:
    """Rules, as yet without figures, on the attributes of `bins`. `n_values` is for `p_value`."""
    costs, preset, positive = Costs.of(table, options), preset_for(table, options), table.decision.positive
    model = model_of(table, (), costs.decide(table.class_rows), table.class_rows)
    if not bins:
        rate = 1.0 if model.is_numeric else float(table.class_rows[positive or 0] / table.class_rows.sum())
        preset = "segments" if preset == "auto" else preset
        return replace(_of_preset(model, preset), default_value=float(f"{rate:.9g}")) if preset in RANKING else model
    setting = _Setting(sample, tuple(b.bare() for b in bins), n_reduct, n_values, table.class_rows, positive, options)
    by_row, search = setting.spaces[0], setting.search(setting.spaces[1])
    risk = kind.of(search, by_row, sample.values) if preset in ("auto", *RANKING) else None
    if risk and preset == "auto":
        preset, risk = ("short", None) if risk.is_clean else ("segments", risk)
    assert sample.rows is not None
    carried = Carried(start, risk.on_rows if risk else setting.search(by_row), table.frame, sample.rows)
    model = SEARCHES[preset](Given(_of_preset(model, preset), search, sample.values, costs, carried, risk))
    if risk:
        return model
    labels = sorted(set(range(len(model.classes))) - {rule.label for rule in model.rules})
    groups = [labels[start : start + _CLASSES_A_STEP] for start in range(0, len(labels), _CLASSES_A_STEP)]
    described = runner.spread(describe_classes, groups, setting, sample.values.size if len(groups) > 1 else 0)(quiet)
    return replace(model, rules=(*model.rules, *(rule for rules in described for rule in rules)))


def _of_preset(model: RuleSet, preset: str) -> RuleSet:
    traits = PRESETS[preset]
    return replace(model, predictor=traits.predictor, default_shares=() if traits.ranks else model.default_shares)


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

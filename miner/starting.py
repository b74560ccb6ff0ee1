"""Fitting the rules that a run is given to its table and options."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from miner.errors import InputError, require_columns
from miner.figures.profiles import check_added, check_feed
from miner.model.rules import ABSTAIN
from miner.model.ruleset import Rule, RuleSet
from miner.options import MineOptions
from miner.options.presets import KEEPING, PRESETS
from miner.retiring import with_growth
from miner.rules.carried import Start
from miner.tables.roles import SET_ASIDE
from miner.tables.shards import InMemory
from miner.tables.table import DecisionTable
from miner.values import family, to_text
lazy from miner.workbench.written import read_rules

_PRESETS = {traits.predictor: name for name, traits in PRESETS.items() if traits.keeps_rules}


@lru_cache(maxsize=1)
def earlier_run(start_from: str) -> RuleSet:
    return RuleSet.from_json(start_from)


def inherited(options: MineOptions) -> MineOptions:
    """The options, with the kind of target and the positive class of the run to start from.

    More rows may bring a target more values than classes have, and make the other of two even classes the rarer.
    """
    earlier, target = earlier_run(options.start_from) if options.start_from else None, options.target
    if not earlier or earlier.target != target or options.reads_numbers:
        return options
    if earlier.is_numeric and target not in options.categorical:
        if earlier.event:
            return replace(options, event=earlier.event.name, positive=earlier.event.happened)
        return replace(options, number=(*options.number, target))
    if family(earlier.target_type) == "number" and target not in options.categorical:
        options = replace(options, categorical=(*options.categorical, target))
    return replace(options, positive=options.positive or earlier.positive_text) if earlier.predicts.ranks else options


def afresh(options: MineOptions) -> MineOptions:
    """The options without the run to start from. A scorecard stays one, as auto would never choose it."""
    is_scorecard = options.start_from and earlier_run(options.start_from).predictor == "scorecard"
    return replace(
        options, start_from=None, preset="scorecard" if is_scorecard and options.preset == "auto" else options.preset
    )


def is_steady(earlier: RuleSet, options: MineOptions) -> bool:
    """Whether there are rules to keep, of a kind that a person reads."""
    return bool(earlier.deciding) and options.preset in KEEPING and options.method == "default" and not options.defer


def start_of(table: DecisionTable, options: MineOptions) -> tuple[Start, MineOptions, tuple[str, ...]]:
    """The start, the options with the preset that it settles, and any notice."""
    fixed = _fixed(table, options)
    if not table.decision.is_numeric and any(rule.label != table.decision.positive for rule in fixed):
        if options.preset not in ("auto", "short") or options.flag or options.min_precision or options.monotone:
            raise InputError("These options need every fixed rule to name the positive class. Try --preset short.")
        options = replace(options, preset="short")
    if not options.start_from:
        return Start(None, fixed), options, ()
    earlier = earlier_run(options.start_from)
    if earlier.target == options.target:
        _require_columns(earlier, table, options)
    if not is_steady(earlier, options):
        return Start(None, fixed), options, ()
    if reason := _misfit(earlier, table, options):
        return Start(None, fixed), options, (f"The rules were mined afresh, as the run to start from {reason}.",)
    labels = {label: table.decision.class_of(value) for label, value in enumerate(earlier.classes)}
    labels = {0: 0, 1: 1} if earlier.is_numeric else labels
    # What a person has marked as flagged stays so, unless the options say what to flag.
    is_cut = options.flag or options.min_precision or options.cost or options.balance

    def usable(rules: Sequence[Rule]) -> tuple[Rule, ...]:
        relabelled = (replace(r, label=labels[r.label], flagged=None if is_cut else r.flagged) for r in rules)
        return tuple(rule for rule in relabelled if _is_allowed(rule, table, options))

    rules = usable(earlier.deciding)
    moved = replace(
        earlier,
        rules=rules,
        retired=usable(earlier.retired),
        default=labels[earlier.default],
        places=earlier.places if len(rules) == len(earlier.deciding) else (),
    )
    start = with_growth(Start(moved, fixed), table)
    if start.n_before and options.feed_check:
        read = {name: profile for name, profile in moved.profiles.items() if name in moved.attributes}
        # The rows are converted already.
        check_added(replace(moved, profiles=read).with_readings({}), InMemory(table.frame[start.n_before :]))
    return start, replace(options, preset=_PRESETS[earlier.predictor]), ()


def _fixed(table: DecisionTable, options: MineOptions) -> tuple[Rule, ...]:
    if not options.fixed_rules:
        return ()

    rules = read_rules(options.fixed_rules, table).rules
    if table.decision.is_numeric and options.preset != "scorecard" and not all(rule.label for rule in rules):
        raise InputError("A fixed rule with -= belongs in a scorecard. Pass --preset scorecard.")
    return tuple(replace(rule, value=None, weight=None, flagged=None) for rule in rules)


def _require_columns(earlier: RuleSet, table: DecisionTable, options: MineOptions) -> None:
    read = {
        c.attribute: c.type for rule in earlier.deciding for c in rule.conditions if c.attribute not in options.ignore
    }
    if not options.feed_check:
        return
    require_columns(read, table.frame.columns, "the rules to start from read it")
    check_feed(replace(earlier, profiles={n: p for n, p in earlier.profiles.items() if n in read}), table)
    for name, type in read.items():
        held = family(table.conversions[name].type) if name in table.conversions else family(type)
        if table.set_aside.get(name) == "empty" or held != family(type):
            state = SET_ASIDE["empty"] if name in table.set_aside else f"it holds {held} values now"
            raise InputError(
                f"The rules to start from read column {name!r}, but {state}.\n"
                "Mend the feed, or pass --no-feed-check to go on."
            )


def _misfit(earlier: RuleSet, table: DecisionTable, options: MineOptions) -> str | None:
    preset, decision = _PRESETS.get(earlier.predictor), table.decision
    if earlier.target != options.target or not set(map(to_text, earlier.classes)) <= set(
        map(to_text, decision.classes)
    ):
        return "has another target or other classes"
    if (earlier.target_kind, earlier.event) != (decision.kind, decision.event):
        return "has another kind of target"
    if not preset or earlier.default == ABSTAIN or options.preset not in ("auto", preset):
        return "has another kind of rules"
    if earlier.is_numeric:
        return None
    if preset == "short":
        return "flags no share of rows" if options.flag or options.min_precision else None
    is_alike = len(decision.classes) == 2 and earlier.positive_text == to_text(decision.classes[decision.positive or 0])
    return None if is_alike else "has another positive class"


def _is_allowed(rule: Rule, table: DecisionTable, options: MineOptions) -> bool:
    """Whether the table can still be read by the rule, and the options would let it be found."""
    for c in rule.conditions:
        if c.attribute not in table.conversions or family(table.conversions[c.attribute].type) != family(c.type):
            return False
        direction = options.monotone.get(c.attribute)
        is_lowering = table.decision.is_numeric and not rule.label
        if direction and (c.values or (c.hi if (direction == "up") != is_lowering else c.lo) is not None):
            return False
    is_exception = options.monotone and not table.decision.is_numeric and rule.label != table.decision.positive
    return not is_exception and rule.length <= (options.max_length or rule.length)

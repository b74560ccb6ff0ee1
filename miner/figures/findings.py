"""What a run tells its user beside the rules: roles, cuts and reducts."""

import polars as pl

from miner import tuning
from miner.cuts.discretise import Coded
from miner.figures.gamma import Granulated, Grouping, default_beta, measure
from miner.figures.measurement import Counts
from miner.model.ruleset import Rule
from miner.options import TableOptions
from miner.pipeline import Reduced
from miner.progress import quiet
from miner.reducts.search import AttributeSet
from miner.results import Cuts, Reducts
from miner.results.reduction import ATTRIBUTE_COLUMNS, CUT_COLUMNS
from miner.tables.roles import MAX_VALUES
from miner.tables.sampling import Shuffled
from miner.tables.table import DecisionTable, listing
from miner.values import to_stored
from miner.work import Runner


def partitions(reduced: Reduced, rules: tuple[Rule, ...] = ()) -> list[tuple[Grouping, ...]]:
    """The sets of attributes whose granules `reduction` needs counted."""
    return [tuple(Grouping.of(reduced.coded.bins[a]) for a in found.attributes) for found in _reported(reduced, rules)]


def _reported(reduced: Reduced, rules: tuple[Rule, ...]) -> list[AttributeSet]:
    found, superreduct = list(reduced.found), reduced.superreduct
    in_rules = {c.attribute for rule in rules for c in rule.conditions}
    needed = {a for a in superreduct if reduced.table.attributes[a].name in in_rules}
    if found and not needed <= {a for reduct in found for a in reduct.attributes}:
        attributes = tuple(a for a in superreduct if a in needed or a in found[0].attributes)
        found.append(
            AttributeSet(attributes, "it is the best reduct with the other attributes that rules use", "superreduct")
        )
    return found


def reduction(
    reduced: Reduced,
    counts: Counts,
    options: TableOptions,
    runner: Runner,
    offered: tuple[Rule, ...] = (),
    kept: tuple[Rule, ...] = (),
) -> Reducts:
    """The reducts with their figures on the whole table, and the cuts and roles that they and the rules rest on.

    `counts` has the granules of `partitions` for the `offered` rules, of which some were `kept`.
    """
    if not reduced.found:
        described = discretisation(reduced.table, reduced.order, reduced.coded, kept, parted=reduced.parted)
        return Reducts((), None, **vars(described))
    beta = options.beta if reduced.beta is None else reduced.beta
    positive = reduced.table.decision.positive if beta is None else None
    beta = default_beta(counts.class_rows) if beta is None else beta
    granulated = [
        Granulated(
            found,
            tuple(reduced.table.attributes[a].name for a in found.attributes),
            granules,
            tuple(map(counted.attributes.index, found.attributes)),
            positive,
        )
        for found, counted, granules in zip(
            _reported(reduced, kept), _reported(reduced, offered), counts.granules, strict=False
        )
    ]
    cells = max(frame.height * frame.width for frame in counts.granules)
    measured = reduced.measured or runner.spread(measure, granulated, beta, cells)(quiet)
    significance: dict[str, float] = {}
    for reduct in reversed(measured):
        significance.update(zip(reduct.attributes, reduct.significances, strict=False))
    described = discretisation(reduced.table, reduced.order, reduced.coded, kept, significance)
    is_precise = options.beta is not None or reduced.beta is not None
    return Reducts(tuple(measured), beta, **vars(described), is_precise=is_precise)


def no_reduction(table: DecisionTable) -> Reducts:
    """The roles alone, for rules that were not searched for, and so rest on no reduct and no cuts."""
    return Reducts((), None, _roles(table, {}), pl.DataFrame(schema=CUT_COLUMNS), table.notices)


def discretisation(
    table: DecisionTable,
    order: Shuffled,
    coded: Coded,
    rules: tuple[Rule, ...] = (),
    significance: dict[str, float] | None = None,
    parted: tuple[str, ...] | None = None,
) -> Cuts:
    """Each column's role and cuts, and the notices about them. `parted` is as in `Reduced`."""
    notices = table.notices + (() if table.is_sample else order.notices) + _crowded(coded)
    if (n_rows := table.class_rows.sum()) < tuning.TINY_TABLE:
        if table.weight_sums.are_whole:
            notices += (f"{n_rows} rows are too few to tell a pattern from chance. The result describes only them.",)
        else:
            notices += (
                f"Not all weights are whole, so they only compare rows, and the table is as much evidence as {n_rows} "
                "rows. That is too few to tell a pattern from chance. If the weights are counts, make them whole.",
            )
    return Cuts(_roles(table, significance or {}), _cuts(coded, rules, parted), notices)


def _roles(table: DecisionTable, significance: dict[str, float]) -> pl.DataFrame:
    roles = [
        (name, type, table.set_aside.get(name, "used"), significance.get(name))
        for name, type in table.types.items()
        if name != table.decision.name
    ]
    return pl.DataFrame(roles, ATTRIBUTE_COLUMNS, orient="row")


def _crowded(coded: Coded) -> tuple[str, ...]:
    names = [
        b.attribute.name
        for b in coded.bins
        if len(b.attribute.values if b.attribute.values is not None else ()) > MAX_VALUES
    ]
    return (f"Rules tell apart only the {MAX_VALUES:,} commonest values of {listing(names)}.",) if names else ()


def _cuts(coded: Coded, rules: tuple[Rule, ...], parted: tuple[str, ...] | None) -> pl.DataFrame:
    origins: dict[str, dict[object, str]] = {}
    readings = {bins.attribute.name: bins.attribute.reading for bins in coded.bins}
    for bins in coded.bins:
        attribute = bins.attribute
        if attribute.ordered:
            is_used = parted is None or attribute.name in parted or bins.origin != "density"
            origins[attribute.name] = dict.fromkeys(bins.granule_bounds if is_used else (), bins.origin)
    for c in (c for rule in rules for c in rule.conditions):
        for bound in {c.lo, c.hi} - {None}:
            origins.get(c.attribute, {}).setdefault(bound, "rule")
    rows = [
        (name, readings[name].stored(cut), readings[name].text_of(cut), cuts[cut])
        for name, cuts in origins.items()
        for cut in sorted(cuts, key=to_stored)
    ]
    return pl.DataFrame(rows, CUT_COLUMNS, orient="row")

"""The list under costs: rules that save by luck are dropped, and deferring gets a list for each class."""

from dataclasses import replace

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.rules import ABSTAIN
from miner.rules.bitsets import pack, unpack
from miner.rules.costs import Costs
from miner.rules.objectives import weigh_by_costs
from miner.rules.search import Draft, Search
from miner.rules.selection import RuleList
from miner.rules.shortlist import short_list
from miner.rules.space import Space


def without_lucky_rules(listed: RuleList) -> RuleList:
    """The list without the rules whose saving may be luck.

    Each comparison can be fitted so as to dodge a few dear rows, the more so the more two classes overlap.
    """
    if listed.search.costs is not None and listed.space.n_classes == 2:
        overlap = listed.errors() / max(RuleList(listed.search, 0).errors(), 1e-9)
        listed.price = max(listed.price, tuning.DODGED_ROWS * overlap * float(np.ptp(listed.space.weights)))
        listed.revise(0)
        listed.choose_default(2)
    return listed


def three_way_list(search: Search, by_row: Space, values: Array, costs: Costs) -> list[Draft] | None:
    """For each class, rules for the rows where saying so is cheaper than deferring. The safest come first.

    None if the rows that they leave are not worth deferring, as a list with a default class is then shorter.
    """
    drafts = [
        draft
        for label in np.flatnonzero(by_row.class_rows).tolist()
        for draft in _rather_than_defer(search, by_row, values, costs, label)
    ]

    def risk(draft: Draft) -> float:
        counts = by_row.rows_by_class(draft.cover)
        return costs.of_answer(counts, draft.label) / float(counts.sum())

    kept, left = [], by_row.everything
    for draft in sorted(drafts, key=risk):
        counts = by_row.rows_by_class(draft.cover & left)
        if counts.any() and costs.pays(counts, draft.label):
            kept.append(draft)
            left = left & ~draft.cover
    return kept if costs.decide(by_row.rows_by_class(left)) == ABSTAIN else None


def _rather_than_defer(search: Search, by_row: Space, values: Array, costs: Costs, label: int) -> list[Draft]:
    """A problem of two classes: a row of the class saves the price of deferring, and any other costs its excess."""
    stakes, others = costs.beyond_deferring(), by_row.class_rows.copy()
    others[label] = 0
    if not others.any():
        return []
    against = float(others @ stakes / others.sum())
    stakes[label] = against

    def two_classes(space: Space) -> tuple[Space, Array]:
        order = np.argsort(space.labels == label, kind="stable")
        labels = (space.labels[order] == label).astype(np.int16)
        weights = space.weights * stakes[space.labels] / against
        return Space(space.bins, 2, space.codes[order], labels, weights[order], labels, space.rows[order]), order

    (granules, _), (rows, order) = two_classes(search.space), two_classes(by_row)
    pair = replace(search, space=granules, default=0)
    pair, rows = weigh_by_costs(pair, rows, np.array([against, costs.deferring]))
    places = np.argsort(order)
    return [
        draft._replace(label=label, cover=pack(unpack(draft.cover, len(order))[places]))
        for draft in short_list(pair, rows, values[:, order]).rules
        if draft.label == 1
    ]

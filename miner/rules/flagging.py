"""Where segments or a scorecard are cut: which rows get the positive class for their prediction."""

from dataclasses import replace

import numpy as np

from miner import tuning
from miner.model.ruleset import RuleSet
from miner.options import MineOptions
from miner.rules.costs import Costs


def with_cut(model: RuleSet, options: MineOptions, costs: Costs) -> RuleSet:
    """Flag within the user's budget and precision, or else where that is cheaper. The model must have been measured."""
    predictor, positive = model.predicts, model.positive or 0
    if not predictor.ranks:
        return model
    rates = np.array(predictor.values, np.float64)[predictor.ranking]
    rows = np.array(model.places)[predictor.ranking, 0]
    if options.flag or options.min_precision:
        # The rates hold on new rows, which the counts of the mined ones would flatter.
        is_precise = np.cumsum(rows * rates) >= float(options.min_precision or 0) * np.cumsum(rows) * (1 - 1e-9)
        holds = is_precise & (np.cumsum(rows) <= (options.budget_share or 1) * rows.sum() * (1 + 1e-9))
    else:
        gains = rates * costs.mistakes[positive] - (1 - rates) * costs.mistakes[1 - positive]
        holds = gains > 0 if positive else gains >= 0
    flagged = int(np.logical_and.accumulate(holds).sum())
    # A run that starts from another comes with its cut. Moving that for a few rows would change a whole segment.
    before = model.cut if predictor.is_list else len(rows) - model.cut
    if options.flag and model.cut:
        used = np.cumsum(rows) / rows.sum() / float(options.flag)
        settled = 1 + np.flatnonzero(is_precise & (used >= tuning.NOTED_BUDGET) & (used <= 1 + tuning.STEADY_SLACK))
        if before in settled:
            flagged = before
        elif len(settled) and flagged not in settled:
            flagged = int(settled[0])
    # A scorecard's totals that no row has are flagged only by their own rate.
    while flagged and not rows[flagged - 1] and rates[flagged - 1] < float(options.min_precision or 0):
        flagged -= 1
    model = replace(model, cut=flagged if predictor.is_list else len(rows) - flagged)
    return replace(model, default=model.predicts.labels[0])

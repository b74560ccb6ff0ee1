"""Times to an event, as *life tables*, which add up over shards.

A life table is [..., 2, times] for a rising *grid* of times. It has the rows that were last at risk at each time, and
the events among them. Where the grid has every time of an event, all that follows from it is exact.
"""

import math

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.rules import Curve


def grid_of(outcomes: Array) -> tuple[float, ...]:
    """The times of events, thinned if they are many. A few others tell how long the last rows were followed."""

    def thinned(times: Array, most: int) -> Array:
        distinct = np.unique(times)
        if len(distinct) <= most:
            return distinct
        return np.sort(times)[np.linspace(0, len(times) - 1, most).round().astype(np.int64)]

    times, events = outcomes.T
    found = thinned(times[events > 0], tuning.EVENT_TIMES), thinned(times[events == 0], tuning.CENSORED_TIMES)
    return tuple(np.unique(np.concatenate([[0], *found])).tolist())


def cells_of(outcomes: Array, grid: Array) -> Array:
    """An event counts at the next time of the grid, and a censored row is at risk up to the one before."""
    times, events = outcomes.T
    after = np.minimum(np.searchsorted(grid, times), len(grid) - 1)
    return np.asarray(after - ((events == 0) & (grid[after] > times)))


def _at_risk(table: Array) -> Array:
    return np.cumsum(table[..., 0, ::-1], axis=-1)[..., ::-1]


def _ratio(part: Array, whole: Array) -> Array:
    return np.asarray(part / np.maximum(whole, 1e-300))


def kaplan_meier(table: Array, grid: Array) -> Curve:
    """
    >>> kaplan_meier(np.array([[1, 2, 1], [1, 1, 0]]), np.array([3.0, 5.0, 9.0]))
    Curve(times=(3.0, 5.0), survival=(0.75, 0.5), until=9.0)
    """
    survival, steps = np.cumprod(1 - _ratio(table[1], _at_risk(table)).clip(0, 1)), table[1] > 0
    until = float(grid[table[0] > 0].max(initial=0))
    return Curve(tuple(grid[steps].tolist()), tuple(survival[steps].round(9).tolist()), until)


def median(curve: Curve) -> float | None:
    return next((time for time, share in zip(curve.times, curve.survival, strict=True) if share <= 0.5), None)


def _steps(tables: Array, hazards: Array) -> Array:
    """Breslow's baseline hazard at each time, for groups with these relative hazards."""
    return _ratio(tables[:, 1].sum(axis=0), hazards @ _at_risk(tables))


def baseline(tables: Array, hazards: Array, grid: Array) -> Curve:
    survival = np.exp(-np.cumsum(_steps(tables, hazards)))
    return Curve(tuple(grid.tolist()), tuple(survival.round(9).tolist()), float(grid[-1]))


def _by_time(outcomes: Array, weights: Array, hazards: Array) -> tuple[Array, Array, Array]:
    """Each row's place among the distinct times, and at each of those the events and the hazard that is at risk."""
    places = np.unique(outcomes[:, 0], return_inverse=True)[1]
    table = np.array([np.bincount(places, weights * each) for each in (hazards, outcomes[:, 1])])
    return places, table[1], _at_risk(table)


def exposures_of(outcomes: Array, weights: Array, hazards: Array) -> Array:
    """Breslow's cumulative hazard at each row's own time, from the rows that have a weight."""
    places, events, at_risk = _by_time(outcomes, weights, hazards)
    return np.asarray(np.cumsum(_ratio(events, at_risk))[places])


def partial_likelihood(outcomes: Array, weights: Array, hazards: Array) -> float:
    """Cox's, as a log."""
    places, _, at_risk = _by_time(outcomes, weights, hazards)
    return float((weights * outcomes[:, 1]) @ np.log(hazards / at_risk[places]))


def cox_sums(tables: Array, tested: float = 1.0) -> Array:
    """Each group's exposure and events, whose ratio is its relative hazard in Cox's model.

    A group without events gets a part of one. `tested` makes weights rows.
    """
    at_risk, rows, all_events = _at_risk(tables), tables[:, 0].sum(axis=1), tables[:, 1].sum(axis=0)
    events, hazards = tables[:, 1].sum(axis=1), np.ones(len(tables))
    imagined = tuning.IMAGINED_EVENTS / tested * (events == 0)
    for _ in range(tuning.COX_ROUNDS):
        exposures = at_risk @ _ratio(all_events, hazards @ at_risk) + imagined
        before, hazards = hazards, centred(_ratio(events + imagined, exposures), rows)
        if np.allclose(before, hazards, 1e-7, 0):
            break
    return np.column_stack([(events + imagined) / hazards, events + imagined])


def centred(hazards: Array, rows: Array) -> Array:
    """Relative to the typical row, whose log hazard is the mean."""
    return np.asarray(hazards / math.exp(rows @ np.log(hazards) / max(rows.sum(), 1e-300)))


def log_rank(own: Array, whole: Array) -> float:
    """By how many standard errors some rows have more events than the whole table leads one to expect."""
    shares = _ratio(_at_risk(own), _at_risk(whole))
    return float(_ratio(own[1].sum() - shares @ whole[1], np.sqrt(max((shares * (1 - shares)) @ whole[1], 0))))


def outranking(scores: Array, times: Array, events: Array, weights: Array) -> tuple[Array, Array]:
    """For each row with an event, the weight of the rows that outlast it, and of those of them with a lower score.

    A tie counts half. The ratio of the two, each summed with the rows' own weights, is Harrell's concordance.
    """
    distinct, places = np.unique(times, return_inverse=True)
    # A row that is censored at the time of an event has outlasted it.
    places, order = 2 * places + (events == 0), np.argsort(scores, kind="stable")
    lower, below = np.zeros(2 * len(distinct)), np.zeros(len(scores))
    for rows in np.split(order, np.flatnonzero(np.diff(scores[order])) + 1):
        later = weights[rows].sum() - np.cumsum(np.bincount(places[rows], weights[rows], len(lower)))
        below[rows] = lower[places[rows]] + later[places[rows]] / 2
        lower += later
    return lower[places] * events, below * events

"""Does the default find what was planted, and nothing where nothing was?"""

from collections.abc import Iterable

import polars as pl

import miner
from benchmarks import generators
from benchmarks.generators import Box
from benchmarks.markdown import table
from miner.model.ruleset import Rule

SEEDS = range(100, 110)


def is_planted(rule: Rule, boxes: Iterable[Box] = generators.PLANTED_RULES, tolerance: float = 0.01) -> bool:
    """Whether a rule is one of the planted boxes, each threshold within the tolerance."""

    def near(found: float | None, true: float | None) -> bool:
        return found is true if found is None or true is None else abs(found - true) <= tolerance

    bounds = {c.attribute: (c.lo, c.hi) for c in rule.conditions}
    return any(
        bounds.keys() == planted.keys() and all(all(map(near, bounds[a], planted[a], strict=True)) for a in planted)
        for planted in boxes
    )


def has_planted_segments(model: miner.RuleSet) -> bool:
    """A rate of 4% against 1% places a threshold less surely than the planted rules do."""
    pairs = zip(model.rules, generators.PLANTED_SEGMENTS, strict=False)
    return len(model.rules) == 3 and all(is_planted(rule, [box], 0.03) for rule, (box, _) in pairs)


def _fit(frame: pl.DataFrame) -> miner.RuleSet:
    return miner.RuleClassifier().fit(frame.drop("class"), frame["class"]).model_


def planted() -> str:
    rows = []
    test = generators.planted_rules(200_000, seed=99)
    labels = test["class"].to_numpy()
    best = (generators.planted_truth(test) == labels).mean()
    for n in (10_000, 100_000, 1_000_000):
        models = [_fit(generators.planted_rules(n, seed)) for seed in SEEDS]
        exact = sum(len(model.deciding) == 4 and all(map(is_planted, model.deciding)) for model in models)
        loss = max(best - (model.decide(test)[0] == labels).mean() for model in models)
        outcome = f"{exact} of {len(SEEDS)}; at worst {100 * loss:.2f} points under the planted rules' accuracy"
        rows.append([f"Planted rules, {n:,} rows: the 4 rules and no other", outcome])
    for n in (10_000, 100_000, 1_000_000):
        found = [miner.find_reducts(generators.planted_reduct(n, seed), target="class") for seed in SEEDS]
        exact = sum(sorted(result.reducts[0]) == sorted(generators.PLANTED_REDUCT) for result in found)
        rows.append([f"Planted reduct, {n:,} rows: the 6 attributes and no other", f"{exact} of {len(SEEDS)}"])
    exact = sum(_fit(generators.xor(2000, seed, 0.05)).attributes.keys() == {"a3", "a7"} for seed in SEEDS)
    rows.append(
        [
            "XOR among ten noise columns, 2,000 rows: rules on its two columns alone",
            f"{exact} of {len(SEEDS)}",
        ]
    )
    silent = sum(not _fit(generators.noise(seed)).rules for seed in range(1000, 1100))
    rows.append(["Noise labels: no rule at all", f"{silent} of 100"])
    for rate in (0.02, 0.2):
        silent = sum(not _fit(generators.rare_noise(seed, rate)).rules for seed in range(1000, 1100))
        rows.append([f"Noise labels, {rate:.0%} positive: no rule at all", f"{silent} of 100"])
    exact = sum(has_planted_segments(_fit(generators.planted_segments(100_000, seed))) for seed in SEEDS)
    rows.append(["Planted segments, 100,000 rows: those 3 in order, and no other", f"{exact} of {len(SEEDS)}"])
    return table(["seeded tables", "outcome"], rows)

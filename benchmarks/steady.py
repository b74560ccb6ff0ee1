"""How steady rules are from run to run, what that costs, and whether they still follow a real change."""

import math
import sys
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import service
from benchmarks import generators, tables
from benchmarks.markdown import figure, table
from benchmarks.timing import once
from miner import RuleClassifier, RuleSet

PRESETS = ("auto", "scorecard", "short")
_SEEDS, _BASE = 20, 0.02
_SHUFFLES = (10, 11, 12)  # No constant was chosen on these seeds.


def _fit(frame: pl.DataFrame, **options: Any) -> RuleSet:
    return RuleClassifier(**options).fit(frame.drop("class"), frame["class"]).model_


def _runs(frame: pl.DataFrame, shares: list[float], *, is_steady: bool = True, **options: Any) -> list[RuleSet]:
    """A run on each share of the first rows."""
    found: list[RuleSet] = []
    for share in shares:
        earlier = found[-1] if found and is_steady else None
        found.append(_fit(frame.head(round(share * frame.height)), start_from=earlier, **options))
    return found


def _texts_kept(runs: list[RuleSet]) -> float:
    texts = [{(rule.premise, rule.label) for rule in run.deciding} for run in runs]
    return fmean(len(old & new) / len(old) if old else 1 for old, new in pairwise(texts))


def _flags_changed(runs: list[RuleSet], frame: pl.DataFrame) -> float:
    flags = [run.decide(frame)[0] == run.positive for run in runs]
    return fmean((old ^ new).sum() / max((old | new).sum(), 1) for old, new in pairwise(flags))


def _growth(frame: pl.DataFrame, preset: str) -> tuple[float, float, float]:
    """The AUC that a grown run loses against a fresh one, the ratio of their conditions, and the texts kept."""
    test, train = frame.head(frame.height // 4), frame.slice(frame.height // 4)
    runs, fresh = _runs(train, np.linspace(0.5, 1, 11).tolist(), preset=preset), _fit(train, preset=preset)
    truth = (test["class"] == fresh.classes[1]).to_numpy()
    aucs = [roc_auc_score(truth, run.probabilities(test)[:, 1]) for run in (fresh, runs[-1])]
    lengths = [max(sum(rule.length for rule in run.deciding), 1) for run in (fresh, runs[-1])]
    return aucs[0] - aucs[1], lengths[1] / lengths[0], _texts_kept(runs)


def appends(data: Path) -> str:
    frames = {name: tables.from_business(data, name) for name in tables.BUSINESS}
    frames |= {name: tables.from_folder(data, name) for name in tables.MAIN}
    two_class = [frame for frame in frames.values() if frame["class"].n_unique() == 2]
    shuffles = [[frame.sample(fraction=1, shuffle=True, seed=seed) for frame in two_class] for seed in _SHUFFLES]
    steps, rows = [0.96, 0.97, 0.98, 0.99, 1], []
    for preset, is_steady in (*((preset, True) for preset in PRESETS), ("auto", False)):
        runs = partial(_runs, shares=steps, is_steady=is_steady, preset=preset)
        kept = fmean(_texts_kept(runs(frame)) for frame in shuffles[0])
        changed = fmean(_flags_changed(runs(f, flag=None if preset == "short" else 0.1), f) for f in shuffles[0])
        grown = ["", "", ""]
        if is_steady:
            grown_frames = chain(*shuffles) if preset == "auto" else shuffles[0]
            losses, lengths, texts = zip(*(_growth(frame, preset) for frame in grown_frames), strict=True)
            grown = [f"{fmean(losses):.4f}", f"{geometric_mean(lengths) - 1:+.0%}", f"{fmean(texts):.0%}"]
        title = f"`--preset {preset}`" if is_steady else "Without `--start-from`"
        rows.append([title, f"{kept:.1%}", f"{changed:.1%}", *grown])
        print(f"  {rows[-1]}", file=sys.stderr)
    heads = ["1% more: texts kept", "flags changed", "growth: AUC lost", "conditions", "texts kept"]
    return table([f"{len(two_class)} tables", *heads], rows)


def _odds(rate: float) -> float:
    return rate / (1 - rate)


def _with_segments(rows: int, seed: int, segments: dict[str, float], *, adds_up: bool = False) -> pl.DataFrame:
    """A row has the rate of its first segment. If the effect `adds_up`, each segment multiplies the odds instead."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame({f"a{i}": rng.random(rows).round(3) for i in range(10)})
    rates = frame.select(pl.coalesce(*(pl.when(pl.sql_expr(box)).then(rate) for box, rate in segments.items()), _BASE))
    if adds_up:
        factors = (
            pl.when(pl.sql_expr(box)).then(_odds(rate) / _odds(_BASE)).otherwise(1) for box, rate in segments.items()
        )
        odds = math.prod(factors, start=pl.lit(_odds(_BASE)))
        rates = frame.select(odds / (1 + odds))
    return frame.with_columns(pl.Series("class", (rng.random(rows) < rates.to_series().to_numpy()).astype(int)))


def follows(change: str, seed: int, rows: int = 20_000, added: int = 10_000, **options: Any) -> bool:
    """Whether a change that is planted in the added rows is found, and the other rules stay as they are."""
    first, second, third = "a0 > 0.8 AND a1 < 0.3", "a2 > 0.9", "a3 < 0.2 AND a4 > 0.5"
    before = {first: 0.5, second: 0.25, third: 0.12}
    after, columns = {
        "came": ({"a5 > 0.7 AND a6 < 0.2": 0.6} | before, {"a5", "a6"}),
        "shifted": ({first: 0.5, "a2 > 0.75": 0.25, third: 0.12}, {"a2"}),
        "went": ({first: 0.5, third: 0.12}, {"a2"}),
    }[change]
    draw = partial(_with_segments, adds_up=options.get("preset") == "scorecard")
    old = draw(rows, seed, before)
    earlier = _fit(old, **options)
    later = _fit(pl.concat([old, draw(added, seed + 1000, after)]), start_from=earlier, **options)
    was, now = ({rule.key: rule for rule in run.deciding} for run in (earlier, later))
    changes = [
        ("came" if key not in was else "went" if key not in now else "shifted", {c.attribute for c in rule.conditions})
        for key, rule in (was | now).items()
        if key not in was or key not in now or was[key].premise != now[key].premise
    ]
    return changes == [(change, columns)]


def planted() -> str:
    cases = {"came": "A new segment", "shifted": "A moved threshold", "went": "A dead rule"}
    rows = [
        [
            f"{case} is shown as `{change}`",
            *(
                f"{sum(follows(change, seed, preset=preset) for seed in range(_SEEDS))} of {_SEEDS}"
                for preset in PRESETS[:2]
            ),
        ]
        for change, case in cases.items()
    ]
    return table(["planted in the added rows", "segments", "scorecard"], rows)


def alerts(appends: int = 100) -> str:
    """The segment holds 61% of the events, so chance alone often takes an append's recall under the limit."""
    segments = {"a0 > 0.8 AND a1 < 0.3": 0.5}
    with TemporaryDirectory() as folder:
        client = service.connect(str(Path(folder) / "alerts.duckdb"))

        def raised(frame: pl.DataFrame) -> int:
            client.load(frame, table="t", append=True)
            client.schedule_run("watch")
            return len(client.sql("SELECT job_id FROM mining.alerts"))

        client.load(_with_segments(10_000, 0, segments), table="t")
        client.schedule_add("watch", table="t", target="class", flag=0.07, cron="0 3 1 1 *", alert=["recall<0.6"])
        client.schedule_run("watch")
        false = max(raised(_with_segments(1000, seed + 1, segments)) for seed in range(appends))
        true = raised(_with_segments(1000, appends + 1, {"a2 > 0.9": 0.3})) - false
    rows = [["Without drift", f"{false} of {appends}"], ["Once the segment has moved", f"{true} of 1"]]
    return table(["appends of 1,000 rows", "alerts on `recall<0.6`"], rows)


def large() -> str:
    """Each round appends 1% of the rows, and mines them with and without a start."""
    times = []
    with TemporaryDirectory() as folder:
        client = service.connect(str(Path(folder) / "steady.duckdb"))
        client.load(generators.planted_segments(5_000_000), table="t")
        for seed in range(4):
            client.load(generators.planted_segments(50_000, seed + 1), table="t", append=True)
            fresh = once(lambda: client.mine("t", target="class", name="fresh"))
            start = "steady" if seed else None
            times.append((fresh, once(lambda: client.mine("t", target="class", name="steady", start_from=start))))  # noqa: B023
    fresh, steady = np.median(times[1:], axis=0).tolist()
    row = ["5,000,000 x 20, after 1% more", figure(fresh), figure(steady), figure(fresh / steady)]
    return table(["`mine`, warm client", "fresh, s", "`--start-from`, s", "times faster"], [row])


SELF_CONTAINED = {"steady-planted": planted, "steady-alerts": alerts, "steady-large": large}
NEED_DATA = {"steady": appends}

"""What the rules of a number or a time print, and their scores."""

import re
from collections.abc import Sequence

from miner.model.predictors import PREDICTORS
from miner.model.predictors.scorecard import DOUBLING
from miner.values import amount
from service.cli.page import Page
from service.outputs.numeric_wording import SCORES, answer, beyond, event_of, figure, mean_of, overall
from service.outputs.wording import Value, count, point_bands

_MOST_FOLDS = 10


def show_rules(page: Page, run: Value, title: str) -> None:
    page.paragraph(f"{title}, {overall(run)}", "bold")
    if not run["rules"]:
        gets = "the same hazard" if run["event"] else f"{run['target']} = {amount(float(run['default_decision']))}"
        page.heading(f"No rule decides, so every row gets {gets}")
    elif PREDICTORS[run["predictor"]].is_list:
        _segments(page, run)
    elif run["event"]:
        _hazard_points(page, run)
    else:
        _amounts(page, run)


def _clauses(text: str) -> list[str]:
    return re.split(r" (?=AND )", text)


def _premise(rule: Value, target: str) -> list[str]:
    return _clauses(rule["text"].rpartition(f" THEN {target} ")[0])


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.{int(share < 0.0995)}%}"


def _of_time(place: Value) -> list[str]:
    return [f"{place['rows']:,}", f"{place['support']:,}", f"{place['value']:.2f}"]


def _segments(page: Page, run: Value) -> None:
    segments, target = run["segments"], run["target"]
    if run["event"]:
        page.heading(f"Segments, soonest first, with their hazard of {event_of(run)}")
        header = ["rows", "events", "hazard", "median", "so far: rows", "of events"]
        medians = ("-" if each["median"] is None else amount(each["median"]) for each in segments)
        figures = [
            [*_of_time(each), median, _share(each["running_share"]), _share(each["running_recall"])]
            for each, median in zip(segments, medians, strict=True)
        ]
        legend = (
            "Hazard: how many times as fast the event comes as for a typical row. "
            f"Median: the {target} by which half have had it, where so many did. mining.curves has each curve."
        )
    else:
        page.heading(f"Segments, highest first, with their mean {target}")
        header, shown = ["rows", "mean", "spread", "so far: rows"], mean_of(run)
        figures = [
            [f"{each['rows']:,}", shown(each["value"]), shown(each["spread"]), _share(each["running_share"])]
            for each in segments
        ]
        legend = "The spread is the standard deviation within the segment."
    texts = [(f"{s['rule_id']}.", f"IF {s['text']}") if s["rule_id"] else ("", s["text"]) for s in segments]
    rows = [(label, _clauses(text), own) for (label, text), own in zip(texts, figures, strict=True)]
    page.wrapped_table("", header, rows)
    page.line()
    page.paragraph(f"A row belongs to the first segment that it matches. {legend}", "dim", indent=2)


def _amounts(page: Page, run: Value) -> None:
    page.heading(f"To predict {run['target']}, add the amount of every rule that matches")
    start = ("", ["START"], [amount(float(run["default_decision"])), f"{run['n_rows']:,}"])
    rows = [
        (f"{r['rule_id']}.", _premise(r, run["target"]), ["+" * (r["value"] >= 0) + amount(r["value"]), _rows(r)])
        for r in run["rules"]
    ]
    page.wrapped_table("", ("amount", "rows"), [start, *rows])


def _rows(rule: Value) -> str:
    return f"{rule['strength']:,}"


def _hazard_points(page: Page, run: Value) -> None:
    page.heading(f"Add the points of every rule that matches. Each {DOUBLING} double the hazard of {event_of(run)}")
    rules = [(f"{r['rule_id']}.", _premise(r, "points"), [f"+{r['weight']}", _rows(r)]) for r in run["rules"]]
    page.wrapped_table("", ("points", "rows"), rules)
    page.heading("From points to the hazard, as a multiple of a typical row's")
    rows = [
        ("", [band["text"]], [*_of_time(band), _share(band["running_share"]), _share(band["running_recall"])])
        for band in point_bands(run["points"])
    ]
    page.wrapped_table("points", ("rows", "events", "hazard", "so far: rows", "of events"), rows)


def show_estimate(page: Page, run: Value) -> None:
    estimate = run["estimate"]
    page.heading(answer(estimate, run["target"]))
    page.paragraph(f"{beyond(estimate)} Estimated by {estimate['method']}.", indent=2)


def show_evaluation(scores: Value) -> None:
    page = Page()
    if not scores["folds"]:
        page.paragraph(f"The run's rules, unchanged, on {count(scores['rows'], 'row')}", "bold")
        show_scores(page, scores | scores["intervals"], "", {})
        show_means(page, [(r["rule_id"], r["text"], r) for r in scores["by_rule"]], "", scores)
        return
    folds = ", ".join("unknown" if each is None else f"{each:.3f}" for each in scores["fold_scores"])
    page.paragraph(answer(scores, scores["target"]), "bold")
    for sentence in (
        beyond(scores),
        f"{count(scores['rows'], 'row')} were tested, by {scores['method']}"
        + (f": {folds}." if 1 < scores["folds"] <= _MOST_FOLDS else "."),
        f"On average, {scores['rules']:.1f} rules with {scores['conditions']:.1f} conditions.",
    ):
        page.paragraph(sentence, indent=2)


def show_scores(page: Page, scores: Value, prefix: str, expected: Value) -> None:
    header = ("", "score", "95% interval", "when mined")[: 3 + bool(expected)]
    rows = (
        (
            title,
            figure(name, scores[prefix + name]),
            " to ".join(figure(name, scores[f"{prefix}{name}_{end}"]) for end in ("low", "high")),
            figure(name, expected.get(name)),
        )[: len(header)]
        for name, title in SCORES.items()
        if scores.get(prefix + name) is not None
    )
    page.table(header, rows, [False, True, True, True][: len(header)])


def show_means(page: Page, rules: Sequence[tuple[int, str, Value]], prefix: str, scores: Value) -> None:
    """Each rule has its id, its text and its figures."""
    name = "mean" if scores.get(f"{prefix}concordance") is None else "hazard"

    def cells(now: Value) -> list[str]:
        mean, *ends = (figure(name, now[f"{prefix}mean{end}"]) for end in ("", "_low", "_high"))
        return [f"{now[f'{prefix}strength']:,}", mean, " to ".join(filter(None, ends)), figure(name, now["mined_mean"])]

    if rules:
        page.line()
        rows = [(f"{rule_id}.", text.split(" "), cells(now)) for rule_id, text, now in rules]
        page.wrapped_table("each rule alone", ("rows", name, "95% interval", "when mined"), rows)

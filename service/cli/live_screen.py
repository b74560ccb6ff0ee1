"""What promotions, tokens, and a run's scores on other rows print."""

from operator import itemgetter

from service.cli import classic_screen, numeric_screen, screen
from service.cli.page import Page
from service.outputs.numeric_wording import TITLES, figure, is_numeric
from service.outputs.wording import Value, count

_FLAGGED_BY = {"only_old": "run {old} alone", "only_new": "run {new} alone", "both": "both", "neither": "neither"}


def show_promotion(entry: Value) -> None:
    before = f", in place of run {entry['previous_run_id']}" if entry["previous_run_id"] else ""
    Page().paragraph(f"Run {entry['run_id']} is live for {entry['name']}{before}.")


def show_token(token: Value) -> None:
    Page().paragraph(f"The {token['role']} {token['name']} sets ROUGHMINE_TOKEN to this. It cannot be shown again.")
    print(token["token"])


def _interval(scores: Value, key: str, name: str) -> str:
    return " to ".join(filter(None, (figure(name, scores[f"{key}_{end}"]) for end in ("low", "high"))))


def _show_scores(page: Page, scores: Value, rules: list[tuple[int, str, Value]], prefix: str, expected: Value) -> None:
    """Each rule has its id, its text and its figures."""
    n = 3 + bool(expected)
    found = [
        (title, figure(name, scores[key]), _interval(scores, key, name), figure(name, expected.get(name)))[:n]
        for name, title in TITLES.items()
        if scores.get(key := prefix + name) is not None
    ]
    page.table(("", "score", "95% interval", "when mined")[:n], found, [False, True, True, True][:n])
    key, name, last, title = "precision", "precision", f"{prefix}recall", "recall"
    if scores.get(f"{prefix}accuracy") is None:
        name = "mean" if scores.get(f"{prefix}concordance") is None else "hazard"
        key, last, title = "mean", "mined_mean", "when mined"

    def cells(own: Value) -> list[str]:
        shown = figure(name, own[prefix + key]), _interval(own, prefix + key, name), figure(name, own[last])
        return [f"{own[f'{prefix}strength'] or 0:,}", *shown]

    if rules:
        page.line()
        rows = [(f"{rule_id}.", text.split(" "), cells(own)) for rule_id, text, own in rules[: screen.MAX_RULES]]
        page.wrapped_table("each rule alone", ("rows", name, "95% interval", title), rows)
    if more := rules[screen.MAX_RULES :]:
        page.paragraph(f"... and {len(more):,} more. --json lists them all.", indent=2)


def show_evaluation(scores: Value) -> None:
    if scores["folds"]:
        return (numeric_screen.show_evaluation if is_numeric(scores) else classic_screen.show_evaluation)(scores)
    page, rules = Page(), [(rule["rule_id"], rule["text"], rule) for rule in scores["by_rule"]]
    page.paragraph(f"The run's rules, unchanged, on {count(scores['rows'], 'row')}", "bold")
    _show_scores(page, scores | scores["intervals"], rules, "", {})


def show_drift(diff: Value) -> None:
    page, old, n_rows = Page(), diff["previous_run_id"], diff["new_rows"]
    changes = sorted((each for each in diff["changes"] if each["previous_rule_id"]), key=itemgetter("previous_rule_id"))
    earlier = [(each["previous_rule_id"], each["previous_text"], each) for each in changes]
    if any(diff.get(f"new_{name}") is not None for name in TITLES):
        page.heading(f"Run {old} on the {n_rows:,} rows that are new to it")
        _show_scores(page, diff, earlier, "new_", diff["previous_estimate"] or {})
    elif n_rows is not None:
        page.line()
        page.paragraph(f"Run {old} is not scored on the {count(n_rows, 'new row')}: too few, or it cannot read them.")
    if flags := diff["flags"]:
        page.heading("The rows that the two runs flag")
        rows = (
            (label.format(old=old, new=diff["run_id"]), f"{own['rows']:,}", f"{own['rate']:.1%}" if own["rows"] else "")
            for name, label in _FLAGGED_BY.items()
            for own in [flags[name]]
        )
        page.table(("flagged by", "rows", "outcome rate"), rows, (False, True, True))

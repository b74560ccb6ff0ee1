"""What promotions, tokens, and a run's scores on other rows print."""

from operator import itemgetter

from service.cli import classic_screen, numeric_screen, screen
from service.cli.page import Page
from service.limits import FIGURES, NUMERIC_FIGURES
from service.outputs.numeric_wording import is_numeric
from service.outputs.wording import Value, count

_FLAGGED_BY = {"only_old": "run {old} alone", "only_new": "run {new} alone", "both": "both", "neither": "neither"}


def show_promotion(entry: Value) -> None:
    before = f", in place of run {entry['previous_run_id']}" if entry["previous_run_id"] else ""
    Page().paragraph(f"Run {entry['run_id']} is live for {entry['name']}{before}.")


def show_token(token: Value) -> None:
    Page().paragraph(f"The {token['role']} {token['name']} sets ROUGHMINE_TOKEN to this. It cannot be shown again.")
    print(token["token"])


def _figure(figure: str, value: float) -> str:
    return f"{value:.3f}" if figure == "auc" else f"{value:.1%}"


def _interval(scores: Value, figure: str, prefix: str) -> str:
    return " to ".join(_figure(figure, scores[f"{prefix}{figure}_{end}"]) for end in ("low", "high"))


def _scores(page: Page, scores: Value, prefix: str, expected: Value) -> None:
    header = ("", "score", "95% interval", "when mined")[: 3 + bool(expected)]
    rows = (
        (
            figure.replace("auc", "AUC"),
            _figure(figure, scores[prefix + figure]),
            _interval(scores, figure, prefix),
            "" if expected.get(figure) is None else _figure(figure, expected[figure]),
        )[: len(header)]
        for figure in FIGURES
        if scores[prefix + figure] is not None
    )
    page.table(header, rows, [False, True, True, True][: len(header)])


def _rules(page: Page, rules: list[tuple[int, str, Value]], prefix: str) -> None:
    def cells(scores: Value) -> list[str]:
        if scores[f"{prefix}precision"] is None:
            return ["0", "", "", ""]
        precision, recall = (scores[prefix + figure] for figure in ("precision", "recall"))
        interval = _interval(scores, "precision", prefix)
        return [
            f"{scores[f'{prefix}strength']:,}",
            f"{precision:.1%}",
            interval,
            "" if recall is None else f"{recall:.1%}",
        ]

    if rules:
        page.line()
        rows = [(f"{rule_id}.", text.split(" "), cells(scores)) for rule_id, text, scores in rules[: screen.MAX_RULES]]
        page.wrapped_table("each rule alone", ("rows", "precision", "95% interval", "recall"), rows)
    if more := rules[screen.MAX_RULES :]:
        page.paragraph(f"... and {len(more):,} more. --json lists them all.", indent=2)


def show_evaluation(scores: Value) -> None:
    if is_numeric(scores):
        return numeric_screen.show_evaluation(scores)
    if scores["folds"]:
        return classic_screen.show_evaluation(scores)
    page = Page()
    page.paragraph(f"The run's rules, unchanged, on {count(scores['rows'], 'row')}", "bold")
    _scores(page, scores | scores["intervals"], "", {})
    _rules(page, [(rule["rule_id"], rule["text"], rule) for rule in scores["by_rule"]], "")


def show_drift(diff: Value) -> None:
    page, old, n_rows = Page(), diff["previous_run_id"], diff["new_rows"]
    changes = sorted((each for each in diff["changes"] if each["previous_rule_id"]), key=itemgetter("previous_rule_id"))
    earlier = [(each["previous_rule_id"], each["previous_text"], each) for each in changes]
    if any(diff.get(f"new_{figure}") is not None for figure in ("accuracy", *NUMERIC_FIGURES)):
        page.heading(f"Run {old} on the {n_rows:,} rows that are new to it")
        if diff["new_accuracy"] is None:
            numeric_screen.show_scores(page, diff, "new_", diff["previous_estimate"] or {})
            numeric_screen.show_means(page, earlier, "new_", diff)
        else:
            _scores(page, diff, "new_", diff["previous_estimate"] or {})
            _rules(page, earlier, "new_")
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

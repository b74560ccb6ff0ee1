"""What cuts, cross-validation and costs print."""

from collections.abc import Sequence

from service.cli.exact_screen import stored
from service.cli.page import Page
from service.cli.screen import show_rows
from service.outputs.wording import Value, count, flagging, is_uneven, ranking, riskiest

_SHOWN_CLASSES, _SHOWN_FOLDS, _SHOWN_NAMES = 12, 10, 3


def show_evaluation(scores: Value) -> None:
    page, auc = Page(), "unknown" if scores["auc"] is None else f"{scores['auc']:.3f}"
    if scores.get("gains") and is_uneven(scores):
        page.paragraph(riskiest(scores, scores["target"]), "bold")
        page.paragraph(f"{ranking(scores)} {flagging(scores)}", indent=2)
        page.line()
    page.paragraph(f"Accuracy on unseen rows: {scores['accuracy']:.1%}", "bold")
    folds = ", ".join(f"{accuracy:.1%}" for accuracy in scores["fold_accuracies"])
    outcomes = f"{scores['right']:,} right, {scores['wrong']:,} wrong, {scores['abstained']:,} without a prediction."
    if scores["abstained"] and scores["decided_accuracy"] is not None:
        outcomes += f" Of the predictions, {scores['decided_accuracy']:.1%} are right."
    for sentence in (
        f"The baseline, always answering the majority class, scores {scores['baseline']:.1%}.",
        outcomes,
        f"Balanced accuracy {scores['balanced_accuracy']:.1%}, AUC {auc}.",
        f"Mean cost {scores['cost']:.4g} a row, against {scores['baseline_cost']:.4g} with the best constant answer.",
        f"{count(scores['rows'], 'row')} were tested, by {scores.get('method', 'cross-validation')}"
        + (f": {folds}." if 1 < scores["folds"] <= _SHOWN_FOLDS else "."),
        f"On average, {scores['rules']:.1f} deciding rules with {scores['conditions']:.1f} conditions.",
    ):
        page.paragraph(sentence, indent=2)
    page.heading("Confusion matrix")
    classes, extra = scores["classes"], bool(scores["abstained"])
    if len(classes) > _SHOWN_CLASSES:
        page.paragraph(f"It has {len(classes):,} classes. --json and mining.confusion hold it.", indent=2)
        return
    rows = (
        [actual, *(f"{n:,}" for n in (*row, *[abstained] * extra))]
        for actual, row, abstained in zip(classes, scores["confusion"], scores["abstentions"], strict=True)
    )
    header = ["actual \\ predicted", *classes, *["(none)"] * extra]
    page.table(header, rows, [False] + [True] * (len(header) - 1))


def show_costs(found: Value) -> None:
    page, levels = Page(), found["levels"]
    size = f"{levels[-1]['set_rows']:,} of {count(found['n_rows'], 'row')}"
    page.paragraph(f"The least-cost set for {found['target']} has {size}, and costs {_figure(found['cost'])}", "bold")
    page.paragraph(
        f"It has the blocks whose mean membership is at least {found['threshold']:.4g}. Those below "
        f"{found['accept']:.4g} are boundary I, and the blocks outside it above {found['reject']:.4g} are boundary II.",
        indent=2,
    )
    columns = {"blocks": "n_blocks", "rows in set": "set_rows", "cost": "cost"}
    columns |= {"of boundary I": "boundary_i_cost", "of II": "boundary_ii_cost"}
    if levels[0]["three_way_cost"] is not None:
        columns["three-way"] = "three_way_cost"
    rows = (
        [_added(level["attributes"][len(before["attributes"]) :]), *(_figure(level[key]) for key in columns.values())]
        for before, level in zip([levels[0], *levels], levels, strict=False)
    )
    page.line()
    page.table(["after adding", *columns], rows, [False] + [True] * len(columns))
    stored(page, found, "mining.cost_blocks and mining.cost_rows have the last level.")


def _added(names: Sequence[str]) -> str:
    return f"the other {len(names):,}" if len(names) > _SHOWN_NAMES else ", ".join(names) or "(nothing)"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def show_cuts(found: Value) -> None:
    texts: dict[str, list[str]] = {}
    for cut in found["cuts"]:
        texts.setdefault(cut["attribute"], []).append(cut["text"])
    show_rows([{"attribute": name, "cuts": ", ".join(cuts)} for name, cuts in texts.items()])

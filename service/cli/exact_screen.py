"""What the rough-set methods print for people. Every function takes the value that `--json` would print."""

import re
from collections.abc import Sequence

from service.cli.page import Page
from service.outputs.wording import EXPECTED_GAIN, Value, bounds, count

_LINES = 20
_FEW = 8
_SHOWN_PROOFS = 3
_CONDITIONS = 24
_REGIONS = "mining.regions has each row's region, and joins to the table on row_id = rowid."


def _share(value: float | None) -> str:
    """Three decimals, but never so that what is inexact looks exact."""
    if value is None:
        return "-"
    return "0.999" if 0.999 < value < 1 else f"{value:.1g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


def _names(names: Sequence[str]) -> str:
    return ", ".join(names) or "no attributes"


def more(page: Page, total: int, shown: int, view: str) -> None:
    if total > shown:
        page.paragraph(f"... and {total - shown:,} more, in mining.{view}.", indent=2)


def stored(page: Page, found: Value, what: str) -> None:
    page.line()
    page.paragraph(f"Stored as analysis {found['analysis_id']}. {what}", "dim")


def show_reducts(found: Value) -> None:
    page, reducts = Page(), found["reducts"]
    page.paragraph(
        count(len(reducts), "reduct") + ", the best first" * (len(reducts) > 1) + " (partial)" * found["partial"],
        "bold",
    )
    for i, reduct in enumerate(found["searches"][:_LINES], 1):
        page.clauses(f"{i:>3}. ", [_names(reduct["attributes"]), f"(gamma {_share(reduct['gamma'])})"])
    more(page, len(reducts), _LINES, "found_reducts")
    if reducts:
        core = ", ".join(found["core"] or ()) or "no attribute" + " for certain" * found["partial"]
        if found["core"] is not None:
            page.paragraph(f"Core, in every reduct of the table: {core}", indent=2)
        _best_reduct(page, found)
    stored(page, found, "The reducts are in mining.found_reducts.")


def _best_reduct(page: Page, found: Value) -> None:
    best = found["searches"][0]
    page.heading(f"Reduct: {_names(best['attributes'])}")
    if best["attributes"]:
        named = {"gamma": best["gammas"], "significance": best["significances"], "expected gain": best.get("gains")}
        columns = {name: [f"{figure:.3f}" for figure in figures] for name, figures in named.items() if figures}
        rows = zip(best["attributes"], *columns.values(), strict=True)
        page.table(("after adding", *columns), rows, (False, *[True] * len(columns)))
        beta = f"{found['beta']:.3g}"
        meaning = f"Gamma is the share of rows that these attributes classify with error at most beta = {beta}."
        if best["kind"] == "fuzzy":
            meaning = "Gamma is a row's mean membership in the fuzzy lower approximation of its class."
        page.paragraph(f"{meaning} {EXPECTED_GAIN}" if best.get("gains") else meaning, "dim", indent=2)
    page.paragraph(bounds(best), indent=2)
    page.paragraph(f"The search stopped because {best['stopped']}.", indent=2)


def show_approximations(found: Value) -> None:
    if "unions" in found:
        return _show_unions(found)
    page, sets, attributes = Page(), found["sets"], found["attributes"]
    has_blocks = found.get("missing_as", "value") == "value"
    block = "block" if has_blocks else "characteristic set"
    model = f"at beta = {found['beta']:.4g}" if has_blocks else f"with missing values as {found['missing_as']}"
    size = f"{count(found['n_rows'], 'row')} in {count(found['n_blocks'], 'block')}"
    page.paragraph(f"{size} of {count(len(attributes), 'attribute')}, {model}", "bold")
    counted = "n_rows", "lower", "boundary", "upper", "negative"
    rows = ([s["decision"], *(f"{s[key]:,}" for key in counted), _share(s["accuracy"])] for s in sets[:_LINES])
    page.table((found["target"], "rows", *counted[1:], "accuracy"), rows, (False, *[True] * 6))
    more(page, len(sets), _LINES, "approximations")
    page.paragraph(
        f"Lower: rows whose {block} lies in the set{', up to beta' * has_blocks}. Negative: outside it. "
        "Accuracy: lower / upper.",
        "dim",
        2,
    )

    page.heading(f"Gamma, the share of rows whose {block} decides the class: {_share(found['gamma'])}")
    _significances(page, found)
    if 2 * found["n_blocks"] > found["n_rows"] > 100:
        page.paragraph(
            "Most blocks hold a row or two, which makes gamma high by itself. Choose fewer --attribute.", indent=2
        )

    sweep = found["sweep"]
    if len(sweep) > 1:
        page.heading(
            "Where gamma rises with beta" + f": the largest of {found['n_sweep'] - 1:,} steps" * (len(sweep) > _FEW)
        )
        steps = sorted(range(1, len(sweep)), key=lambda i: sweep[i - 1]["gamma"] - sweep[i]["gamma"])[: _FEW - 1]
        lines = (
            (sweep[i]["fraction"], f"{sweep[i]['beta']:.4f}", _share(sweep[i]["gamma"])) for i in sorted([0, *steps])
        )
        page.table(("from beta", "", "gamma"), lines, (True, True, True))

    # The more attributes, the longer each block's text.
    if blocks := found["blocks"][: min(_FEW, _CONDITIONS // max(len(attributes), 1))]:
        page.heading("The largest blocks" if found["n_blocks"] > len(blocks) else "Blocks")
    for each in blocks:
        outcome = f"({count(each['n_rows'], 'row')}, {'no label' if each['label'] is None else each['label']})"
        page.clauses("  - ", [*_parts(each["text"]), outcome])
    stored(page, found, _REGIONS)


def _significances(page: Page, found: Value) -> None:
    ranked = sorted(found["attributes"], key=lambda attribute: -attribute["significance"])[:_LINES]
    page.table(
        ("attribute", "significance"), ((a["attribute"], _share(a["significance"])) for a in ranked), (False, True)
    )
    more(page, len(found["attributes"]), _LINES, "significances")
    page.paragraph(f"Core: {'unknown' if found['core'] is None else _names(found['core'])}", indent=2)


def _show_unions(found: Value) -> None:
    page, unions, counted = Page(), found["unions"], ("size", "lower", "boundary", "upper")
    size = f"{count(found['n_rows'], 'row')} of {count(len(found['attributes']), 'attribute')}"
    page.paragraph(f"Dominance among {size}, at consistency {found['consistency']:.4g}", "bold")
    rows = ([u["union"], *(f"{u[key]:,}" for key in counted), _share(u["accuracy"])] for u in unions[:_LINES])
    page.table((found["target"], "rows", *counted[1:], "accuracy"), rows, (False, *[True] * 5))
    more(page, len(unions), _LINES, "approximations")
    page.paragraph("Lower: rows of the union whose cone lies in it, up to the consistency.", "dim", 2)
    page.heading(f"Quality, the share of rows that no other row contradicts: {_share(found['quality'])}")
    _significances(page, found)
    page.paragraph(f"One reduct: {_names(found['reduct'])}", indent=2)
    stored(page, found, _REGIONS)


def show_bireducts(found: Value) -> None:
    page, bireducts = Page(), found["bireducts"]
    draws = sum(bireduct["draws"] for bireduct in bireducts)
    page.paragraph(
        f"Importance for {found['target']}, from {count(draws, 'bireduct')} ({len(bireducts):,} distinct)", "bold"
    )
    used = [a for a in found["importance"] if a["frequency"]]
    rows = ((a["attribute"], f"{a['importance']:.4f}", f"{a['frequency']:.0%}") for a in used[:_LINES])
    page.table(("attribute", "importance", "frequency"), rows, (False, True, True))
    more(page, len(used), _LINES, "importances")
    page.paragraph("Importance: the share of rows that a bireduct loses without the attribute, on average.", "dim", 2)
    page.heading("The bireducts that cover the most rows")
    for bireduct in bireducts[:_FEW]:
        covered = f"({bireduct['n_rows']:,} of {count(found['n_rows'], 'row')})"
        page.clauses(f"{bireduct['bireduct_id']:>3}. ", [_names(bireduct["attributes"]), covered])
    more(page, len(bireducts), _FEW, "bireducts")
    stored(page, found, "mining.bireduct_rows says how often each row is covered.")


def show_check(found: Value) -> None:
    page, (lo, hi) = Page(), found["interval"]
    page.paragraph(f"Operator interval [{_share(lo)}, {_share(hi)}], theta {_share(found['theta'])}", "bold")
    page.paragraph(f"Blocks are formed by {count(len(found['attributes']), 'attribute')}.", indent=2)
    by_origin: dict[str, list[Value]] = {"formula": [], "goal": [], "rule": [], "consequence": []}
    for formula in found["formulas"]:
        by_origin[formula["origin"]].append(formula)
    for formula in by_origin["formula"] + by_origin["goal"]:
        _typed(page, found, formula)
    if rules := by_origin["rule"]:
        page.heading(f"{sum(rule['verdict'] == 'valid' for rule in rules):,} of {count(len(rules), 'rule')} OI-valid")
        rows = (
            (str(r["rule_id"]), r["verdict"], _share(r["min_truth"]), f"{r['violations']:,}") for r in rules[:_LINES]
        )
        page.table(("rule", "verdict", "least truth", "violations"), rows, (True, False, True, True))
        more(page, len(rules), _LINES, "formulas")
        page.heading("Rules that contradict or repeat each other" + ": none" * (not found["pairs"]))
        for pair in found["pairs"][:_LINES]:
            relation = f"Rule {pair['rule_id']} {pair['relation']} rule {pair['other_rule_id']}"
            page.paragraph(f"{relation} on {count(pair['n_rows'], 'row')}.", indent=2)
        more(page, found["n_pairs"], _LINES, "rule_pairs")
    if consequences := by_origin["consequence"]:
        page.heading("No row could satisfy all the premises" if found["contradictory"] else "Consequences")
        for place, formula in enumerate(consequences[:_FEW]):
            page.line()
            page.clauses(f"{formula['formula_id']:>3}. ", _parts(formula["text"]), "cyan")
            page.clauses(" " * 5, _figures(formula))
            _proof(page, found, formula, in_full=place < _SHOWN_PROOFS)
        more(page, len(consequences), _FEW, "formulas")
    elif rules and found["proved"] is None and not found["partial"]:
        page.heading("Consequences: none")
    views = ["mining.formula_rows"] * bool(found["examples"]) + ["mining.rule_pair_rows"] * bool(found["pairs"])
    stored(page, found, f"The rows concerned are in {' and '.join(views)}, by row_id." if views else "")


def _parts(text: str) -> list[str]:
    return re.split(r" (?=AND |OR |THEN |-> )", text)


def _figures(formula: Value) -> list[str]:
    matched = [] if formula["strength"] is None else [f"strength {formula['strength']:,},"]
    return [*matched, f"violations {formula['violations']:,},", f"least truth {_share(formula['min_truth'])}"]


def _typed(page: Page, found: Value, formula: Value) -> None:
    page.line()
    page.clauses(f"{formula['formula_id']:>3}. ", _parts(formula["text"]), "cyan")
    below = f"{count(formula['below_theta'], 'row')} below theta"
    verdicts = {"valid": "OI-valid", "inconsistent": "OI-inconsistent", "undetermined": f"Not OI-valid: {below}"}
    page.paragraph(verdicts[formula["verdict"]], "bold", 5)
    if formula.get("theta", found["theta"]) != found["theta"]:
        page.paragraph(f"Its own theta is {_share(formula['theta'])}.", indent=5)
    quality = f"quality [{_share(formula['lower_quality'])}, {_share(formula['upper_quality'])}]"
    *figures, last = _figures(formula)
    page.clauses(" " * 5, [*figures, f"{last},", quality])
    if examples := [e for e in found["examples"] if e["formula_id"] == formula["formula_id"]]:
        page.paragraph("Some rows that " + ("violate it:" if formula["violations"] else "are below theta:"), indent=5)
    for example in examples:
        page.clauses(" " * 5 + "- ", [example["text"], f"(truth {_share(example['truth'])})"])
    if formula["origin"] == "goal":
        page.paragraph(
            "It follows from the premises:" if found["proved"] else "No proof from the premises was found.", "bold", 5
        )
        _proof(page, found, formula, in_full=True)


def _proof(page: Page, found: Value, formula: Value, *, in_full: bool) -> None:
    steps = [step for step in found["proofs"] if step["formula_id"] == formula["formula_id"]]
    if not in_full or len(steps) > _LINES:
        reasons = dict.fromkeys(step["reason"] for step in steps if not step["parents"])
        page.paragraph(f"From {', '.join(reasons)}. The steps are in mining.proofs.", "dim", 5)
        return
    for step in steps:
        parents = " and ".join(f"({parent})" for parent in step["parents"])
        page.clauses(
            f"{'':5}({step['step']}) ",
            [*_parts(step["text"]), f"[{parents} {step['reason']}]".replace("[ ", "[", 1)],
            "dim",
        )

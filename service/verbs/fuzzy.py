"""The fuzzy-rough methods."""

from typing import Any

from miner.options.fuzzy import AuditOptions, FuzzyOptions, StabilityOptions
from service.screen import Page, count
from service.verbs.base import Method, Summary, Verb
from service.verbs.exact_screen import more, stored

_SHOWN_COLUMNS, _SHOWN_SETS = 3, 20


def _summary(result: Any, *frames: str) -> Summary:
    """A result's fields, with these frames as lists. Its `rows` are too many, and are stored."""
    fields = {name: value for name, value in vars(result).items() if name != "rows"}
    return fields | {name: fields[name].to_dicts() for name in frames}


def _show_approximations(found: Summary) -> None:
    page = Page()
    form = {"exact": "exactly, from all rows"}.get(found["form"], f"from {found['neighbours']} {found['form']} each")
    page.paragraph(f"Fuzzy-rough approximations of {count(found['n_rows'], 'row')}, model {found['model']}", "bold")
    page.paragraph(f"Computed {form}. Sizes are sums of memberships.", indent=2)
    sizes = ("size", "lower", "upper")
    rows = ((row["decision"], *(f"{row[size]:,.2f}" for size in sizes)) for row in found["sets"][:_SHOWN_SETS])
    page.table(("set", *sizes), rows, (False, True, True, True))
    more(page, len(found["sets"]), _SHOWN_SETS, "fuzzy_memberships")
    if found["gamma"] is not None:
        page.heading(f"Gamma: {found['gamma']:.3f}")
        page.paragraph("A row's mean membership in the lower approximation of its class.", "dim", indent=2)
    stored(page, found, "mining.fuzzy_memberships has each row's memberships.")


def _show_audit(found: Summary) -> None:
    page, top = Page(), found["top"]
    page.paragraph(f"{found['suspects']:,} of {count(found['n_rows'], 'label')} look wrong", "bold")
    noise = f"The estimated share of wrong labels is {found['noise']:.1%}."
    page.paragraph(f"{noise} Rows were compared on {count(len(found['attributes']), 'column')}.", indent=2)
    if top:
        names = list(top[0]["values"])[:_SHOWN_COLUMNS]
        rows = (
            (
                str(row["row"]),
                f"{row['suspicion']:.3f}{'*' if row['suspect'] else ' '}",
                row["decision"],
                row["suggestion"],
                *("" if row["values"][name] is None else str(row["values"][name]) for name in names),
            )
            for row in top
        )
        page.line()
        page.table(("row", "suspicion", "label", "suggestion", *names), rows, (True, True, *[False] * (2 + len(names))))
        legend = (
            "Rows count from 0. Above a suspicion of 0.5, other classes are nearer than its own. * marks a suspect."
        )
        page.paragraph(legend, "dim", indent=2)
    stored(page, found, "mining.audits ranks all rows, and joins to the table on row_id = rowid.")


def _show_stability(found: Summary) -> None:
    page = Page()
    page.paragraph(f"Stability of the five models on {count(found['n_rows'], 'row')}", "bold")
    measures = ("lower_change", "upper_change", "lower_correlation", "upper_correlation", "agreement")
    header = ("level", "model", "lower change", "upper change", "lower r", "upper r", "agreement")
    for noise, steadiest in found["steadiest"].items():
        page.heading(f"Under {noise} noise, {steadiest} is steadiest")
        rows = (
            (f"{row['level']:g}", row["model"], *("" if row[m] is None else f"{row[m]:.3f}" for m in measures))
            for row in found["comparison"]
            if row["noise"] == noise
        )
        page.table(header, rows, (True, False, *[True] * len(measures)))
    page.line()
    page.paragraph(
        "Change: mean absolute change of a membership. r: correlation of the memberships before and after, by which "
        "the steadiest is chosen. Agreement: share of rows whose best class stays the same.",
        "dim",
    )
    stored(page, found, "The figures are in mining.stability.")


DECLARED: list[Method | Verb] = [
    Method(
        name="fuzzy",
        help="Compute fuzzy-rough lower and upper approximations of the classes, or of a fuzzy set.",
        function="miner.workbench.fuzzy.approximations:fuzzy_approximations",
        options=FuzzyOptions,
        summarise=lambda found: _summary(found, "sets"),
        show=_show_approximations,
        tables=lambda found: {"fuzzy_memberships": found.rows},
        table_options=("relation",),
    ),
    Method(
        name="audit",
        help="Rank the rows whose labels are most likely wrong.",
        function="miner.workbench.fuzzy.audit:audit",
        options=AuditOptions,
        summarise=lambda found: _summary(found, "top"),
        show=_show_audit,
        tables=lambda found: {"audits": found.rows},
    ),
    Method(
        name="stability",
        help="Compare how far the fuzzy-rough models move under attribute and label noise.",
        function="miner.workbench.fuzzy.stability:stability",
        options=StabilityOptions,
        summarise=lambda found: _summary(found, "comparison"),
        show=_show_stability,
        tables=lambda found: {"stability": found.comparison},
    ),
]

"""What the fuzzy-rough methods print."""

from service.cli.exact_screen import more, stored
from service.cli.page import Page
from service.outputs.wording import Value, count

_SHOWN_COLUMNS, _SHOWN_SETS = 3, 20


def show_approximations(found: Value) -> None:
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


def show_audit(found: Value) -> None:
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


def show_stability(found: Value) -> None:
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

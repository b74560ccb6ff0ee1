"""The report, in headless Chromium."""

import random
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

COLUMN = "<script>alert(1)</script>"
LABELS = ('<img src=x onerror="alert(2)">', "=it's </script> %{x}", "plain")


@pytest.fixture
def awkward():
    """Three classes of 20, 40 and 60 rows, in which every name and label looks like code."""
    labels = [LABELS[(x >= 20) + (x >= 60)] for x in range(120)]
    pl.DataFrame({COLUMN: range(120), "class": labels}).write_parquet("awkward.parquet")
    return "awkward.parquet"


def open_report(cli, page):
    cli("report", "--out", "report.html")
    page.goto(Path("report.html").absolute().as_uri())
    page.wait_for_selector("body[data-drawn]")


def shown(page):
    return [int(text) for text in page.locator("#rules tbody tr:visible .id").all_inner_texts()]


def test_the_report_draws_offline_and_its_rules_sort_search_and_filter(cli, page, awkward):
    rules = cli.json("mine", awkward, "--target", "class")["rules"]
    ids = {rule["decision"]: rule["rule_id"] for rule in rules}
    open_report(cli, page)
    assert page.asked == [page.url]
    assert page.locator(".chart").count() == page.locator(".chart .plot-container").count() == 3
    assert page.locator("#columns .annotation-text").all_text_contents() == ["20", "60"]
    assert page.locator("#confusion .cell").count() == 9

    assert page.locator("img").count() == 0
    assert page.locator(f"#rule-{ids[LABELS[0]]} .clause").inner_text() == f"{COLUMN} is below 20"
    assert page.locator("#reduct .ytick").all_text_contents() == [COLUMN]

    page.get_by_role("button", name="Strength").click()
    assert shown(page) == [ids[label] for label in reversed(LABELS)]
    page.get_by_role("button", name="Strength").click()
    assert shown(page) == [ids[label] for label in LABELS]
    page.get_by_label("Search the rules").fill("BELOW 60 least")
    assert shown(page) == [ids[LABELS[1]]]
    page.get_by_label("Search the rules").clear()
    page.get_by_label("Class", exact=True).select_option(label=LABELS[0])
    assert shown(page) == [ids[LABELS[0]]]
    page.get_by_label("Class", exact=True).select_option(label="All classes")
    page.get_by_label("Role").select_option(label="Rules that describe")
    assert shown(page) == [ids["plain"]]

    point = page.locator("#scatter .point").first
    point.hover(force=True)
    expect(page.locator("#scatter .hovertext")).to_contain_text(f"Rule 1: {rules[0]['decision']}")
    point.click(force=True)
    expect(page.locator(".picked")).to_have_id("rule-1")

    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")


def test_a_report_of_many_rules_shows_them_in_steps(cli, page, write):
    lines = (f"k{k},c{k if row or k % 2 else 99}" for k in range(44) for row in range(10))
    rules = cli.json("mine", write("many.csv", "key,class", *lines), "--target", "class")["rules"]
    open_report(cli, page)
    assert len(shown(page)) == 25
    expect(page.locator("output")).to_have_text(f"Showing 25 of {len(rules)}")
    page.get_by_role("button", name="Show more rules").click()
    assert shown(page) == [rule["rule_id"] for rule in rules]
    page.get_by_label("Accuracy from").fill("95")
    assert shown(page) == [rule["rule_id"] for rule in rules if rule["accuracy"] >= 0.95] != []
    assert len(shown(page)) < len(rules)
    expect(page.locator("#confusion")).to_contain_text("The 15 smallest classes are not shown")
    matching = len(shown(page))
    expect(page.locator("output")).to_have_text(f"Showing {matching} of {matching} that match, of {len(rules)} in all")


def test_paper_has_every_rule_and_heading_and_names_the_filter(cli, page, write):
    pypdf = pytest.importorskip("pypdf")
    lines = (f"k{k},c{k}" for k in range(68) for _ in range(8))
    rules = cli.json("mine", write("many.csv", "key,class", *lines), "--target", "class")["rules"]
    open_report(cli, page)

    def printed():
        """The text of each page that has a rule."""
        page.pdf(path="report.pdf", prefer_css_page_size=True)
        sheets, sizes = pypdf.PdfReader("report.pdf").pages, set()
        assert (round(sheets[0].mediabox.width), round(sheets[0].mediabox.height)) == (595, 842)
        sheets[0].extract_text(visitor_text=lambda text, m, _, __, size: text.strip() and sizes.add(size * m[0]))
        assert min(sizes) >= 7.9
        return [text for sheet in sheets if "key is" in (text := " ".join(sheet.extract_text().split()))]

    sheets = printed()
    assert len(sheets) > 1
    for heading in ("Decides", "Accuracy", "Strength", "Support", "Coverage", "Lift"):
        assert all(heading in text for text in sheets), heading
    whole = " ".join(sheets)
    assert all(f" {rule['rule_id']} key is k{rule['decision'][1:]} " in whole for rule in rules)
    assert whole.count("68.0\N{MULTIPLICATION SIGN}") == len(rules) > 60
    assert whole.count("Otherwise") == 1

    page.get_by_label("Class", exact=True).select_option(label="c7")
    assert f"1 of {len(rules)} rules, filtered by: class c7." in printed()[0]


def test_a_search_finds_what_was_asked_for(cli, page, write):
    kinds = [("Male", "A", 493), ("Male", "B", 5), ("Female", "AB", 200), ("Other", "B", 300)]
    table = write("t.csv", "sex,class", *(f"{sex},{name}" for sex, name, n in kinds for _ in range(n)))
    rules = cli.json("mine", table, "--target", "class", "--no-negation")["rules"]
    ids = {rule["decision"]: rule["rule_id"] for rule in rules}
    open_report(cli, page)
    searches = {"sex is Male": "A", "male": "A", "class = A": "A", "class=ab": "AB", "sex is Fem": "AB"}
    searches |= {"IF sex = Other THEN class = B": "B", "sex is not Male": "", "sex is Male and class is B": ""}
    for text, found in searches.items():
        page.get_by_label("Search the rules").fill(text)
        assert shown(page) == [ids[name] for name in found.split()], text
    page.get_by_label("Search the rules").clear()
    # 493 of 498 is a little under 99%, and is shown as 99.0%.
    page.get_by_label("Accuracy from").fill("99")
    assert ids["A"] in shown(page)
    page.get_by_label("Accuracy from").fill("99.1")
    assert ids["A"] not in shown(page)


@pytest.mark.parametrize("preset", ["segments", "short"])
def test_long_names_fit_a_phone_and_stay_apart(cli, page, preset):
    rng, target = random.Random(0), "whether_the_customer_left_within_ninety_days_of_the_renewal"
    plans = [f"Enterprise subscription with premium support, tier {n}, billed every year in advance" for n in range(4)]
    names = [f"Closed by the customer after a review of the account: {how}" for how in ("stayed", "<b>left</b>")]
    rows = [(plans[n % 4], names[rng.random() < (0.7, 0.3, 0.1, 0.02)[n % 4]]) for n in range(800)]
    pl.DataFrame(rows, ["plan", target], orient="row").write_parquet("t.parquet")
    cli("mine", "t.parquet", "--target", target, "--preset", preset)
    open_report(cli, page)
    assert page.locator("#rule-1").bounding_box()["y"] < 780
    assert len(set(page.locator("#columns .ytick").all_text_contents())) == 4
    expect(page.locator("#confusion")).to_contain_text(names[1])

    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 19, 30)")
    expect(page.locator("#columns .ytick text").first).to_have_css("fill", "rgb(154, 168, 189)")

    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
    edges = page.locator("td:visible").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")
    assert max(edges) <= 390

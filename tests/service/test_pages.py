"""The report and the server's pages, in headless Chromium."""

import random
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import urllib3
from playwright.sync_api import expect, sync_playwright

COLUMN = "<script>alert(1)</script>"
LABELS = ('<img src=x onerror="alert(2)">', "=it's </script> %{x}", "plain")
TABLE = "<i>a/b \"c\" 'd'</i>"
OFFLINE = ("gpu", "quic", "background-networking", "component-update", "sync")


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in OFFLINE)]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def page(browser):
    """A page that notes every address it asks for, and fails the test on any dialog, script error or blocked load."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}, timezone_id="America/New_York"), []
    page.set_default_timeout(60_000)
    page.asked = []
    page.on("request", lambda request: page.asked.append(request.url))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield page
    page.close()
    assert faults == []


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


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def test_the_pages(served, page, awkward):
    client, main, alert = served.client(), page.locator("main"), page.get_by_role("alert")
    client.load(awkward, table=TABLE)
    client.mine(TABLE, target="class")
    client.schedule_add("<b>nightly</b>", table=TABLE, target="class", cron="0 3 1 1 *", timezone="Asia/Tokyo")

    def visit(name):
        page.get_by_role("navigation").get_by_role("link", name=name).click()

    page.goto(f"{served.url}/#/sql")
    sign_in(page, "wrong")
    expect(alert).to_contain_text("does not know that token")
    expect(main).to_be_empty()
    assert urllib3.request("GET", f"{served.url}/static/__init__.py").status == 404

    sign_in(page, served.read_token)
    visit("Runs")
    page.get_by_role("link", name=f"{TABLE}.class").click()
    report = page.frame_locator("iframe")
    expect(report.locator("body[data-drawn] .chart .plot-container")).to_have_count(3)
    expect(report.locator("#rules")).to_contain_text(LABELS[1])
    with page.expect_download() as download:
        page.get_by_role("button", name="Excel").click()
    download.value.save_as("rules.xlsx")
    assert openpyxl.load_workbook("rules.xlsx")["Rules"].max_row == 4

    visit("Tables")
    expect(main.locator("tbody td")).to_have_text([TABLE, "table", "Run 1", "120", "2"])
    page.get_by_role("link", name=TABLE).click()
    expect(main).to_contain_text("The first 50 of 120 rows.")
    expect(main.locator("th").first).to_contain_text(COLUMN)
    expect(main.locator("td").nth(1)).to_have_text(LABELS[0])

    visit("Schedules")
    expect(main.locator("tbody td").first).to_have_text("<b>nightly</b>")
    expect(main.locator("tbody td").nth(4)).to_contain_text("03:00")

    visit("SQL")
    for query, place, text in (
        ("SELECT 9007199254740993 AS n, NULL AS m, '<b>' AS b", main.locator("tbody"), "9007199254740993NULL<b>"),
        ("""SELECT 'a' AS z, 1 AS "2024", 2 AS "7\"""", main.locator("thead"), "zVARCHAR2024INTEGER7INTEGER"),
        ("SELECT 'nan'::DOUBLE, 1.50, 0.1::FLOAT, INTERVAL 1 MONTH", main.locator("tbody"), "nan1.500.11 month"),
        ("SELECT 1 AS nothing WHERE false", main.locator("thead"), "nothing"),
        ("EXPLAIN FROM range(5)", main.locator("pre"), "Range"),
        ("FROM range(5000)", main, "Cut off after 1,000 rows"),
        ("DROP TABLE mining._runs", alert, "read-only"),
    ):
        page.get_by_label("Query").fill(query)
        page.get_by_role("button", name="Run").click()
        expect(place).to_contain_text(text)

    page.get_by_label("Query").fill("SELECT text || repeat(' AND more', 30) FROM mining.rules")
    visit("Tables")
    visit("SQL")
    page.get_by_role("button", name="Run").click()
    expect(main.locator("td").first).to_contain_text("THEN")
    assert main.locator("td, .scroll").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")

    # The page follows a job from its start without being loaded again.
    visit("Jobs")
    expect(main.locator("tbody tr")).to_have_count(1)
    Path("hold").touch()
    client.mine(TABLE, target="class", seed=1, detach=True)
    job = main.locator("tbody tr").first
    expect(job).to_contain_text("running")
    page.wait_for_function("() => document.querySelector('progress')?.value > 0")
    job_id = job.locator("td").first.inner_text()
    job, agree = main.locator(f"#job-{job_id}"), page.get_by_role("button", name=f"Cancel job {job_id}")
    job.get_by_role("button", name="Cancel").click()
    agree.click()
    expect(alert).to_contain_text("read-only")
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, served.token)

    # A job that arrives moves no button from under the pointer, and takes no focus.
    cancel = job.get_by_role("button", name="Cancel")
    cancel.hover()
    cancel.focus()
    place = cancel.bounding_box()["y"]
    client.mine(TABLE, target="class", seed=2, detach=True)
    for _ in range(2):
        with page.expect_response("**/health"):
            pass
    assert cancel.bounding_box()["y"] == place
    page.mouse.move(0, 0)
    expect(main.locator("tbody tr").first).to_contain_text("It waits for a worker to be free.")
    expect(cancel).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(f"Cancel job {job_id}, mine on {TABLE}?")
    agree.click()
    expect(job).to_contain_text("cancelled")
    Path("hold").unlink()

    client.evaluate(TABLE, target="class", folds=2)
    page.get_by_role("link", name="Result").click()
    expect(main.locator(".figures")).to_contain_text("2-fold cross-validation")

    client.schedule_add("audit", table=TABLE, target="class", cron="0 3 1 1 *", where="class <> 'plain'")
    visit("Schedules")
    audit = main.locator("#schedule-audit")
    expect(audit).to_contain_text("where class <> 'plain'")
    client.schedule_run("audit")
    expect(audit).to_contain_text("done")
    audit.get_by_role("link", name="Job").click()
    expect(main).to_contain_text("It ended on")

    client.load(pl.DataFrame({f"c{i}": [i] for i in range(250)}), table="50%")
    page.goto(f"{served.url}/#/tables/50%")
    expect(main).to_contain_text("Columns 1 to 100 of 250")
    page.get_by_role("button", name="Next columns").click()
    expect(main.locator("td")).to_have_text([str(i) for i in range(100, 200)])

    chances = [(0.6, 0.2, 0.02)[n % 3] > random.Random(n).random() for n in range(600)]
    run = client.mine(pl.DataFrame({"plan": list("abc") * 200, "left": chances}), target="left")
    visit("Runs")
    expect(main.locator("tbody tr").first).to_contain_text(f"AUC {run['estimate']['auc']:.3f}")
    main.get_by_role("link").first.click()
    expect(report.locator("h1")).to_contain_text("The rate of left = true is highest where plan is a")
    with page.expect_download() as download:
        page.get_by_role("button", name="Probability in SQL").click()
    assert str(run["segments"][0]["value"]) in Path(download.value.path()).read_text(encoding="utf-8")

    assert all(url.startswith(f"{served.url}/") and served.token not in url for url in page.asked)

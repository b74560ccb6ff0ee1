"""The workbench under `serve`: tokens, jobs that wait, and users' text that looks like code."""

import re
from pathlib import Path

import openpyxl
import polars as pl
import urllib3
from playwright.sync_api import expect

COLUMN = "<script>alert(1)</script>"
LABELS = ('<img src=x onerror="alert(2)">', "=it's </script> %{x}", "plain")
TABLE = "<i>a/b? \"c\" 'd'</i>"
# Each of these is a button or a link for an editor.
CHANGES = "Mine|Promote|Roll back|Schedule$|New schedule|Save|Drop|Add rows|Run now|Pause|Remove$|Cancel|Test|^Edit"


def test_a_team(served, page, person):
    client, main = served.client(), person.main
    labels = [LABELS[(x >= 20) + (x >= 60)] for x in range(120)]
    client.load(pl.DataFrame({COLUMN: range(120), "class": labels}), table=TABLE)
    client.mine(TABLE, target="class")
    timing = {"table": TABLE, "target": "class", "cron": "0 3 1 1 *", "timezone": "Asia/Tokyo"}
    client.schedule_add("<b>nightly</b>", where="class <> 'plain'", **timing)
    client.schedule_audit("audit", **timing)

    page.goto(f"{served.url}/#/sql")
    person.sign_in("wrong")
    expect(person.alert).to_contain_text("does not know that token")
    assert urllib3.request("GET", f"{served.url}/static/__init__.py").status == 404
    person.sign_in(client.token_add("leaver")["token"])
    expect(person.field("Query")).to_be_visible()
    client.token_remove("leaver")
    page.reload()
    person.sign_in(served.read_token)

    read_the_run(page, person)
    read_the_tables(page, person, client, served.url)
    query(person)

    Path("hold").touch()
    job_id = client.mine(TABLE, target="class", seed=1, detach=True)["job_id"]
    person.follow("Jobs")
    page.wait_for_function("() => document.querySelector('progress')?.value > 0")
    tabs = (f"runs/1/{tab}" for tab in ("edit", "score", "history"))
    for address in ("jobs", "runs", *tabs, "tables", "tables/50%", "schedules", "mine", "load", "schedule"):
        page.goto(f"{served.url}/#/{address}")
        person.settle()
        expect(main.locator("a, button").filter(has_text=re.compile(CHANGES))).to_have_count(0)
        expect(main.locator("input[type=file]")).to_have_count(0)

    person.press("Sign out")
    person.sign_in(client.token_add("editor", role="editor")["token"])
    cancel_the_job_that_was_meant(page, person, client, job_id)
    Path("hold").unlink()

    client.evaluate(TABLE, target="class", folds=2)
    person.follow("Result")
    expect(main.get_by_label("Result")).to_contain_text("2-fold cross-validation")

    person.follow("Schedules")
    expect(main.get_by_label("audit")).to_contain_text(f"audit on {TABLE}")
    nightly = main.get_by_label("<b>nightly</b>")
    expect(nightly).to_contain_text("where class <> 'plain'")
    expect(nightly).to_contain_text("03:00")
    client.schedule_run("<b>nightly</b>")
    expect(nightly).to_contain_text("done")
    nightly.get_by_role("link", name="Job").click()
    expect(main).to_contain_text("It ended on")

    served.kill(served.redis)
    person.follow("Runs", "Mine rules")
    person.field("Table").select_option(TABLE)
    person.field("Outcome").select_option("class")
    person.press("Mine")
    expect(main).to_contain_text("Redis is down")
    assert all(url.startswith(f"{served.url}/") and served.read_token not in url for url in page.asked)


def read_the_run(page, person):
    person.follow("Runs", f"{TABLE}.class")
    expect(person.main.get_by_label("Rules", exact=True)).to_contain_text(f"{COLUMN} is below 20")
    assert openpyxl.load_workbook(person.download("Excel"))["Rules"].max_row == 4
    person.follow("Report")
    report = page.frame_locator("iframe")
    expect(report.locator("body[data-drawn] .chart .plot-container")).to_have_count(3)
    expect(report.locator("#rules")).to_contain_text(LABELS[1])


def read_the_tables(page, person, client, url):
    main = person.main
    person.follow("Tables")
    expect(main.locator("tbody td")).to_have_text([TABLE, "table", "Run 1", "120", "2"])
    person.follow(TABLE)
    expect(main).to_contain_text("The first 50 of 120 rows.")
    expect(main.locator(".result th").first).to_contain_text(COLUMN)
    expect(main.locator(".result td").nth(1)).to_have_text(LABELS[0])

    client.load(pl.DataFrame({f"c{i}": [i] for i in range(250)}), table="50%")
    page.goto(f"{url}/#/tables/50%")
    expect(main).to_contain_text("Columns 1 to 100 of 250")
    person.press("Next columns")
    expect(main.locator(".result td")).to_have_text([str(i) for i in range(100, 200)])


def query(person):
    main = person.main
    person.follow("SQL")
    for text, place, shown in (
        ("SELECT 9007199254740993 AS n, NULL AS m, '<b>' AS b", main.locator("tbody"), "9007199254740993NULL<b>"),
        ("""SELECT 'a' AS z, 1 AS "2024", 2 AS "7\"""", main.locator("thead"), "zVARCHAR2024INTEGER7INTEGER"),
        ("SELECT 'nan'::DOUBLE, 1.50, 0.1::FLOAT, INTERVAL 1 MONTH", main.locator("tbody"), "nan1.500.11 month"),
        ("SELECT 1 AS nothing WHERE false", main.locator("thead"), "nothing"),
        ("EXPLAIN FROM range(5)", main.locator("pre"), "Range"),
        ("DROP TABLE mining._runs", person.alert, "read-only"),
        ("FROM range(5000)", main, "Cut off after 1,000 rows"),
    ):
        person.field("Query").fill(text)
        person.press("Run")
        expect(place).to_contain_text(shown)
    assert pl.read_csv(person.download("CSV"))["range"].to_list() == list(range(5000))

    person.field("Query").fill("SELECT text || repeat(' AND more', 30) FROM mining.rules")
    person.follow("Tables", "SQL")
    person.field("Query").press("Control+Enter")
    expect(main.locator("td").first).to_contain_text("THEN")
    assert main.locator("td, .scroll").evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")


def cancel_the_job_that_was_meant(page, person, client, job_id):
    """A job that arrives moves no button from under the pointer, and takes no focus."""
    person.follow("Jobs")
    job = person.main.locator(f"#job-{job_id}")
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
    expect(person.main.locator("tbody tr").first).to_contain_text("It waits for a worker to be free.")
    expect(cancel).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(f"Cancel job {job_id}, mine on {TABLE}?")
    person.press(f"Cancel job {job_id}")
    expect(job).to_contain_text("cancelled")

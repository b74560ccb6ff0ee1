"""One person's work in `roughmine ui`, from a file to rules in production."""

import signal
from pathlib import Path

import polars as pl
import psutil
import urllib3
from playwright.sync_api import expect

from benchmarks.cluster import eventually
from benchmarks.screenshots import customers

NAME = "customers.churn"
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
    document.querySelector("h1").dispatchEvent(drop);
}"""
UNNAMED = """all => all
    .filter(one => !(one.labels?.length || one.ariaLabel || one.matches("button, a") && one.textContent))
    .map(one => one.outerHTML)"""


def percent(share):
    return f"{share:.1%}"


def test_from_a_file_to_rules_in_production(ui, cluster, page, person, write):
    write("webhooks.toml", "[webhooks.ops]", f'url = "{cluster.url}/health"')
    page.goto(ui("--no-browser", "--config", "webhooks.toml"))
    client, main = cluster.client(), person.main
    expect(main).to_contain_text("Start with a file")
    assert "key=" not in page.url

    # An ambiguous file is settled with one click, and is not sent again for it.
    lines = (f"0{1 + n % 9}/0{1 + n % 7}/2024,0{1000 + n}" for n in range(1, 40))
    page.evaluate(DROP, ["dates.csv", "\n".join(["Report of March", "", "day,code", *lines])])
    expect(person.alert).to_contain_text("where day or month may come first")
    person.press("The month comes first")
    expect(main).to_contain_text("Left out 1 row above the table")
    expect(main.locator(".result tbody tr").nth(6)).to_have_text("2024-08-0101007")
    assert sum("/uploads?" in url for url in page.asked) == 1
    person.field("Read code as").select_option(label="Numbers")
    expect(main.locator(".result tbody tr").nth(6)).to_have_text("2024-08-011007")
    person.follow("Open the table")
    person.press("Drop", "Drop the table")
    expect(main).to_contain_text("Load a file")
    assert client.sql("FROM duckdb_tables() WHERE schema_name = 'main'") == []

    (table := customers(2500)).write_csv("customers.csv")
    page.locator("input[type=file]").set_input_files("customers.csv")
    person.follow("Choose the outcome")
    person.field("Outcome").select_option("churn")
    expect(main.locator(".spread")).to_contain_text(f"yes{percent((table['churn'] == 'yes').mean())}")
    person.field("Columns to leave out").fill("region")
    main.get_by_text("More options").click()
    person.field("Find an option").fill("max rules")
    person.field("Max rules").fill("4")
    person.field("Share of rows to flag").fill("lots")
    person.press("Mine")
    expect(person.alert).to_contain_text("Share of rows to flag must be a share above 0")
    person.field("Share of rows to flag").clear()
    person.press("Mine")
    expect(main.get_by_label("Finding")).to_contain_text("The rate of churn = yes is highest where")
    [run] = client.sql("SELECT options ->> 'ignore' AS ignored, options ->> 'max_rules' AS most FROM mining.runs")
    assert run == {"ignored": '["region"]', "most": "4"}
    person.press("Promote")
    person.field("Reason").fill("Approved")
    page.keyboard.press("Enter")
    expect(person.button("Promote")).to_have_count(0)

    # The cut moves by pointer and by keyboard, and the saved run flags just what the screen said.
    segments = client.sql("FROM mining.segments ORDER BY rank")
    person.follow("Flag rows")
    plot = main.locator(".plot")
    plot.click(position={"x": plot.bounding_box()["width"] * segments[3]["running_share"], "y": 50})
    expect(person.figure("Cases found")).to_have_text(percent(segments[3]["running_recall"]))
    person.field("Rows to flag").press("ArrowLeft")
    expect(person.figure("Rows flagged")).to_have_text(percent(segments[2]["running_share"]))
    person.press("Save this cut", "Save")
    expect(main.locator(".title")).to_contain_text("proposal")
    expect(main).to_contain_text("now flagged")
    client.predict("customers", run=2, out="cut.csv")
    assert (pl.read_csv("cut.csv")["prediction"] == "yes").sum() == segments[2]["running_rows"]

    # Each edit shows the figures that Polars counts.
    person.follow("Edit")
    for rule in range(1, 5):
        person.field(f"Use rule {rule}").uncheck()
    person.press("Add a rule")
    new = main.get_by_role("listitem", name="Rule 5")
    expect(new.get_by_label("Column")).to_be_focused()
    new.get_by_label("Column").select_option("support_calls")
    new.get_by_label("Value").fill("many")
    expect(new.get_by_role("alert")).to_contain_text("'many' is not a number")
    new.get_by_label("Value").fill("3")
    new.get_by_role("button", name="Add a condition").click()
    new.get_by_label("Column").last.select_option("contract")
    new.get_by_label("Comparison").last.select_option(label="is none of")
    new.get_by_label("Values").fill("two years")
    page.keyboard.press("Enter")
    taken = table.filter(pl.col("support_calls") >= 3, pl.col("contract") != "two years")
    expect(person.figure("Precision")).to_have_text(percent((taken["churn"] == "yes").mean()))
    expect(new).to_contain_text(f"{len(taken):,} rows")
    person.follow("History", "Edit")
    person.field("Use rule 1").check()
    for way in ("down", "up"):
        person.button(f"Move rule 5 {way}").press("Enter")
        expect(main.locator(".editor > li").nth(int(way == "down"))).to_have_accessible_name("Rule 5")
        expect(person.button(f"Move rule 5 {way}")).to_be_focused()
    person.press("Save as a new run", "Save")
    expect(main.get_by_role("combobox", name="Compare with").locator(":checked")).to_have_text(
        f"Run 1 of {NAME} (live)"
    )
    expect(main).to_contain_text("1 came, 3 went")
    expect(person.figure("Flagged only by this run")).to_have_text(
        f"{client.diff(1, 3)['flags']['only_new']['rows']:,}"
    )

    person.press("Promote", "Promote run 3", "Roll back", "Roll back to run 1")
    expect(main.locator(".title")).to_contain_text("proposal")
    assert client.sql("SELECT run_id FROM mining.live_runs") == [{"run_id": 1}]

    page.goto(f"{cluster.url}/#/runs/1")
    expect(main.locator(".title")).to_contain_text("live")
    person.follow("Schedule")
    person.field("When").select_option(label="Every week")
    person.field("Time of day").fill("04:30")
    person.field("Time zone").select_option("Asia/Tokyo")
    person.field("Limit").fill("95%")
    person.field("Webhook").select_option("ops")
    person.press("Save the schedule")
    expect(main.get_by_label(NAME)).to_contain_text("Every Monday at 04:30")
    person.follow("Edit")
    person.field("Day").select_option(label="Friday")
    person.press("Save the schedule")
    expect(main.get_by_label(NAME)).to_contain_text("Every Friday at 04:30")
    [schedule] = client.schedule_list()
    assert (schedule["cron"], schedule["alert"], schedule["webhook"]) == ("30 4 * * 5", ["recall<0.95"], "ops")
    assert (schedule["options"]["max_rules"], schedule["options"]["start_from"]) == (4, NAME)

    customers(800, seed=1).write_csv("more.csv")
    person.follow("Tables", "customers", "Add rows")
    page.locator("input[type=file]").set_input_files("more.csv")
    expect(main).to_contain_text("now has 3,300 rows")
    person.follow("Schedules")
    person.press("Run now")
    expect(main.get_by_label("Alerts")).to_contain_text("on 800 new rows: recall is")

    person.follow("Run\N{NO-BREAK SPACE}4")
    main.get_by_title("This rule's history").first.click()
    expect(main.locator(".line[open] tbody tr")).to_have_count(4)
    expect(main.get_by_label("Promotions")).to_contain_text("Approved")

    person.follow("Score")
    with page.expect_download() as download:
        page.locator("input[type=file]").set_input_files("more.csv")
    client.predict("more.csv", run=4, out="scored.csv")
    assert Path(download.value.path()).read_bytes() == Path("scored.csv").read_bytes()

    person.follow("Explain")
    person.field("Only rows where").fill("customer = '1-7'")
    chance = pl.read_csv("scored.csv").filter(customer="1-7")["probability"].item()
    expect(main.get_by_label("Prediction")).to_contain_text(f"{percent(chance)} chance of churn = yes")
    person.field("Only rows where").fill("no such thing")
    expect(person.alert).to_be_visible()

    # Every screen fits a phone, and each of its controls has a name.
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    tabs = ("rules", "flag", "edit", "compare", "score", "explain", "history")
    others = ("runs", "tables", "tables/customers", "load", "mine", "jobs", "schedules", "schedule", "sql")
    for address in (*(f"runs/4/{tab}" for tab in tabs), *others):
        page.goto(f"{cluster.url}/#/{address}")
        person.settle()
        expect(person.alert).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, address
        assert page.locator("input, select, textarea, button, a").evaluate_all(UNNAMED) == [], address
    assert all(url.startswith(f"{cluster.url}/") for url in page.asked)


def test_every_kind_of_run_is_edited_without_loss(ui, cluster, page, person):
    """Names and values that look like the rules' own words must come back from the editor as they went in."""
    plans = {"monthly": 'a, "b" AND c', "one year": "x -- y THEN", "two years": "{it's} < 3"}
    odd = {"contract": "if in", "tenure_months": "a <= b", "churn": "with = then"}
    table = customers(1500).with_columns(pl.col("contract").replace(plans)).rename(odd)
    page.goto(ui("--no-browser"))
    client, target = cluster.client(), odd["churn"]
    client.load(table, table="t")
    written = (
        f"""IF 3 <= "a <= b" < 9 AND "if in" in {{'x -- y THEN', 'a, "b" AND c'}} THEN "{target}" = yes\n"""
        f"""IF payment IS NULL THEN "{target}" = no\nIF "if in" != "{{it's}} < 3" THEN "{target}" = no"""
    )
    runs = [client.mine("t", target=target, preset=preset, name=preset) for preset in ("scorecard", "accurate")]
    calls, plan = "IF support_calls >= 3 THEN", "IF payment = card THEN"
    for name, outcome, text in (
        ("means", "monthly_fee", f"{calls} monthly_fee = ?\n{plan} monthly_fee = 70"),
        ("amounts", "monthly_fee", f"{calls} monthly_fee += 2\n{plan} monthly_fee -= 3.5"),
        ("hazards", "a <= b", f'EVENT "{target}" = yes\n{calls} hazard = ?\n{plan} hazard = 1.1'),
        ("points", "a <= b", f'EVENT "{target}" = yes\n{calls} points += 9\n{plan} points += 2'),
        ("written", target, written),
    ):
        Path("rules.txt").write_text(text, encoding="utf-8")
        runs.append(client.import_rules("rules.txt", table="t", target=outcome, name=name))
    for run in runs:
        with page.expect_response("**/try-rules") as answer:
            page.goto(f"{cluster.url}/#/runs/{run['run_id']}/edit")
        compared = ("predicate", "decision", "weight", "value", "strength")
        tried = answer.value.json()["result"]["rules"]
        assert [[rule[name] for name in compared] for rule in tried] == [
            [rule[name] for name in compared] for rule in run["rules"] if rule["decides"]
        ]
        person.field("Use rule 1").uncheck()
        expect(person.main.locator(".change").first).to_be_visible()
        for tab in ("Rules", "Compare", "Explain", "History"):
            person.follow(tab)
            person.settle()
            expect(person.alert).to_have_count(0)

    # A number and a time score a file as the command does.
    table.write_csv("t.csv")
    for name, options in (("means", {}), ("hazards", {"horizon": 6})):
        page.goto(f"{cluster.url}/#/runs/{name}/score")
        person.settle()
        if options:
            person.field("Horizon").fill("6")
        with page.expect_download() as download:
            page.locator("input[type=file]").set_input_files("t.csv")
        client.predict("t.csv", run=name, out="scored.csv", **options)
        assert Path(download.value.path()).read_bytes() == Path("scored.csv").read_bytes()

    # A scorecard is cut at a total of points.
    top = next(total for total in runs[0]["points"] if total["rows"])
    page.goto(f"{cluster.url}/#/runs/{runs[0]['run_id']}/flag")
    person.field("Rows to flag").fill("1")
    person.press("Save this cut", "Save")
    expect(person.figure("Flagged by both")).to_have_text(str(top["rows"]))
    expect(person.figure("Flagged only by this run")).to_have_text("0")

    # A rule that matched nothing has no accuracy, and may match a row later.
    page.goto(f"{cluster.url}/#/runs/written/explain")
    person.field("payment").clear()
    expect(person.main.get_by_label("Rules that match")).to_contain_text("Matches 0 rows of the run")


def test_ui_opens_the_browser_with_a_ticket_for_one_use_and_ends_with_its_workers(ui, cluster, page, person, write):
    write("browser", "#!/bin/sh", 'echo "$1" > opening && mv opening opened').chmod(0o755)
    link = ui(BROWSER=str(Path("browser").absolute()))
    opened = eventually(lambda: Path("opened").exists() and Path("opened").read_text().strip())
    listening = [each.laddr.ip for each in psutil.Process(cluster.server.pid).net_connections() if not each.raddr]
    assert listening == ["127.0.0.1"]

    def status(address):
        key = address.partition("#key=")[2]
        return urllib3.request("POST", f"{cluster.url}/jobs", headers={"Authorization": f"Bearer {key}"}).status

    page.goto(cluster.url)
    expect(person.main).to_contain_text("Open the link that roughmine ui printed")
    page.goto(opened)
    expect(person.main).to_contain_text("Start with a file")
    page.reload()
    expect(person.main).to_contain_text("Start with a file")
    assert (status(cluster.url), status(opened), status(link)) == (401, 401, 200)

    workers = eventually(psutil.Process(cluster.server.pid).children)
    cluster.send(cluster.server, signal.SIGINT)
    cluster.server.wait()
    assert "Traceback" not in cluster.logs[cluster.server].read_text()
    eventually(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers))
    person.follow("Tables")
    expect(person.alert).to_contain_text("The server does not answer")

"""Takes the pictures of the workbench in the docs, on a synthetic table: `python -m benchmarks.screenshots`."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

from benchmarks.cluster import ROOT, Cluster


def customers(n_rows: int, seed: int = 0) -> pl.DataFrame:
    """Subscribers, of whom about a fifth leave. No row describes a real person."""
    rng = np.random.default_rng(seed)
    contract = rng.choice(["monthly", "one year", "two years"], n_rows, p=[0.55, 0.25, 0.2])
    tenure = np.ceil(rng.gamma(1.2, 18, n_rows)).clip(1, 72).astype(int)
    fee, calls = rng.uniform(20, 110, n_rows).round(2), rng.poisson(1.6, n_rows)
    payment = rng.choice(["card", "direct debit", "invoice"], n_rows)
    of_monthly = 1.1 + 2.4 * (tenure < 7) + 1.3 * (fee >= 80) + 0.7 * (payment == "invoice")
    log_odds = -3.3 + 1.9 * (calls >= 4) + (contract == "monthly") * of_monthly
    columns = {
        "customer": [f"{seed}-{row}" for row in range(n_rows)],
        "contract": contract,
        "tenure_months": tenure,
        "monthly_fee": fee,
        "support_calls": calls,
        "payment": payment,
        "region": rng.choice(["north", "south", "east", "west"], n_rows),
        "churn": np.where(rng.logistic(size=n_rows) < log_odds, "yes", "no"),
    }
    return pl.DataFrame(columns)


def _picture(page: Page, name: str) -> None:
    page.mouse.move(0, 0)
    page.evaluate("() => { document.activeElement.blur(); scrollTo(0, 0); }")
    page.screenshot(path=ROOT / f"docs/workbench-{name}.png", animations="disabled")


def _take(page: Page) -> None:
    page.get_by_role("link", name="customers.churn").click()
    page.get_by_role("link", name="Flag rows").click()
    page.get_by_label("Rows to flag", exact=True).press("ArrowRight")
    _picture(page, "flag")

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 1280, "height": 880})
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("listitem", name="Rule 2").get_by_label("Value").last.fill("6")
    page.get_by_label("Use rule 3").uncheck()
    page.wait_for_selector(".pinned[aria-busy=false] .change")
    _picture(page, "edit")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster, sync_playwright() as playwright:
        command = [sys.executable, "-m", "service", "ui", "--no-browser", "--json", "--port", cluster.port]
        cluster.await_log(ui := cluster.spawn("ui", command, cluster.folder), '"}')
        link, client = json.loads(cluster.logs[ui].read_text())["url"], cluster.client()
        client.load(customers(12_000), table="customers")
        client.mine("customers", target="churn")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 690})
        page.goto(link)
        _take(page)


if __name__ == "__main__":
    main()

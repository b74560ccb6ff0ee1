"""How long the pages take in a browser, and the views in SQL, once a name `r` has the runs 1 and 2."""

import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import duckdb
from playwright.sync_api import Page, sync_playwright

from benchmarks.drivers import Driver
from benchmarks.timing import once

# Each has its address, and an element that it holds only once it has its figures.
_SCREENS = {
    "The page of all runs": ("runs", "table.grid"),
    "A run's rules": ("runs/2", ".finding"),
    "Its editor": ("runs/2/edit", ".pinned[aria-busy=false] .stats"),
    "Its comparison": ("runs/2/compare?with=1", "table.grid"),
    "Its history": ("runs/2/history", "[aria-label=Promotions]"),
    "Its report": ("runs/2/report", "iframe"),
    "A table's page": ("tables/t", ".result"),
}
_VIEWS = ("runs", "live_rules", "segments", "points", "promotions", "drift", "rule_changes")
# Playwright's own waiting looks ever more seldom.
_OPEN = """async ([address, wanted]) => {
    const began = performance.now();
    location.hash = `#/${address}`;
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector(`${wanted}, [role=alert]`) && performance.now() - began < 60_000);
    return document.querySelector(wanted) ? ((performance.now() - began) / 1000).toFixed(2) : "failed";
}"""


def rows(drivers: Sequence[Driver]) -> Iterator[list[str]]:
    clients = [driver.client() for driver in drivers]
    for title, score in (("Exported SQL on all rows", False), ("The same with `--score`", True)):
        queries = [f"SELECT sum(hash({client.export(run='2', score=score)['content']})) FROM t" for client in clients]
        yield [title, *(f"{once(partial(c.sql, query)):.2f}" for c, query in zip(clients, queries, strict=True))]
    for view in _VIEWS:
        query = f"SELECT sum(hash(*COLUMNS(*))) FROM mining.{view}"
        yield [f"All of `mining.{view}`", *(f"{once(partial(client.sql, query)):.2f}" for client in clients)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pages = [browser.new_page() for _ in drivers]
        for page, driver in zip(pages, drivers, strict=True):
            page.goto(f"{driver.cluster.url}/#key={driver.cluster.token}")
            page.wait_for_selector("main")
        for title, screen in _SCREENS.items():
            yield [title, *(_opened(page, *screen) for page in pages)]


def _opened(page: Page, address: str, wanted: str) -> str:
    page.evaluate(_OPEN, ["sql", "textarea"])
    return str(page.evaluate(_OPEN, [address, wanted]))


def repeat_second_run(database: Path, times: int) -> None:
    """Give the store a long history, which mining would take minutes to do."""
    with duckdb.connect(database) as plain:
        found = plain.execute("""
            SELECT table_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
            WHERE schema_name = 'mining' AND column_name = 'run_id' AND table_name <> '_jobs'""")
        for (table,) in found.fetchall():
            copies = f"SELECT own.* REPLACE (3 + range AS run_id) FROM mining.{table} own, range({times})"
            plain.execute(f"INSERT INTO mining.{table} {copies} WHERE own.run_id = 2 ORDER BY range")

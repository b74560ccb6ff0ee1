"""Headless Chromium, and the workbench to open in it."""

import json
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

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
    settings = {"timezone_id": "America/New_York", "ignore_https_errors": True}
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}, **settings), []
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
def ui(cluster):
    """Starts `roughmine ui` on the default database, and gives the link that it prints."""

    def start(*options, **variables):
        command = [sys.executable, "-m", "service", "ui", "--json", "--port", cluster.port, *options]
        cluster.server = cluster.spawn("ui", command, cluster.folder, **variables)
        cluster.await_log(cluster.server, '"}')
        return json.loads(cluster.logs[cluster.server].read_text())["url"]

    return start


class Person:
    """Finds things on the page as a person does, by their words."""

    def __init__(self, page):
        self.page, self.main, self.alert = page, page.locator("main"), page.get_by_role("alert")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def press(self, *names):
        for name in names:
            self.button(name).click()

    def follow(self, *names):
        for name in names:
            self.page.get_by_role("link", name=name, exact=True).first.click()

    def figure(self, label):
        return self.main.locator(".stats > div", has=self.page.get_by_text(label, exact=True)).locator("b")

    def sign_in(self, token):
        self.field("Token").fill(token)
        self.press("Sign in")

    def download(self, label):
        self.press("Download")
        with self.page.expect_download() as download:
            self.press(label)
        download.value.save_as(download.value.suggested_filename)
        return download.value.suggested_filename

    def settle(self):
        expect(self.main.locator("h1")).to_be_visible()
        self.page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        expect(self.main.locator(".loading, [aria-busy=true]")).to_have_count(0)


@pytest.fixture
def person(page):
    return Person(page)

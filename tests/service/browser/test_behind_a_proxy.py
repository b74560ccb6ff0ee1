"""Sign-in, uploads and downloads in Chromium and in Firefox, behind nginx with TLS and under a path of its own."""

import json
import subprocess
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

from benchmarks.cluster import eventually, free_port

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {{}}
http {{
    access_log off;
    {folders}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        client_max_body_size 100k;
        location /rules/ {{ proxy_pass {server}/; }}
    }}
}}
"""


@pytest.fixture
def proxy(cli, cluster, program, steps):
    """The address of a server that has one run."""
    nginx, port = program("nginx"), free_port()
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem")
    signing = [program("openssl"), "req", "-x509", *key, "-out", "certificate.pem", "-subj", "/CN=127.0.0.1"]
    subprocess.run(signing, check=True, capture_output=True)
    folders = " ".join(f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("nginx.conf").write_text(NGINX.format(folders=folders, port=port, server=cluster.url))
    cluster.spawn("nginx", [nginx, "-p", cluster.folder, "-c", "nginx.conf", "-e", "stderr"], cluster.folder)
    cli("mine", steps(), "--target", "class")
    cluster.start_server()
    eventually(Path("nginx.pid").exists)
    return f"https://127.0.0.1:{port}/rules/"


@pytest.fixture
def firefox(cluster, program):
    """Playwright drives only a Firefox of its own making, so this is driven by Mozilla's Marionette."""
    marionette = pytest.importorskip("marionette_driver.marionette")
    profile, port = cluster.folder / "profile", free_port()
    preferences = {
        "marionette.port": port,
        "browser.download.folderList": 2,
        "browser.download.dir": str(cluster.folder / "downloads"),
        "browser.download.alwaysOpenPanel": False,
        # Firefox has no use for any other host, and can find none.
        "network.dns.disabled": True,
        "network.proxy.type": 0,
    }
    profile.mkdir()
    (cluster.folder / "downloads").mkdir()
    (profile / "user.js").write_text("".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in preferences.items()))
    command = [program("firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", profile]
    process = cluster.spawn("firefox", command, cluster.folder, HOME=str(profile))

    def session():
        cluster.await_log(process, f"Listening on port {port}")
        browser = marionette.Marionette(port=port)
        browser.start_session({"acceptInsecureCerts": True, "timeouts": {"implicit": 60_000}})
        sessions.append(browser)
        return browser

    sessions = []
    yield session
    for browser in sessions:
        browser.delete_session()


def test_both_browsers_sign_in_upload_and_download(firefox, proxy, cli, cluster, page, person):
    exported, scored = cli("export").stdout.strip(), Path("downloads/steps-scored.csv")
    page.goto(proxy)
    person.sign_in(cluster.token)
    person.follow("steps.class")
    assert Path(person.download("SQL")).read_text().strip() == exported
    person.follow("Score")
    Path("large.csv").write_text("x\n" + "1\n" * 100_000)
    page.locator("input[type=file]").set_input_files("large.csv")
    expect(person.alert).to_contain_text("larger than the server's proxy allows")
    assert all(url.startswith(proxy) for url in page.asked)

    browser = firefox()
    browser.navigate(proxy)
    browser.find_element("name", "token").send_keys(cluster.token)
    browser.find_element("xpath", "//button[.='Sign in']").click()
    browser.find_element("link text", "steps.class").click()
    for name in ("Download", "SQL"):
        browser.find_element("xpath", f"//button[.='{name}']").click()
    saved = Path("downloads/rules-1.sql")
    assert eventually(lambda: saved.exists() and saved.read_text().strip()) == exported
    browser.find_element("link text", "Score").click()
    browser.find_element("css selector", "input[type=file]").send_keys(str(Path("steps.csv").absolute()))
    eventually(lambda: scored.exists() and scored.stat().st_size)
    assert pl.read_csv(scored)["prediction"].to_list() == ["no"] * 30 + ["yes"] * 60

    cluster.kill(cluster.server)
    person.follow("Jobs")
    expect(person.alert).to_contain_text("The server answered with status 502")

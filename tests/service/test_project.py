"""The project as a whole: its layers, its documentation and its installation."""

import dataclasses
import doctest
import inspect
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click
import pytest

from docs import generate
from service.cli import app
from service.client import Client
from service.methods import METHODS
from service.verbs import VERBS

ROOT = Path(__file__).parents[2]
COMMANDS = {
    f"{name} {word}".strip(): command
    for name, group in app.commands.items()
    for word, command in getattr(group, "commands", {"": group}).items()
}
PAGES = ["README.md", *(page.relative_to(ROOT).as_posix() for page in sorted(ROOT.glob("docs/**/*.md")))]
MANUAL = "\n".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES[1:])


@pytest.mark.parametrize(("page", "text"), generate.pages().items(), ids=["commands", "views"])
def test_the_generated_pages_are_up_to_date(page, text):
    assert page.read_text(encoding="utf-8") == text, "Run: python -m docs.generate"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    parameters = COMMANDS[name].get_params(click.Context(COMMANDS[name]))
    flags = {flag for p in parameters for flag in p.secondary_opts or p.opts if flag.startswith("--")}
    # The commands that schedule a method are alike, so they are listed. Every other has an example.
    is_listed = name in {f"schedule {method}" for method in METHODS}
    assert f"`{name}`" in MANUAL if is_listed else re.search(rf"\broughmine {name}\b", MANUAL)
    assert flags - set(re.findall(r"--[a-z-]+", MANUAL)) == set()


def test_help_lists_each_command_once_and_the_everyday_ones_first(cli):
    listing = cli("--help").stdout.partition("Everyday:")[2]
    listed = re.findall(r"(?m)^  (\S+)", listing)
    assert listed[:3] == ["demo", "ui", "mine"]
    assert sorted(listed) == sorted(app.commands)


def test_every_view_and_column_is_documented(cli, plain, steps):
    cli("load", steps())
    stored = plain(
        "SELECT table_name, column_name FROM duckdb_columns() "
        "WHERE schema_name = 'mining' AND table_name NOT LIKE '\\_%' ESCAPE '\\' "
        "AND column_name NOT IN ('run_id', 'analysis_id')"
    )
    views = {name: view for topic in generate.VIEWS.values() for name, view in topic.items()}
    described = {
        (name, column)
        for name, view in views.items()
        for key in {*view, *views.get(view.get("like"), ())} - {"about", "like"}
        for column in key.split()
    }
    assert len(stored) > 50
    assert described == set(stored), "Describe them in service/store/views.toml"


def blocks(page):
    return re.findall(r"(?s)```(\w+)\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_the_examples_in_the_docs_run(cli, monkeypatch, page):
    """A `text` block shows lines of what the command before it prints. Only `console` blocks are not run."""
    monkeypatch.setenv("COLUMNS", "110")
    printed, names = cli("demo").stdout, {}
    for language, code in blocks(page):
        if language == "sh":
            for words in (shlex.split(line, comments=True) for line in code.splitlines()):
                if words[:1] == ["roughmine"]:
                    assert (printed := cli(*words[1:]).stdout)
        elif language == "sql":
            assert cli.json("sql", code), code
        elif language == "text":
            assert {line.strip() for line in code.splitlines()} - {line.strip() for line in printed.split("\n")} <= {
                "..."
            }
        elif language == "python" and ">>>" not in code:
            exec(code, names)
    assert not doctest.testfile(str(ROOT / page), False, optionflags=doctest.ELLIPSIS, encoding="utf-8").failed


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_to_a_file_and_its_heading(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", (ROOT / page).read_text(encoding="utf-8")):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.is_file(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8").lower())
            assert anchor in {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}, target


WITH_EXAMPLES = [path for path in sorted(ROOT.glob("[ms]*/**/*.py")) if ">>> " in path.read_text(encoding="utf-8")]


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_in_docstrings_run(path):
    outcome = doctest.testmod(import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)))
    assert outcome.attempted and not outcome.failed


def test_the_python_example_runs(cli, capsys):
    cli("demo")
    runpy.run_path(str(ROOT / "examples/score_loans.py"))
    assert "credit_score" in capsys.readouterr().out
    assert cli.json("sql", "SELECT count(prediction) AS n FROM scored_loans") == [{"n": 5000}]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_kernels_are_cached_from_a_read_only_install(folder):
    site = shutil.copytree(ROOT / "miner", folder / "site/miner", ignore=shutil.ignore_patterns("__pycache__")).parent
    # Unlike permissions, a file in the folder's place stops root too.
    for package in site.glob("**/__init__.py"):
        package.with_name("__pycache__").touch()
    script = (
        "import numpy, miner.cuts.discretise as d; print(d.ordered_codes(numpy.arange(3.0), [1], 'double'), "
        "len(d._count_cuts.stats.cache_hits))"
    )
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment["PYTHONPATH"] = str(site)
    for home, hits in ((folder, 0), (folder, 1), (site / "miner/__pycache__", 0)):
        assert run(sys.executable, "-c", script, env=environment | {"XDG_CACHE_HOME": str(home)}) == f"[0 1 1] {hits}\n"


def test_an_installed_copy_mines_outside_the_checkout(folder):
    """A wheel and a git URL install the same files, so one of them is run, which compiles every kernel."""
    pip = (sys.executable, "-m", "pip")
    # The libraries are those of this environment, which spares fetching them again.
    offline = ("--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir")
    clone, site, from_git = folder / "clone", folder / "site", folder / "from_git"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.duckdb*", "*venv*"))
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "-m", "Test")):
        run("git", *arguments, cwd=clone)
    run(*pip, "wheel", *offline, "--wheel-dir", "dist", clone)
    for target, requirement in ((site, *folder.glob("dist/*.whl")), (from_git, f"git+{clone.as_uri()}")):
        run(*pip, "install", *offline, "--no-compile", "--target", target, requirement)
    shutil.rmtree(clone)

    def files(root):
        return {path.relative_to(root): path.read_bytes() for path in root.glob("[bms]*/**/*") if path.is_file()}

    assert files(site) == files(from_git)
    installed = {entry.name for entry in site.iterdir() if entry.suffix != ".dist-info"}
    assert installed == {"bin", "miner", "service"}
    environment = os.environ | {"PYTHONPATH": str(site)}
    where = run(sys.executable, "-c", "from service.store.migrate import FOLDER; print(FOLDER)", env=environment)
    assert Path(where.strip()).is_relative_to(site)
    assert "IF credit_score <" in run(site / "bin/roughmine", "demo", env=environment)


def test_the_client_names_every_verb_and_its_options():
    for name, verb in VERBS.items():
        method = getattr(Client("t.duckdb"), re.sub("[ -]", "_", name))
        shown = {p.name: p.annotation for p in inspect.signature(method).parameters.values()}
        assert shown == {field.name: field.type for field in dataclasses.fields(verb.request)}
        assert all(f"{option}: " in method.__doc__ for option in shown)

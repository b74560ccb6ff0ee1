"""`tests/run` installs no program unasked. It runs here among stand-ins, which only note how they were called."""

import os
import pty
import shutil
import subprocess

import pytest

THERE = ("initdb", "java", "firefox-esr", "nginx", "openssl")


@pytest.fixture
def run(tmp_path, pytestconfig):
    def run(programs, answer=None):
        (tmp_path / "tests").mkdir()
        script = shutil.copy(pytestconfig.rootpath / "tests/run", tmp_path / "tests")
        folder, calls = tmp_path / ".venv/bin", tmp_path / "calls"
        folder.mkdir(parents=True)
        (folder / "dirname").symlink_to(shutil.which("dirname"))
        for name in ("python", "ruff", "mypy", "lint-imports", "pytest", "id", *THERE, *programs):
            (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "{calls}"\n')
            (folder / name).chmod(0o755)
        keyboard, terminal = pty.openpty()
        os.write(keyboard, (answer or "").encode())
        given = subprocess.DEVNULL if answer is None else terminal
        done = subprocess.run([script], stdin=given, env={"PATH": str(folder)}, capture_output=True, text=True)
        os.close(keyboard)
        os.close(terminal)
        assert done.returncode == 0 and "pytest" in calls.read_text()
        return done.stderr, "apt-get install" in calls.read_text()

    return run


@pytest.mark.parametrize(("answer", "installs"), [("y\n", True), ("\n", False), ("no\n", False), (None, True)])
def test_it_says_what_it_installs_and_asks_on_a_terminal(run, answer, installs):
    said, installed = run(("apt-get", "sudo"), answer)
    assert "sudo apt-get install redis-server chromium\n" in said
    assert ("[y/N]" in said, installed, "will skip" in said) == (answer is not None, installs, not installs)


@pytest.mark.parametrize("programs", [("sudo",), ("apt-get",)])
def test_without_apt_or_sudo_it_names_what_is_missing(run, programs):
    said, installed = run(programs, "y\n")
    assert said.endswith("will skip: redis-server chromium\n") and not installed

"""Running a reader in a process of its own, where a damaged or huge file that makes it abort harms nothing else."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


class ReaderError(Exception):
    def __init__(self, done: subprocess.CompletedProcess[str]) -> None:
        super().__init__(done.stderr.strip().rpartition("\n")[2].split(": ", 1)[-1])
        self.was_stopped = done.returncode < 0 or "MemoryError" in done.stderr or "limit exceeded" in done.stderr
        """Whether it ran into a limit, or aborted."""


def run(program: str, **arguments: Any) -> Any:
    """Run a program of this folder, which reads its arguments as JSON and prints its result as JSON."""
    command = [sys.executable, "-P", str(Path(__file__).with_name(program))]
    done = subprocess.run(
        command, input=json.dumps(arguments), capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        raise ReaderError(done)
    return json.loads(done.stdout)

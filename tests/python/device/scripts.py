"""Runs Python in a process of its own, for what concerns a process's start or end."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


def output_of(*arguments, **environment):
    result = python(*arguments, **environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def script(folder, code):
    path = folder / "script.py"
    path.write_text(textwrap.dedent(code))
    return path

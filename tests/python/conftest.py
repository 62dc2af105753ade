"""Lets the tests import the benchmark's workloads."""

import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("command", "scripts", "twins")

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

"""Lets the tests import the tools and the benchmark's workloads."""

import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("command", "scripts", "twins")

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT), str(ROOT / "bench")]

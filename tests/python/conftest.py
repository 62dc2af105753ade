"""Lets the tests import the tools and the benchmark's workloads, and choose a compile policy."""

import os
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("command", "recurring", "scripts", "twins")

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT), str(ROOT / "bench")]


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("policy"):
        metafunc.parametrize("policy", marker.args, indirect=True)


@pytest.fixture(autouse=True)
def policy(request, monkeypatch):
    """A test with no `policy` mark takes the environment's. The processes that it starts do too."""
    name = getattr(request, "param", os.environ.get("OPWRIGHT_COMPILE", "auto"))
    monkeypatch.setenv("OPWRIGHT_COMPILE", name)
    return name

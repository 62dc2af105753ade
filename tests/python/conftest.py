"""Finds the command under test, and the benchmark's workloads."""

import sys

import pytest

pytest.register_assert_rewrite("command")

from command import BINARY, ROOT  # noqa: E402

sys.path.append(str(ROOT / "bench"))


@pytest.fixture(scope="session", autouse=True)
def built():
    if not BINARY.is_file():
        pytest.exit(f"There is no {BINARY}. Run `cargo build --release`, or set OPWRIGHT_BIN.", 1)

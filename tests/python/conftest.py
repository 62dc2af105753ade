"""Lets the tests import the tools and the benchmark's workloads, choose a policy, and call JAX."""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from in_jax import call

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


@pytest.fixture(scope="module")
def jax():
    """Calls the module in a folder, in one other process, which keeps JAX's XLA out of this one."""
    from safetensors.torch import load_file

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:

        def jax(folder, times=1, seed=0):
            process.submit(call, folder, times, seed).result()
            return load_file(folder / "jax.safetensors")

        yield jax

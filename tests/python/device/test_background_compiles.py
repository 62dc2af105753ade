"""A compile holds up no other thread, no exit, no fork and no Ctrl-C."""

import signal
import subprocess
from pathlib import Path

import opwright_core
import pytest
from scripts import python

HERE = Path(__file__).parent

pytestmark = pytest.mark.policy("auto")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    plugin = tmp_path_factory.mktemp("plugin") / "gated.so"
    real = f'-DREAL="{opwright_core.installed_plugin()}"'
    command = ["cc", "-shared", "-fPIC", real, HERE / "gated_plugin.c", "-o", plugin]
    subprocess.run(command, check=True)
    settings = {"OPWRIGHT_PJRT_PLUGIN": plugin, "OPWRIGHT_CACHE_SIZE": 0}
    return lambda name: python(HERE / "held_compiles.py", name, **settings)


def assert_passes(result):
    assert result.returncode == 0, result.stderr


def test_steps_go_on_while_their_graph_compiles(run):
    assert_passes(run("steps_go_on"))


@pytest.mark.policy("auto", "always")
def test_a_thread_does_not_wait_for_the_compile_of_another(run):
    assert_passes(run("another_thread_compiles"))


@pytest.mark.parametrize("name", ["exit_while_held", "exit_within_xla"])
def test_exit_keeps_its_status_and_output_and_does_not_wait(run, name):
    result = run(name)
    assert (result.returncode, result.stdout, result.stderr) == (7, "unflushed", "")


def test_a_fork_ends_cleanly_and_its_parent_reaches_xla(run):
    assert_passes(run("fork"))


def test_ctrl_c_ends_the_program_as_it_ends_any(run):
    result = run("ctrl_c_in_the_background")
    assert result.returncode == -signal.SIGINT and result.stderr.endswith("KeyboardInterrupt\n")


def test_ctrl_c_ends_the_wait_for_a_compile_and_the_program_can_go_on(run):
    assert_passes(run("ctrl_c_in_a_wait"))


def test_the_interpreter_goes_on_after_a_failed_compile_with_one_warning(run):
    assert_passes(run("a_compile_fails"))


@pytest.mark.policy("always")
def test_a_failed_compile_is_an_error_under_always(run):
    assert_passes(run("a_compile_fails_under_always"))

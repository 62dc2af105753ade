"""Programs in which something happens during a compile: `held_compiles.py NAME`.

They run on gated_plugin.c. A compile that is held never ends, so whatever waits for one hangs.
"""

import ctypes
import os
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import opwright
import pytest
import torch
from recurring import data, has_reached_xla, repeat, runs, step

OPEN, HOLDING, SPOILING = range(3)
PLUGIN = ctypes.CDLL(os.environ["OPWRIGHT_PJRT_PLUGIN"])
gate, arrivals = (ctypes.c_int.in_dll(PLUGIN, name) for name in ("gate", "arrivals"))


def checked_step():
    torch.testing.assert_close(step(X).cpu(), EXPECTED, rtol=1e-4, atol=0)


def set_gate(state):
    gate.value, arrivals.value = state, 0


def await_a_compile():
    while not arrivals.value:
        time.sleep(0.001)


def start_a_background_compile(state=HOLDING):
    """It stops at the step that starts a thread, long before the one that would wait for XLA."""
    checked_step()
    set_gate(state)
    threads = set(os.listdir("/proc/self/task"))
    repeat(checked_step, until=lambda: set(os.listdir("/proc/self/task")) - threads)
    await_a_compile()


def go_on_to_xla():
    gate.value = OPEN
    repeat(checked_step, until=has_reached_xla)


def steps_go_on():
    start_a_background_compile()
    checked_step()
    assert X[:3].neg().tolist() == data("cpu")[:3].neg().tolist()
    assert (opwright.report().compiles, opwright.report().compiled) == (0, 0)
    go_on_to_xla()
    assert opwright.report().compiles == 1


def another_thread_compiles():
    checked_step()
    compiled = torch.compile(torch.cos, backend="opwright")
    set_gate(HOLDING)
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(lambda: compiled(X).cpu())
        await_a_compile()
        for _ in range(3):
            checked_step()
        assert not other.done()
        gate.value = OPEN
        torch.testing.assert_close(other.result(), data("cpu").cos())


def exit_while_held():
    start_a_background_compile()
    print("unflushed", end="")
    sys.exit(7)


def exit_within_xla():
    start_a_background_compile(OPEN)
    print("unflushed", end="")
    sys.exit(7)


def fork():
    start_a_background_compile()
    if (child := os.fork()) == 0:
        with pytest.raises(RuntimeError, match="forked"):
            checked_step()
        sys.exit(int(torch.ones(7).sum()))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    go_on_to_xla()


def interrupt_when_stuck():
    """Sends Ctrl-C once the runs have stopped. If they had only paused, it must work as well."""

    def watch():
        await_a_compile()
        seen = None
        while seen != (seen := runs()):
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=watch).start()


def ctrl_c_in_the_background():
    start_a_background_compile()
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(600)


def ctrl_c_in_a_wait():
    checked_step()
    set_gate(HOLDING)
    interrupt_when_stuck()
    with pytest.raises(KeyboardInterrupt):
        repeat(lambda: step(X + 1).item(), until=has_reached_xla)
    gate.value = OPEN
    checked_step()
    opwright.reset_report()
    results = repeat(lambda: step(X + 1).item(), until=has_reached_xla)
    assert results[-1] == pytest.approx(step(data("cpu") + 1).item(), rel=1e-4)


def a_compile_fails():
    set_gate(SPOILING)
    with warnings.catch_warnings(record=True, action="always") as caught:
        steps = repeat(checked_step, until=lambda: caught)
        for _ in steps:
            checked_step()
    (warning,) = caught
    assert warning.category is RuntimeWarning and "interpreter goes on" in str(warning.message)
    assert (arrivals.value, opwright.report().compiled) == (1, 0)


def a_compile_fails_under_always():
    set_gate(SPOILING)
    with pytest.raises(RuntimeError, match="compile"):
        checked_step()
    assert opwright.report().interpreted == 0


if __name__ == "__main__":
    # A job that a shell starts in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Then the only thread that a step can start is a compile's.
    torch.set_num_threads(1)
    X, EXPECTED = data(), step(data("cpu"))
    globals()[sys.argv[1]]()

"""Both sides keep to the threads that PyTorch may use."""

import os

import pytest
from scripts import output_of, script

CODE = """
    import pathlib, statistics, sys, threading, time, torch, opwright

    def sample(counts):
        others = set(pathlib.Path("/proc/self/task").glob("*/stat"))
        others.remove(pathlib.Path(f"/proc/self/task/{threading.get_native_id()}/stat"))
        while len(counts) < 100:
            time.sleep(0.003)
            states = [path.read_text().rpartition(")")[2].split()[0] for path in others]
            counts += [states.count("R")] if "R" in states else []

    # XLA hands runs to several threads in turn, so this counts those that can run at one moment.
    def busy_threads(work):
        work()
        counts = []
        sampler = threading.Thread(target=sample, args=[counts])
        sampler.start()
        while sampler.is_alive():
            work()
        return statistics.median_low(counts)

    for limit in sys.argv[1:]:
        if limit != "unset":
            torch.set_num_threads(int(limit))
        x = torch.rand(1200, 1200).to("opwright")
        products = busy_threads(lambda: (x @ x @ x).sum().item())
        pointwise = busy_threads(lambda: x.sin().exp().tan().erf().cos().cpu())
        print(max(products, pointwise))
"""

pytestmark = [
    pytest.mark.policy("always", "never"),
    pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core is its own limit"),
]


def busy_threads(folder, *limits, **environment):
    return list(map(int, output_of(script(folder, CODE), *limits, **environment).split()))


def test_the_variable_of_openmp_is_the_limit(tmp_path):
    assert busy_threads(tmp_path, "unset", OMP_NUM_THREADS=1) == [1]


def test_a_higher_limit_is_used(tmp_path):
    assert busy_threads(tmp_path, "unset", OMP_NUM_THREADS=2)[0] > 1


def test_set_num_threads_is_the_limit(tmp_path):
    assert busy_threads(tmp_path, 1, OMP_NUM_THREADS=2) == [1]


@pytest.mark.policy("never")
def test_the_interpreter_follows_a_limit_that_is_lowered_later(tmp_path):
    """XLA's own loops keep the pool that it started with."""
    assert busy_threads(tmp_path, 2, 1)[1] == 1

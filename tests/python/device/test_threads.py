"""Both sides keep to the threads that PyTorch may use."""

import os

import pytest
from scripts import output_of, script

CODE = """
    import pathlib, sys, torch, opwright

    def ticks():
        paths = pathlib.Path("/proc/self/task").glob("*/stat")
        fields = {path: path.read_text().rpartition(")")[2].split() for path in paths}
        return {path: int(each[11]) + int(each[12]) for path, each in fields.items()}

    def busy_threads(work):
        work()
        before, spent = ticks(), [0]
        while sum(spent) < 50:
            work()
            spent = [count - before.get(task, 0) for task, count in ticks().items()]
        return sum(count > sum(spent) / 8 for count in spent)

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


def test_set_num_threads_is_the_limit(tmp_path):
    assert busy_threads(tmp_path, 1, OMP_NUM_THREADS=2) == [1]


@pytest.mark.policy("never")
def test_the_interpreter_follows_a_limit_that_is_lowered_later(tmp_path):
    """XLA's own loops keep the pool that it started with."""
    assert busy_threads(tmp_path, 2, 1)[1] == 1

"""A few random programs. `python -m tools.random_programs` runs any number."""

import sys

import pytest
import torch
from scripts import ROOT
from torch.utils._python_dispatch import TorchDispatchMode

sys.path.append(str(ROOT / "tools"))

from random_programs.judge import compare, described, judge
from random_programs.program import Line, run
from random_programs.writer import write

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("seed", range(16))
def test_a_program_gives_the_answers_of_the_cpu(seed):
    program = write(seed)
    verdict = judge(program)
    assert not verdict.fault, described(seed, program, verdict.fault)
    assert verdict.excused <= verdict.elements / 4


class LosesWritesThroughViews(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op == torch.ops.aten.add_.Tensor and not args[0].is_cpu and args[0].storage_offset():
            return args[0]
        return op(*args, **kwargs or {})


def test_a_fault_of_the_device_is_found():
    with LosesWritesThroughViews():
        assert any(judge(write(seed)).fault for seed in range(16))


@pytest.mark.parametrize(
    ("error", "is_fault"),
    [([-2e-7, 0], False), ([-1e-3, 0], True), ([0, 1e-4], True), ([-2e-7, 1], True)],
)
def test_only_an_element_that_rounding_can_tip_is_excused(error, is_fault):
    program = [
        Line("x = torch.tensor([1.0, 2.5])", writes=("x",)),
        Line("y = x + x.floor()", writes=("y",)),
        Line("read('x')"),
        Line("read('y')"),
    ]

    def plant(state, line):
        if line is program[0]:
            state.live["x"] += torch.tensor(error)

    verdict = compare(program, run(program, "cpu", plant), run(program, "cpu"))
    assert (bool(verdict.fault), verdict.excused) == (is_fault, not is_fault)

"""A few random programs. `python -m tools.random_programs` runs any number."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tools.random_programs.judge import described, judge
from tools.random_programs.program import Line
from tools.random_programs.writer import write

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.policy("always", "never")
def test_a_program_gives_the_answers_of_the_cpu(seed):
    program = write(seed)
    verdict = judge(program)
    assert not verdict.fault, described(seed, program, verdict.fault)


class LosesWritesThroughViews(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op == torch.ops.aten.add_.Tensor and not args[0].is_cpu and args[0].storage_offset():
            return args[0]
        return op(*args, **kwargs or {})


def test_a_fault_of_the_device_is_found():
    with LosesWritesThroughViews():
        assert any(judge(write(seed)).fault for seed in range(16))


class Spoils(TorchDispatchMode):
    """Passes the device's results of some ops through a function."""

    def __init__(self, **functions):
        super().__init__()
        self.functions = functions

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        spoil = self.functions.get(op.overloadpacket.__name__)
        return spoil(result) if spoil and not result.is_cpu else result


def rounded_down(x):
    return x * (1 - 2e-7)


def refuse(x):
    raise RuntimeError("No.")


def lack_dtype(x):
    raise RuntimeError("It takes floats, not i32.")


# Rounding `x` down by a bit turns the first element of `y` from 1 to 0.
FLIPS = [
    Line("w = torch.tensor([-1.0, -2.5]).to(device)", writes=("w",)),
    Line("x = w.abs()", writes=("x",)),
    Line("y = x.floor()", writes=("y",)),
    Line("z = y.exp()", writes=("z",)),
    Line("v = z.flip(0)"),
    Line("read('v')"),
]


def test_rounding_may_flip_a_later_result():
    with Spoils(abs=rounded_down):
        verdict = judge(FLIPS)
    assert verdict.is_line_by_line and not verdict.fault


@pytest.mark.parametrize(
    ("functions", "fault"),
    [
        ({"abs": lambda x: x * (1 - 1e-4)}, "after `x = w.abs()`"),
        # The operand is right, so nothing excuses the flip.
        ({"floor": lambda y: y - (y == 1).float()}, "after `y = x.floor()`"),
        # A flip does not hide a fault in the same element.
        ({"abs": rounded_down, "exp": lambda z: z + (z == 1) * 1e-4}, "after `z = y.exp()`"),
        ({"abs": rounded_down, "flip": rounded_down}, "v has"),
        ({"exp": lambda z: z * torch.nan}, "after `z = y.exp()`"),
        ({"abs": rounded_down, "exp": refuse}, "`z = y.exp()` raises"),
        # What precedes a dtype that an entry lacks is still judged.
        ({"floor": lambda y: y + 1, "exp": lack_dtype}, "after `y = x.floor()`"),
    ],
)
def test_rounding_excuses_no_fault(functions, fault):
    with Spoils(**functions):
        assert judge(FLIPS).fault.startswith(fault)

"""An index or a slice that moves makes no new graph at each step, which XLA would compile."""

import opwright
import pytest
import torch

pytestmark = pytest.mark.policy("always", "never")

STEPS, WARM_UP = 10, 4


def written(x, place, value):
    x = x.clone()
    x[place] = value
    return x


def added_to(x, place):
    x = x.clone()
    x[place] += x[0]
    return x


USES = {
    "row": lambda x, i: x[i],
    "from_the_end": lambda x, i: x[-1 - i],
    "column": lambda x, i: x[:, i],
    "element": lambda x, i: x[i, i + 1],
    "slice": lambda x, i: x[i : i + 3],
    "window": lambda x, i: x[i : i + 2, i : i + 4 : 2],
    "transposed": lambda x, i: x.t()[i : i + 2],
    "written_row": lambda x, i: written(x, i, x[0] * 2),
    "written_number": lambda x, i: written(x, (slice(None), slice(i, i + 2)), i + 2.5),
    "added_to": lambda x, i: added_to(x, i + 1),
}


@pytest.mark.parametrize("is_pending", [False, True], ids=["computed", "pending"])
@pytest.mark.parametrize("name", USES)
def test_forward_and_backward(name, is_pending):
    def results(x, i):
        loss = USES[name](x * x if is_pending else x, i).square().sum()
        both = loss, *torch.autograd.grad(loss, x)
        opwright.sync()
        return [each.cpu() for each in both]

    on_cpu = torch.randn(14, 15)
    on_device = on_cpu.to("opwright").requires_grad_()
    on_cpu.requires_grad_()
    for i in range(STEPS):
        if i == WARM_UP:
            opwright.reset_report()
        torch.testing.assert_close(results(on_device, i), results(on_cpu, i))
    assert opwright.report().compiles == 0

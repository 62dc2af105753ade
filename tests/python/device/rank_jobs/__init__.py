"""What the processes of test_distributed.py do. Each job takes a rank, their count and a device."""

import opwright
import torch
import torch.distributed as dist
from twins import moved


def assert_ran_on_the_device():
    report = opwright.report()
    assert report.interpreted + report.compiled > 0 and not report.fallbacks


def assert_as_on_the_cpu(function, device, **tolerances):
    """`function(device)` gives device tensors, with the values that it gives on the CPU."""
    torch.manual_seed(0)
    expected = function(torch.device("cpu"))
    torch.manual_seed(0)
    opwright.reset_report()
    actual = function(device)
    assert actual and all(tensor.device == device for tensor in actual)
    torch.testing.assert_close(moved(actual, "cpu"), expected, **tolerances)
    assert_ran_on_the_device()


def store():
    """Lets the ranks tell each other how far they are, apart from the collectives."""
    return dist.distributed_c10d._get_default_store()

"""DLPack, to the device and from it."""

import numpy
import opwright
import pytest
import torch
from torch.utils.dlpack import DLDeviceType, ReadOnlyTensorWrapper, from_dlpack, to_dlpack

CPU = (DLDeviceType.kDLCPU, 0)
VIEWS = [
    lambda x: x,
    lambda x: x.T[1:, ::2],
    lambda x: x[1].expand(2, 4),
    lambda x: x[1, 2],
    lambda x: x[:0],
    lambda x: x > 5,
    lambda x: x * 1j,
    lambda x: (x * 1j).conj().imag,
]


def squares(device="opwright"):
    return torch.arange(12.0, device=device).square().view(3, 4)


class Capsule:
    """NumPy takes a capsule only from an object."""

    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack__(self, **_):
        return self.capsule


@pytest.mark.parametrize("view", VIEWS)
def test_a_consumer_gets_a_copy_on_the_cpu(view):
    x, expected = view(squares()), view(squares("cpu")).resolve_neg()
    assert x.__dlpack_device__() == CPU
    for array in (
        numpy.from_dlpack(x),
        numpy.from_dlpack(x, device="cpu", copy=True),
        numpy.from_dlpack(Capsule(to_dlpack(x))),
        numpy.from_dlpack(Capsule(x.__dlpack__())),
        numpy.from_dlpack(ReadOnlyTensorWrapper(x)),
        torch.from_dlpack(x, device="cpu").resolve_neg().numpy(),
        torch.from_dlpack(x, device="cpu", copy=True).resolve_neg().numpy(),
    ):
        numpy.testing.assert_array_equal(array, expected.numpy(), strict=True)
    report = opwright.report()
    assert report.interpreted + report.compiled and not report.fallbacks


def test_a_round_trip_shares_the_storage_unless_it_asks_for_a_copy():
    x = squares()
    shared = [from_dlpack(x), from_dlpack(to_dlpack(x)), from_dlpack(x, device="opwright")]
    copies = [from_dlpack(x, copy=True), from_dlpack(x, device="opwright", copy=True)]
    array = numpy.from_dlpack(x)
    x.neg_()
    assert all(each.is_opwright for each in shared + copies)
    assert all(torch.equal(each.cpu(), -squares("cpu")) for each in shared)
    assert all(torch.equal(each.cpu(), squares("cpu")) for each in [*copies, from_dlpack(array)])


def test_an_array_comes_to_the_device_as_a_copy():
    array = numpy.arange(6.0).reshape(2, 3).T
    x = torch.from_dlpack(array, device="opwright")
    expected = torch.tensor(array) * 2
    array[:] = 0
    assert x.is_opwright and torch.equal((x * 2).cpu(), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: numpy.from_dlpack(x, copy=False),
        lambda x: torch.from_dlpack(x, copy=False),
        lambda x: torch.from_dlpack(x, device="cpu", copy=False),
        lambda x: torch.from_dlpack(numpy.ones(2), device="opwright", copy=False),
        lambda x: x.__dlpack__(dl_device=(DLDeviceType.kDLExtDev, 0)),
        lambda x: x.cpu().__dlpack__(dl_device=(DLDeviceType.kDLExtDev, 0)),
        lambda x: x.requires_grad_().__dlpack__(),
    ],
)
def test_what_cannot_be_given_is_refused(call):
    with pytest.raises((BufferError, ValueError), match=r"copy|Ask for the CPU|require gradient"):
        call(squares())


def test_a_capsule_frees_its_tensor_whether_it_is_used_or_not():
    before = torch.opwright.memory_allocated()
    for use in (lambda capsule: capsule, from_dlpack, lambda it: numpy.from_dlpack(Capsule(it))):
        held = use(to_dlpack(squares()))
        del held
        assert torch.opwright.memory_allocated() == before


def test_cpu_tensors_are_still_shared():
    x = squares().cpu()
    views = [from_dlpack(x, copy=False), from_dlpack(ReadOnlyTensorWrapper(x))]
    addresses = [*(view.data_ptr() for view in views), numpy.from_dlpack(x).ctypes.data]
    assert addresses == [x.data_ptr()] * 3
    assert x.pin_memory().__dlpack_device__() == CPU

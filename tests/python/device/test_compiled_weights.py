"""A compiled graph sees every write to a CPU weight, and moves none that is unchanged."""

import ctypes
import mmap
import os
import platform
import re
from pathlib import Path

import pytest
import torch
from opwright._compiler import transfers
from torch import nn


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()


# Each of these gets its access before the first call, and gives a function that writes a value.
# One element changes, in the middle, where only a hash or a watch of the pages can find it.


def middle(weight):
    return weight.detach().view(-1)[weight.numel() // 2 :][:1]


def through_data(layer):
    return lambda value: middle(layer.weight.data).fill_(value)


def through_numpy(layer):
    return middle(layer.weight).numpy().fill


def through_dlpack(layer):
    return torch.from_dlpack(middle(layer.weight)).fill_


def through_a_pointer(layer):
    element = ctypes.c_float.from_address(middle(layer.weight).data_ptr())
    return lambda value: setattr(element, "value", value)


def at_the_end(layer):
    return layer.weight.detach().view(-1)[-1:].numpy().fill


def by_a_system_call(layer):
    target = middle(layer.weight).numpy()

    def write(value):
        source, sink = os.pipe()
        os.write(sink, ctypes.c_float(value))
        os.readv(source, [target])
        os.close(source), os.close(sink)

    return write


def through_another_mapping(layer, access=mmap.ACCESS_WRITE):
    """As another process does."""
    file = os.memfd_create("weight")
    size = os.write(file, layer.weight.detach().numpy())
    ours, theirs = mmap.mmap(file, size, access=access), mmap.mmap(file, size)
    os.close(file)
    layer.weight.data = torch.frombuffer(ours, dtype=torch.float32).view_as(layer.weight)
    return middle(torch.frombuffer(theirs, dtype=torch.float32)).fill_


def beneath_a_private_mapping(layer):
    return through_another_mapping(layer, mmap.ACCESS_COPY)


def changed(layer, value):
    weight = layer.weight.detach().clone()
    middle(weight).fill_(value)
    return weight


def by_set(layer):
    return lambda value: layer.weight.set_(changed(layer, value))


def by_swapping(layer):
    return lambda value: torch.utils.swap_tensors(layer.weight, nn.Parameter(changed(layer, value)))


def by_loading(layer):
    return lambda value: layer.load_state_dict({"weight": changed(layer, value)})


def by_freeing_and_refilling(layer):
    def write(value):
        weight, storage = changed(layer, value), layer.weight.untyped_storage()
        storage.resize_(0).resize_(weight.nbytes)
        layer.weight.data.copy_(weight)

    return write


def by_an_optimizer(layer, **options):
    layer.weight.grad = torch.zeros_like(layer.weight)
    middle(layer.weight.grad).fill_(1)
    optimizer = torch.optim.Adam(layer.parameters(), lr=1, **options)
    return lambda _: optimizer.step()


def by_foreach(layer):
    return by_an_optimizer(layer, foreach=True)


def by_a_fused_optimizer(layer):
    return by_an_optimizer(layer, fused=True)


@pytest.mark.parametrize("width", [2, 128])
@pytest.mark.parametrize(
    "access",
    [
        *(through_data, through_numpy, through_dlpack, through_a_pointer, at_the_end),
        *(by_a_system_call, through_another_mapping, beneath_a_private_mapping),
        *(by_set, by_swapping, by_loading, by_freeing_and_refilling),
        *(by_foreach, by_a_fused_optimizer),
    ],
)
@torch.no_grad()
def test_a_write_is_seen(access, width):
    layer, x = nn.Linear(width, width, bias=False), torch.ones(width)
    write, fast = access(layer), torch.compile(layer, backend="opwright")
    # A weight that keeps still is watched, and one that does not is hashed.
    for value, calls in enumerate([3, 1, 13, 1], 5):
        for _ in range(calls):
            torch.testing.assert_close(fast(x), layer(x))
        before = layer(x)
        write(value)
        assert not torch.equal(layer(x), before)
    torch.testing.assert_close(fast(x), layer(x))


@torch.no_grad()
def test_weights_that_share_memory_each_see_a_write():
    flat = torch.zeros(1 << 15)
    weights = [nn.Parameter(torch.from_dlpack(flat)), nn.Parameter(flat[100:])]
    total = torch.compile(lambda weight: weight.sum(), backend="opwright")
    for value, order in enumerate([[0, 0, 0], [1, 1, 1, 0], [0, 1]]):
        middle(flat).fill_(value)
        assert [total(weights[which]).item() for which in order] == [value] * len(order)


def can_watch_pages():
    release = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    if platform.machine() != "x86_64" or release < (6, 7):
        return False
    userfaultfd, user_mode_only = 323, 1
    if (descriptor := ctypes.CDLL(None).syscall(userfaultfd, user_mode_only)) >= 0:
        os.close(descriptor)
    return descriptor >= 0


def is_watched(tensor):
    maps = Path("/proc/self/smaps").read_text()
    found = re.findall(r"(?ms)^(\w+)-(\w+) .*?^VmFlags:(.*?)$", maps)
    address = middle(tensor).data_ptr()
    return any(int(a, 16) <= address < int(b, 16) and "uw" in flags for a, b, flags in found)


@pytest.mark.skipif(not can_watch_pages(), reason="The system has no userfaultfd for this.")
@torch.no_grad()
def test_only_a_weight_that_keeps_still_is_watched():
    layer = nn.Linear(128, 128)
    fast, watched = torch.compile(layer, backend="opwright"), []
    for calls in 2, 2, 13:
        layer.weight.add_(1)
        for _ in range(calls):
            fast(torch.ones(128))
        watched.append(is_watched(layer.weight))
    assert watched == [True, False, True]


def test_a_write_between_the_two_passes_is_seen():
    layer, x = nn.Linear(3, 2), torch.ones(1, 3, requires_grad=True)
    y = torch.compile(layer, backend="opwright")(x)
    layer.weight.data.fill_(4)
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [[8, 8, 8]]


def test_an_unchanged_weight_moves_once(monkeypatch):
    def move(tensor, device, *rest):
        sizes.append((device, tensor.numel()))
        return original(tensor, device, *rest)

    sizes, original = [], transfers.moved_with_geometry
    monkeypatch.setattr(transfers, "moved_with_geometry", move)
    layer = nn.Linear(128, 128)
    fast = torch.compile(layer, backend="opwright")
    for _ in range(3):
        fast(torch.ones(2, 128, requires_grad=True)).sum().backward()
    assert sizes.count(("opwright", layer.weight.numel())) == 1

"""What `torch.accelerator` says of the device's memory."""

import gc
import os

import opwright
import pytest
import torch
from torch import accelerator


@pytest.fixture(autouse=True)
def fresh_figures():
    gc.collect()
    accelerator.empty_cache()
    accelerator.reset_accumulated_memory_stats()
    accelerator.reset_peak_memory_stats()


def figures(name):
    stats = accelerator.memory_stats()
    return [stats[f"{name}.all.{each}"] for each in ("current", "peak", "allocated", "freed")]


def test_storages_and_their_bytes_are_counted():
    count, held = figures("allocation")[0], accelerator.memory_allocated()
    x, y = torch.ones(100, device="opwright"), torch.ones(50, device="opwright")
    view = x[:10]
    del x, y
    assert figures("allocation") == figures("active") == [count + 1, count + 2, 2, 1]
    for name in ("allocated_bytes", "active_bytes", "requested_bytes"):
        assert figures(name) == [held + 400, held + 600, 600, 200]
    accelerator.reset_accumulated_memory_stats()
    accelerator.reset_peak_memory_stats()
    del view
    assert figures("allocated_bytes") == [held, held + 400, 0, 400]


@pytest.mark.policy("never")
def test_the_reserved_bytes_include_the_cache_until_it_is_emptied():
    x = torch.rand(1 << 20, device="opwright")
    opwright.sync()
    del x
    assert accelerator.memory_reserved() >= accelerator.memory_allocated() + (4 << 20)
    accelerator.empty_cache()
    accelerator.empty_host_cache()
    assert accelerator.memory_reserved() == accelerator.memory_allocated()
    assert accelerator.max_memory_reserved() >= accelerator.max_memory_allocated() >= 4 << 20


def test_the_free_and_total_bytes_are_the_hosts():
    free, total = accelerator.get_memory_info()
    assert 0 < free < total <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert torch.opwright.mem_get_info()[1] == total


def test_a_lack_of_memory_is_counted():
    with pytest.raises(torch.OutOfMemoryError):
        torch.rand(1 << 40, device="opwright").cumsum(0)[-1].item()
    assert accelerator.memory_stats()["num_ooms"] == 1

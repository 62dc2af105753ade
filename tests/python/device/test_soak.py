"""A short soak. `python -m tools.soak` runs a longer one."""

import opwright
import pytest
import torch

from tools.soak import ALLOWED_MEGABYTES, Worker, soak, steady_growth


@pytest.mark.policy("always", "auto")
def test_eight_threads_give_the_answers_of_the_cpu():
    steps, _ = soak(seconds=4)
    assert opwright.report().fallbacks["aten::nonzero"] == steps["fall_back"] >= 8


@pytest.mark.policy("always", "never")
def test_steady_steps_leak_no_memory():
    """Under `auto` a late compile would take memory too."""
    assert steady_growth(batches=9) <= ALLOWED_MEGABYTES


def test_a_leak_of_device_memory_is_found(monkeypatch):
    leaked = []

    def leak(worker):
        leaked.append(torch.ones(2**18).to("opwright"))

    for kind in ("infer", "train", "write_through_views", "fall_back"):
        monkeypatch.setattr(Worker, kind, lambda worker: None)
    monkeypatch.setattr(Worker, "transfer", leak)
    assert steady_growth(batches=3) > ALLOWED_MEGABYTES

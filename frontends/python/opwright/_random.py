"""Runs random ops from a given state of the device's generator."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from . import _device, _private


@contextmanager
def drawing_from(state: torch.Tensor) -> Iterator[None]:
    current = _device.get_rng_state()
    _device.set_rng_state(state)
    try:
        yield
    finally:
        _device.set_rng_state(current)


def state_from_cpu() -> torch.Tensor:
    """A state for the device that follows from the CPU's generator, and advances that."""
    seed = int(torch.randint(2**62, (), device="cpu"))
    return torch.Generator(_private.DEVICE).manual_seed(seed).get_state()

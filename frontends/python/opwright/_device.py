"""`torch.opwright`: what PyTorch and its libraries ask of a device's module."""

import os
from typing import Any

import torch
from opwright_core import _native

from . import _private

# Without this, activation checkpointing does not restore the random state.
_initialized = True


def holds(value: object) -> bool:
    """Whether `value` is a tensor on this device."""
    return isinstance(value, torch.Tensor) and value.device.type == _private.DEVICE


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return True


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def device_count() -> int:
    """Each process has one device, so this is the number of processes on this machine."""
    if count := os.environ.get("LOCAL_WORLD_SIZE"):
        return int(count)
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return torch.distributed.get_world_size() if is_distributed else 1


def current_device() -> int:
    return torch.accelerator.current_device_index()


def set_device(device: Any) -> None:
    torch.accelerator.set_device_index(device)


def device(device: Any) -> torch.accelerator.device_index:
    """A context in which `device` is current."""
    is_index = device is None or isinstance(device, int)
    return torch.accelerator.device_index(device if is_index else torch.device(device).index)


def synchronize(device: Any = None) -> None:
    _native.sync()


def manual_seed(seed: int) -> None:
    _private.default_generator().manual_seed(seed)


def initial_seed() -> int:
    return _private.default_generator().initial_seed()


def get_rng_state(device: Any = None) -> torch.Tensor:
    return _private.default_generator().get_state()


def set_rng_state(new_state: torch.Tensor, device: Any = None) -> None:
    _private.default_generator().set_state(new_state)


manual_seed_all = manual_seed
_is_in_bad_fork = _native.is_forked
Event = torch.Event
Stream = torch.Stream
current_stream = torch.accelerator.current_stream
empty_cache = torch.accelerator.empty_cache
memory_allocated = torch.accelerator.memory_allocated
max_memory_allocated = torch.accelerator.max_memory_allocated

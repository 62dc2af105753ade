"""`torch.opwright`: what PyTorch and its libraries ask of a device's module."""

import functools
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, cast

import torch
from opwright_core import _native

from . import _bridge, _choosers, _distributed, _private

__all__ = [
    "Event",
    "Stream",
    "current_device",
    "current_stream",
    "device",
    "device_count",
    "empty_cache",
    "get_amp_supported_dtype",
    "get_device_name",
    "get_memory_info",
    "get_rng_state",
    "init",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_accumulated_memory_stats",
    "reset_peak_memory_stats",
    "set_device",
    "set_rng_state",
    "set_stream",
    "stream",
    "synchronize",
]

# Without this, activation checkpointing does not restore the random state.
_initialized = True


def init() -> None:
    """Makes the device PyTorch's accelerator, as its first tensor does."""
    _bridge.note_use()


def _as_accelerator(function: _private.Function) -> _private.Function:
    """A function of `torch.accelerator` would mean another device until the first use of this."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        init()
        return function(*arguments, **keywords)

    return cast(_private.Function, _private.untraced(call))


@_private.constant_when_traced
def is_available() -> bool:
    """True, except for the few libraries that would then move a CPU program's work here."""
    return not _choosers.is_chooser(sys._getframe(1))


def is_initialized() -> bool:
    """Always true: the device needs no call to set it up."""
    return True


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Always true."""
    return True


def get_amp_supported_dtype() -> list[torch.dtype]:
    """The dtypes that `torch.autocast` can take."""
    return [torch.float16, torch.bfloat16]


def device_count() -> int:
    """Each process has one device, so this is the number of processes on this machine."""
    return _distributed.local_ranks()[1]


def current_device() -> int:
    """The index of this process's device."""
    init()
    return torch.accelerator.current_device_index()


def get_device_name(device: Any = None) -> str:
    """The kind and the id of the plugin's device that this process runs on, such as `cpu:0`."""
    return _native.device_name()


def set_device(device: Any) -> None:
    """Gives this process's device its index."""
    init()
    torch.accelerator.set_device_index(device)


def device(device: Any) -> torch.accelerator.device_index:
    """A context in which `device` is current."""
    init()
    is_index = device is None or isinstance(device, int)
    return torch.accelerator.device_index(device if is_index else torch.device(device).index)


def stream(stream: torch.Stream | None) -> AbstractContextManager[Any]:
    """A context in which `stream` is current. The device runs all its work in one order."""
    return nullcontext() if stream is None else stream


def synchronize(device: Any = None) -> None:
    """The same as `opwright.sync()`."""
    init()
    _native.sync()


def manual_seed(seed: int) -> None:
    """Seeds the device's random ops. `torch.manual_seed` does so too."""
    _private.default_generator().manual_seed(seed)


def initial_seed() -> int:
    """The seed of the device's random ops."""
    return _private.default_generator().initial_seed()


def get_rng_state(device: Any = None) -> torch.Tensor:
    """The state from which the next random op draws."""
    return _private.default_generator().get_state()


def set_rng_state(new_state: torch.Tensor, device: Any = None) -> None:
    """Restores a state that `get_rng_state` gave."""
    _private.default_generator().set_state(new_state)


class Event(torch.Event):
    """A `torch.Event` whose device is this one by default."""

    def __new__(cls, *arguments: Any, **options: Any) -> "Event":
        init()
        return super().__new__(cls, *arguments, **options)


class Stream(torch.Stream):
    """A `torch.Stream` whose device is this one by default."""

    def __new__(cls, *arguments: Any, **options: Any) -> "Stream":
        init()
        return super().__new__(cls, *arguments, **options)


manual_seed_all = manual_seed


def _is_in_bad_fork() -> bool:
    return _native.is_forked()


current_stream = _as_accelerator(torch.accelerator.current_stream)
set_stream = _as_accelerator(torch.accelerator.set_stream)
empty_cache = _as_accelerator(torch.accelerator.empty_cache)
memory_allocated = _as_accelerator(torch.accelerator.memory_allocated)
max_memory_allocated = _as_accelerator(torch.accelerator.max_memory_allocated)
memory_reserved = _as_accelerator(torch.accelerator.memory_reserved)
max_memory_reserved = _as_accelerator(torch.accelerator.max_memory_reserved)
memory_stats = _as_accelerator(torch.accelerator.memory_stats)
get_memory_info = mem_get_info = _as_accelerator(torch.accelerator.get_memory_info)
reset_accumulated_memory_stats = _as_accelerator(torch.accelerator.reset_accumulated_memory_stats)
reset_peak_memory_stats = _as_accelerator(torch.accelerator.reset_peak_memory_stats)

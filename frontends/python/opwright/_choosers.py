"""Recognises library code that picks any available accelerator, and would break a CPU program.

The device's `is_available` answers `False` to such callers, so none of them needs a patch.
"""

import os
from types import FrameType

import torch

from . import _private

_CHOOSERS = (
    # It would move a CPU model to the device.
    "torch.nn.parallel.data_parallel.",
    # A default group would have no backend for the CPU, which the device's collectives need too.
    "torch.distributed.distributed_c10d.BackendConfig.",
    # It would run the device's pending work to save CPU tensors.
    "torch.distributed.checkpoint.filesystem.",
    # It would stop standing in for a GPU that is absent, and a fake CUDA tensor would abort.
    "torch._subclasses.fake_tensor._avoid_device_init",
    "torch._subclasses.fake_tensor.FakeTensorMode.avoid_device_init",  # PyTorch 2.15
    # It would load a CPU model's adapter onto the device.
    "peft.",
)
# These only pass the question on.
_FORWARDERS = ("torch.accelerator", "torch._utils")


def is_chooser(frame: FrameType) -> bool:
    """Whether the question that `frame` asks comes from such code."""
    # Its `_get_available_device_type` chooses for other libraries, as `torch.accelerator` does.
    if frame.f_globals.get("__name__") == "torch._utils" and not is_accelerator():
        return True
    while frame.f_globals.get("__name__") in _FORWARDERS and frame.f_back is not None:
        frame = frame.f_back
    asker = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}"
    if asker.startswith("accelerate."):
        return not has_accelerate_chosen()
    return asker.startswith(_CHOOSERS)


def has_accelerate_chosen() -> bool:
    """Trainer follows this variable alone, and accelerate must agree with it."""
    return os.environ.get("ACCELERATE_TORCH_DEVICE", "").partition(":")[0] == _private.DEVICE


def is_accelerator() -> bool:
    """Whether the program has used the device."""
    accelerator = torch.accelerator.current_accelerator()
    return accelerator is not None and accelerator.type == _private.DEVICE

"""Has accelerate treat the device as it does a GPU, with gloo between the processes of a job."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist

from .. import _choosers, _device, _private
from .._private.patches import Original
from .._storage import is_on_device
from . import imports
from .placement import has_device_weights, is_ours, own_device

_VARIABLE = "ACCELERATE_TORCH_DEVICE"
# How torchrun and MPI's launchers give the number of processes.
_WORLD_SIZES = ("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")


def register() -> None:
    imports.wrap("accelerate.state", "PartialState._prepare_backend", _prepare_backend)
    imports.wrap("accelerate.state", "PartialState.set_device", _set_device)
    imports.wrap("accelerate.accelerator", "Accelerator.prepare_model", _prepare_model)
    imports.wrap("accelerate.accelerator", "Accelerator.backward", _backward)
    imports.wrap("accelerate.optimizer", "AcceleratedOptimizer.step", _step)


def choose_device() -> None:
    """The variable also reaches the processes that this one starts."""
    # `accelerate launch --cpu` sets this.
    if os.environ.get("ACCELERATE_USE_CPU", "").lower() not in ("1", "on", "t", "true", "y", "yes"):
        _device.init()
        os.environ[_VARIABLE] = _private.DEVICE


@contextmanager
def choosing_device() -> Iterator[None]:
    """An `Accelerator` that is made within this context takes the device."""
    earlier = os.environ.get(_VARIABLE)
    choose_device()
    try:
        yield
    finally:
        os.environ.pop(_VARIABLE, None)
        if earlier is not None:
            os.environ[_VARIABLE] = earlier


def warn_if_model_leaves(model: torch.nn.Module, state: Any) -> None:
    """accelerate moves a model to its own device, and says nothing."""
    if not (is_ours(state.device) or state._cpu) and has_device_weights(model):
        warnings.warn(
            f"accelerate moves this model from {_private.DEVICE} to {state.device}. To keep it "
            "on the device, call `opwright.huggingface.enable()` first.",
            stacklevel=4,
        )


def _prepare_backend(
    usual: Original, self: Any, cpu: bool = False, *arguments: Any, **keywords: Any
) -> Any:
    if cpu or not _choosers.has_accelerate_chosen():
        return usual(self, cpu, *arguments, **keywords)
    _device.init()
    # The kinds are a closed set. This one means one device for each process, and names no backend.
    kinds = sys.modules["accelerate.state"].DistributedType
    if int(os.environ.get("LOCAL_RANK", -1)) == -1:
        return None, kinds.NO
    return dist.Backend.GLOO, kinds.MULTI_GPU


def _set_device(usual: Original, self: Any) -> None:
    """The variable that names the device knows nothing of `cpu=True`, or of the rank."""
    if is_ours(self.device) and self._cpu:
        self.device = None
    elif is_ours(self.device) and self.backend is not None:
        _device.set_device(self.local_process_index)
        self.device = own_device()
    usual(self)


def _prepare_model(
    usual: Original,
    self: Any,
    model: torch.nn.Module,
    device_placement: bool | None = None,
    evaluation_mode: bool = False,
) -> Any:
    if self.device_placement if device_placement is None else device_placement:
        warn_if_model_leaves(model, self.state)
    return usual(self, model, device_placement, evaluation_mode)


def _backward(usual: Original, self: Any, loss: Any, *arguments: Any, **keywords: Any) -> Any:
    _refuse_copies(self.state, self.device_placement, [loss])
    return usual(self, loss, *arguments, **keywords)


def _step(usual: Original, self: Any, *arguments: Any, **keywords: Any) -> Any:
    weights = (weight for group in self.param_groups for weight in group["params"])
    _refuse_copies(self.accelerator_state, self.device_placement, weights)
    return usual(self, *arguments, **keywords)


def _refuse_copies(state: Any, places_models: bool, tensors: Iterable[object]) -> None:
    """Raises if each process of a job would train a copy of its own on the device."""
    if (count := _process_count()) <= 1:
        return
    # A model that leaves accelerate's device after `prepare` has lost the hooks of its wrapper.
    is_synchronized = state.num_processes > 1 and (is_ours(state.device) or not places_models)
    if not is_synchronized and any(map(is_on_device, tensors)):
        raise RuntimeError(
            f"accelerate would not synchronize the {count} processes that train on "
            f"{_private.DEVICE}. Call `opwright.huggingface.enable()` before `Accelerator` or "
            "`TrainingArguments` is made, and start the job with a launcher that sets LOCAL_RANK, "
            "such as torchrun."
        )


def _process_count() -> int:
    if dist.is_initialized():
        return dist.get_world_size()
    sizes = (os.environ.get(name, "") for name in _WORLD_SIZES)
    return max((int(size) for size in sizes if size.isdecimal()), default=1)

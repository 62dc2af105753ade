"""Does for the device what fastai does only for CUDA, and lets fastai import on this PyTorch."""

import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
import torch.distributed as dist
from opwright_core import _native

from .. import _choosers, _device, _private
from .._private import patches
from .._private.patches import Original
from .._storage import is_on_device
from . import accelerate, imports
from .placement import has_device_weights, is_ours, own_device

_RANDOM_STATE = "opwright_state"
_is_chosen = False


def register() -> None:
    imports.when_imported("fastai", _lend_script)
    _wrap_everywhere("fastai.torch_core", "default_device", _default_device)
    _wrap_everywhere("fastai.torch_core", "get_random_states", _get_random_states)
    _wrap_everywhere("fastai.torch_core", "set_random_states", _set_random_states)
    imports.wrap("fastai.optimizer", "Optimizer.step", _step)
    imports.wrap("fastai.callback.core", "TrainEvalCallback.before_fit", _place)
    imports.wrap("fastai.learner", "Learner.load", _load)
    imports.wrap("fastai.callback.fp16", "MixedPrecision.before_fit", _start_autocast)
    _wrap_everywhere("fastai.distributed", "setup_distrib", _setup_distrib)
    imports.wrap("fastai.distributed", "Learner.to_distributed", _to_distributed)
    imports.wrap("fastai.distributed", "DistributedDL._broadcast", _broadcast)


def choose_device() -> None:
    global _is_chosen
    accelerate.choose_device()
    _is_chosen = _choosers.has_accelerate_chosen()


def _wrap_everywhere(module: str, name: str, patch: Callable[..., Any]) -> None:
    """fastai's modules, and its users', take its functions with `import *`."""

    def install(owner: Any) -> None:
        if (usual := getattr(owner, name, None)) is None:
            return
        patches.wrap(owner, name, patch)
        imports.rebind(usual, getattr(owner, name))

    imports.when_imported(module, install)


def _lend_script(fastai: object) -> None:
    """fastai applies `torch.jit.script`, which PyTorch has removed, to a few activations.

    They need no compiling. Any other library still finds that the function is gone.
    """

    def find(name: str) -> Any:
        if name == "script" and sys._getframe(1).f_globals.get("__name__", "").startswith(
            "fastai."
        ):
            return lambda function: function
        raise AttributeError(f"module 'torch.jit' has no attribute {name!r}")

    vars(torch.jit).setdefault("__getattr__", find)


def _is_default() -> bool:
    """`default_device(False)` is how a program asks fastai for the CPU."""
    return _is_chosen and sys.modules["fastai.torch_core"].defaults.use_cuda in (None, True)


def _default_device(usual: Original, *arguments: Any, **keywords: Any) -> Any:
    device = usual(*arguments, **keywords)
    return own_device() if _is_default() else device


def _get_random_states(usual: Original) -> Any:
    return usual() | (
        {_RANDOM_STATE: _device.get_rng_state()} if _choosers.is_accelerator() else {}
    )


def _set_random_states(usual: Original, *arguments: Any, **states: Any) -> None:
    if _RANDOM_STATE in states:
        _device.set_rng_state(states.pop(_RANDOM_STATE))
    usual(*arguments, **states)


def _step(usual: Original, self: Any, *arguments: Any, **keywords: Any) -> Any:
    """fastai's optimizers are not PyTorch's, whose step ends the graph."""
    if not any(is_on_device(weight) for group in self.param_lists for weight in group):
        return usual(self, *arguments, **keywords)
    _native.flush_gradients()
    result = usual(self, *arguments, **keywords)
    _native.flush()
    return result


def _wants_device(learner: Any) -> bool:
    return _is_default() or has_device_weights(learner.model)


def _place(usual: Original, self: Any) -> None:
    """Before a fit or a prediction, fastai moves the model to where the `DataLoaders` are."""
    loaders, is_wanted = self.dls, _wants_device(self)
    if getattr(loaders, "device", False) is None and is_wanted:
        loaders.to(own_device())
    elif is_ours(device := _device_of(loaders)):
        # This also moves the transforms that were added or loaded since, such as `Normalize`.
        loaders.device = device
    usual(self)
    if is_wanted and not has_device_weights(self.model):
        warnings.warn(
            f"fastai runs this Learner off {_private.DEVICE}, where its DataLoaders are. Call "
            "`opwright.fastai.enable()` before they are made, give `load_learner` `cpu=False`, or "
            f"call `learn.dls.to('{_private.DEVICE}')`.",
            stacklevel=1,
        )


def _load(usual: Original, self: Any, file: Any, device: Any = None, **keywords: Any) -> Any:
    """The optimizer's state must go where the model will train, since nothing moves it later."""
    own = _device_of(self.dls)
    if device is None and (is_ours(own) or (own is None and _wants_device(self))):
        device = own_device()
        self.model.to(device)
    return usual(self, file, device, **keywords)


def _device_of(loaders: Any) -> torch.device | None:
    """`DataLoaders` keep their device as it was given, which may be by name."""
    try:
        device = getattr(loaders, "device", None)
    except IndexError:  # `rank0_first` makes a Learner that has no loader.
        return None
    return torch.device(device) if isinstance(device, str | torch.device) else None


def _start_autocast(usual: Original, self: Any) -> None:
    """fastai's autocast and scaler are CUDA's, and would do nothing."""
    if not has_device_weights(self.model):
        usual(self)
        return
    is_half = self.amp_mode.value == "fp16"
    self.autocast = torch.autocast(_private.DEVICE, torch.half if is_half else torch.bfloat16)
    self.learn.scaler = torch.amp.GradScaler(_private.DEVICE, **self.kwargs | {"enabled": is_half})
    self.scales = sys.modules["fastai.callback.fp16"].L()


def _setup_distrib(usual: Original, gpu: Any = None) -> Any:
    if gpu is None or not _is_default():
        return usual(gpu)
    if sys.modules["fastai.distributed"].num_distrib():
        dist.init_process_group(dist.Backend.GLOO)
    _device.set_device(int(gpu))
    return int(gpu)


def _to_distributed(usual: Original, self: Any, *arguments: Any, **keywords: Any) -> Any:
    """The `Accelerator` that this makes would take a Learner off the device."""
    is_here = is_ours(_device_of(self.dls)) or has_device_weights(self.model)
    with accelerate.choosing_device() if is_here else nullcontext():
        return usual(self, *arguments, **keywords)


def _broadcast(usual: Original, self: Any, indices: list[int], rank: int) -> Any:
    """fastai sends the order of the items as a CUDA tensor."""
    if not (_choosers.is_accelerator() and dist.get_backend() == dist.Backend.GLOO):
        return usual(self, indices, rank)
    order = torch.tensor(indices, dtype=torch.long, device="cpu")
    dist.broadcast(order, rank)
    return order.tolist()

"""An optimizer's step ends the graph, so that a loop needs no `sync` and its graphs are alike."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import torch
from opwright_core import _native
from torch.optim.optimizer import (
    Optimizer,
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)
from torch.utils.hooks import RemovableHandle

from . import _private
from ._private import patches
from ._storage import is_on_device

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

# The optimizers whose latest step has not ended well, each with a hook on its `state_dict`.
_unfinished: WeakKeyDictionary[Optimizer, RemovableHandle] = WeakKeyDictionary()


def register() -> None:
    register_optimizer_step_pre_hook(_before_step)
    register_optimizer_step_post_hook(_after_step)
    # A scaler that is interrupted by a late error would not unscale the next gradients.
    patches.before_unscaling(_flush_gradients)


@_private.untraced
def _before_step(
    optimizer: Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Arguments | None:
    if not _trains_on_device(optimizer):
        return None
    _native.flush_gradients()
    if optimizer in _unfinished:
        _drop_poisoned_state(optimizer)
    elif _private.takes_state_hooks(optimizer):
        _unfinished[optimizer] = optimizer.register_state_dict_pre_hook(_drop_poisoned_state)
    if callable(closure := kwargs.get("closure")):
        return args, kwargs | {"closure": _flushing(optimizer, closure)}
    if len(args) == 2 and callable(args[1]):
        return (args[0], _flushing(optimizer, args[1])), kwargs
    return None


@_private.untraced
def _flush_gradients(optimizer: Optimizer) -> None:
    if _trains_on_device(optimizer):
        _native.flush_gradients()


def _flushing(optimizer: Optimizer, closure: Callable[..., Any]) -> Callable[..., Any]:
    """The closure, which then raises its own errors before the update begins."""

    def call(*args: Any, **kwargs: Any) -> Any:
        loss = closure(*args, **kwargs)
        _flush_gradients(optimizer)
        return loss

    return call


@_private.untraced
def _after_step(optimizer: Optimizer, *_: object) -> None:
    if _trains_on_device(optimizer):
        _native.flush()
        if hook := _unfinished.pop(optimizer, None):
            hook.remove()


def _drop_poisoned_state(optimizer: Optimizer) -> None:
    """State that a failed step created never had a value. The next step creates it anew."""
    # Any error that is still to come must not be taken for a sign of that.
    _native.flush()
    for parameter, state in list(optimizer.state.items()):
        if not all(map(_is_readable, _private.tree_leaves(state))):
            del optimizer.state[parameter]


def _is_readable(value: object) -> bool:
    try:
        if isinstance(value, torch.Tensor) and is_on_device(value):
            values = _private.stored_values(value)
            if values.numel():
                values[(0,) * values.dim()].cpu()
    except (RuntimeError, IndexError):
        return False
    return True


def _trains_on_device(optimizer: Optimizer) -> bool:
    """Any other optimizer must not run the device's work, or raise its errors."""
    # A wrapper of other optimizers may have none.
    groups = getattr(optimizer, "param_groups", ())
    return any(is_on_device(each) for group in groups for each in group["params"])

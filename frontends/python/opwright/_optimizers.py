"""An optimizer's step ends the graph, so that a loop needs no `sync` and its graphs are alike."""

from opwright_core import _native
from torch.optim.optimizer import (
    Optimizer,
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from . import _private
from ._storage import is_on_device


def register() -> None:
    register_optimizer_step_pre_hook(_before_step)
    register_optimizer_step_post_hook(_after_step)


@_private.untraced
def _before_step(optimizer: Optimizer, *_: object) -> None:
    if _trains_on_device(optimizer):
        _native.flush_gradients()


@_private.untraced
def _after_step(optimizer: Optimizer, *_: object) -> None:
    if _trains_on_device(optimizer):
        _native.flush()


def _trains_on_device(optimizer: Optimizer) -> bool:
    """Any other optimizer must not run the device's work, or raise its errors."""
    # A wrapper of other optimizers may have none.
    groups = getattr(optimizer, "param_groups", ())
    return any(is_on_device(each) for group in groups for each in group["params"])

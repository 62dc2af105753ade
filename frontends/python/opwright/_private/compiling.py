"""What the backend of `torch.compile` takes from PyTorch's private names."""

from collections.abc import Callable
from typing import Any

import torch

from . import _C, OpOverload


def argument_names(op: object) -> list[str]:
    return [each.name for each in op._schema.arguments] if isinstance(op, OpOverload) else []


def wrapper_name(target: object) -> str | None:
    """The name of a higher-order op."""
    return target.name() if isinstance(target, torch._ops.HigherOrderOperator) else None


def watch_for_writes(tensor: torch.Tensor) -> bool:
    """Makes the memory copy-on-write, with no second owner, so that any write leaves a trace.

    It says whether that worked. Memory that NumPy or a file shares can change unseen.
    """
    if not tensor.untyped_storage().resizable() or tensor.is_shared():
        return False
    try:
        torch._lazy_clone(tensor.detach())
    except RuntimeError:
        return False
    return True


def is_unwritten(tensor: torch.Tensor) -> bool:
    return bool(_C._is_cow_tensor(tensor))


def with_autograd(
    forward: Callable[..., Any], backward: Callable[..., Any]
) -> Callable[[torch.fx.GraphModule, list[Any]], Any]:
    """A backend of `torch.compile`, from compilers of ATen graphs that write to no tensor."""
    from torch._dynamo.backends.common import aot_autograd

    return aot_autograd(fw_compiler=forward, bw_compiler=backward, inference_compiler=forward)


def user_output_count() -> int:
    """How many results of the forward graph being compiled are not just saved for the backward."""
    context: Any = torch._guards.TracingContext.get()
    return int(context.fw_metadata.num_forward_returns)


def boxed(function: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
    """Marks a compiled graph as taking one list, which it empties to free what it has read."""
    function._boxed_call = True  # type: ignore[attr-defined]
    return function

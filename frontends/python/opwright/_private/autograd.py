"""What the package takes from the private names of autograd."""

from typing import Any

import torch

from . import _C


def is_being_transformed(tensors: list[torch.Tensor]) -> bool:
    """Whether `torch.func`, or tracing with fake tensors, has to see into this call."""
    is_traced = any(_C._dispatch_keys(tensor).has(_C.DispatchKey.Python) for tensor in tensors)
    return is_traced or bool(_C._are_functorch_transforms_active())


def backward_node() -> Any:
    """The autograd node that this thread is running, if any."""
    return _C._current_autograd_node()


def sequence_number(node: Any = None) -> int:
    """The number of `node`, or of the next autograd node that this thread will make."""
    return int(_C._autograd._get_sequence_nr() if node is None else node._sequence_nr())

"""What the package takes from the private names of autograd."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from . import _C, OpOverload


def is_traced(tensors: Iterable[torch.Tensor]) -> bool:
    """Whether a tensor is a subclass, such as a fake one, that has to see into the call."""
    return any(_C._dispatch_keys(tensor).has(_C.DispatchKey.Python) for tensor in tensors)


def is_transformed(values: Sequence[object]) -> bool:
    """Whether `torch.func` is at work, or a tensor has a tangent or is a batch of gradients."""
    if _C._are_functorch_transforms_active():
        return True
    is_batch = any(map(_C._functorch.is_legacy_batchedtensor, _tensors(values)))
    return is_batch or have_tangents(values)


def have_tangents(values: Iterable[object]) -> bool:
    """Whether forward mode has given any of them one."""
    return forward_ad._current_level >= 0 and any(
        forward_ad.unpack_dual(tensor).tangent is not None for tensor in _tensors(values)
    )


def _tensors(values: Iterable[object]) -> Iterator[torch.Tensor]:
    return (value for value in values if isinstance(value, torch.Tensor))


def call_with_own_gradient(op: OpOverload, *arguments: Any, **keywords: Any) -> Any:
    """Calls the autograd kernel that PyTorch has for every device, although ours has another."""
    return op._op_dk(_C.DispatchKey.Autograd, *arguments, **keywords)


def call_without_gradient(op: OpOverload, *arguments: Any, **keywords: Any) -> Any:
    with _C._AutoDispatchBelowAutograd():
        return op(*arguments, **keywords)


@functools.cache
def tensor_places(op: OpOverload) -> list[int]:
    """The positions of the arguments that are tensors, or optional ones."""
    kind = _C.OptionalType.ofTensor()
    return [at for at, each in enumerate(op._schema.arguments) if each.type.isSubtypeOf(kind)]


def by_name(op: OpOverload, arguments: Sequence[Any]) -> dict[str, Any]:
    """The arguments of a kernel, which PyTorch calls without those that have their defaults."""
    defaults = {each.name: each.default_value for each in op._schema.arguments}
    return defaults | dict(zip(defaults, arguments, strict=False))


def backward_node() -> Any:
    """The autograd node that this thread is running, if any."""
    return _C._current_autograd_node()


def sequence_number(node: Any = None) -> int:
    """The number of `node`, or of the next autograd node that this thread will make."""
    return int(_C._autograd._get_sequence_nr() if node is None else node._sequence_nr())

"""Saving, copying and sending tensors whose storage has no memory to show."""

import itertools
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any, NoReturn

import torch
from torch import Tensor, UntypedStorage
from torch.multiprocessing.reductions import reduce_tensor

from . import _private

_slots = itertools.count()
_tensor_pointer, _storage_pointer = Tensor.data_ptr, UntypedStorage.data_ptr
_copy_storage = UntypedStorage.copy_


def register() -> None:
    replacements: list[tuple[type, str, Callable[..., Any]]] = [
        (Tensor, "data_ptr", _tensor_address),
        (UntypedStorage, "data_ptr", _storage_address),
        (UntypedStorage, "copy_", _copy),
    ]
    for owner, name, function in replacements:
        setattr(owner, name, function)
    _private.replace_storage_files(_is_ours)
    _private.replace_alias_tests(is_on_device)
    for kind in (Tensor, torch.nn.Parameter):
        ForkingPickler.register(kind, _reduce_for_process)


def is_on_device(value: object) -> bool:
    """Whether `value` is a tensor on the device."""
    return isinstance(value, Tensor) and _is_ours(value)


def moved_with_geometry(tensor: Tensor, device: str, keeps_offset: bool = True) -> Tensor:
    """A copy on `device` with the same strides. To keep the offset, it takes the whole storage."""
    start, length = 0, tensor.untyped_storage().nbytes() // tensor.element_size()
    if not keeps_offset:
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        start = int(tensor.storage_offset())
        length = tensor.numel() and 1 + sum((size - 1) * stride for size, stride in steps)
    if tensor.numel() == length and 0 not in tensor.stride():
        return tensor.to(device, copy=True)
    whole = tensor.as_strided((length,), (1,), start).to(device, copy=True)
    return whole.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset() - start)


def _is_ours(owner: Tensor | UntypedStorage) -> bool:
    return owner.device.type == _private.DEVICE


def _storage_address(self: UntypedStorage) -> int:
    """Libraries tell storages apart by address. These differ, and can never be mapped."""
    if not _is_ours(self):
        return _storage_pointer(self)
    address: int = vars(self).setdefault("_opwright_address", 1 << 62 | next(_slots) % 2**24 << 38)
    return address


def _tensor_address(self: Tensor) -> int:
    if self.is_cpu or not _is_ours(self):
        return _tensor_pointer(self)
    return self.untyped_storage().data_ptr() + int(self.storage_offset()) * self.element_size()


def _copy(self: UntypedStorage, source: UntypedStorage, non_blocking: bool | None = None) -> Any:
    if not (_is_ours(self) or _is_ours(source)):
        return _copy_storage(self, source, bool(non_blocking))
    if self.nbytes() != source.nbytes():
        raise RuntimeError(f"A storage of {source.nbytes()} bytes does not fit {self.nbytes()}.")
    _as_bytes(self).copy_(_as_bytes(source))
    return self


def _as_bytes(storage: UntypedStorage) -> Tensor:
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def _reduce_for_process(tensor: Tensor) -> Any:
    """A device tensor goes to another process as a copy."""
    if not _is_ours(tensor):
        return reduce_tensor(tensor)
    try:
        copy = tensor.detach().cpu()
    except RuntimeError as error:
        # A queue pickles on a thread of its own, where an error would leave the receiver waiting.
        return _fail, (str(error),)
    return _rebuild, (copy, tensor.requires_grad, isinstance(tensor, torch.nn.Parameter))


def _rebuild(copy: Tensor, requires_grad: bool, is_parameter: bool) -> Tensor:
    tensor = copy.to(_private.DEVICE)
    if is_parameter:
        return torch.nn.Parameter(tensor, requires_grad)
    return tensor.requires_grad_(requires_grad)


def _fail(message: str) -> NoReturn:
    raise RuntimeError(message)

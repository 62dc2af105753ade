"""Saving, copying and sending device tensors, whose storages have no readable pointer."""

import functools
import itertools
from multiprocessing.reduction import ForkingPickler
from typing import Any, NoReturn

import torch
from torch import Tensor, UntypedStorage
from torch.overrides import handle_torch_function, has_torch_function_unary
from torch.utils.dlpack import DLDeviceType

from . import _bridge, _private
from ._private import patches
from ._private.patches import Original

_slots = itertools.count()


def register() -> None:
    patches.wrap(Tensor, "data_ptr", _tensor_address)
    patches.wrap(UntypedStorage, "data_ptr", _storage_address)
    patches.wrap(UntypedStorage, "copy_", _copy)
    patches.wrap(UntypedStorage, "resize_", _resize)
    patches.wrap(Tensor, "__dlpack_device__", _dlpack_device)
    patches.replace_storage_files(_is_ours)
    for kind in (Tensor, torch.nn.Parameter):
        ForkingPickler.register(kind, functools.partial(_reduce, patches.reducer_of(kind)))


def is_on_device(value: object) -> bool:
    """Whether `value` is a tensor on the device."""
    return isinstance(value, Tensor) and _is_ours(value)


def moved_with_geometry(tensor: Tensor, device: str, keeps_offset: bool = True) -> Tensor:
    """A copy on `device` with the same strides. To keep the offset, it takes the whole storage."""
    if tensor.layout != torch.strided:
        return tensor.to(device, copy=True)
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


def _storage_address(usual: Original, self: UntypedStorage) -> int:
    """Libraries tell storages apart by address. These differ, and can never be mapped."""
    if not _is_ours(self):
        return int(usual(self))
    address: int = vars(self).setdefault("_opwright_address", 1 << 62 | next(_slots) % 2**24 << 38)
    return address


def _tensor_address(usual: Original, self: Tensor) -> Any:
    # Asking for the device first would be one more call for a `__torch_function__` to see.
    try:
        return usual(self)
    except RuntimeError:
        if not _is_ours(self):
            raise
    return self.untyped_storage().data_ptr() + int(self.storage_offset()) * self.element_size()


def _dlpack_device(usual: Original, self: Tensor) -> Any:
    """The device of a tensor's capsule, which `bridge/dlpack.h` fills with a copy."""
    with _private.without_torch_functions():
        # PyTorch would take the memory that the device has pinned for CUDA's.
        if _is_ours(self) or (self.is_cpu and self.is_pinned()):
            return DLDeviceType.kDLCPU, 0
    # An override may compare its function with the original, and `usual` would give it the patch.
    if has_torch_function_unary(self):
        return handle_torch_function(usual, (self,), self)
    return usual(self)


def _copy(
    usual: Original, self: UntypedStorage, src: UntypedStorage, *arguments: Any, **keywords: Any
) -> Any:
    if not (torch.is_storage(src) and (_is_ours(self) or _is_ours(src))):
        return usual(self, src, *arguments, **keywords)
    if self.nbytes() != src.nbytes():
        raise RuntimeError(f"A storage of {src.nbytes()} bytes does not fit {self.nbytes()}.")
    _as_bytes(self).copy_(_as_bytes(src))
    return self


def _resize(usual: Original, self: UntypedStorage, size: int) -> Any:
    """FSDP frees its gathered parameters in this way."""
    if not _is_ours(self):
        return usual(self, size)
    _bridge.resize(self, size)
    return self


def _as_bytes(storage: UntypedStorage) -> Tensor:
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def _reduce(usual: Original, tensor: Tensor) -> Any:
    """A device tensor goes to another process as a copy."""
    if not _is_ours(tensor):
        return usual(tensor)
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

"""Moves a compiled graph's CPU tensors to the device and back, and keeps parameters there."""

from typing import Any, NamedTuple

import torch
from opwright_core import _native
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from .. import _private
from .._private import compiling
from .._storage import is_on_device, moved_with_geometry
from .saved import Saved

DTYPES = {getattr(torch, name) for name in _native.dtypes()}


class _Copy(NamedTuple):
    fingerprint: _native.Fingerprint
    tensor: Tensor


# For each storage of parameters, the copy of each span of it.
_copies = WeakIdKeyDictionary()


def unsupported_kind(tensor: Tensor) -> str | None:
    """What keeps `tensor` off the device, if anything does."""
    if not (tensor.is_cpu or is_on_device(tensor)):
        return tensor.device.type
    if tensor.is_nested:
        return "nested"
    if tensor.layout != torch.strided:
        return str(tensor.layout)
    return None if tensor.dtype in DTYPES else str(tensor.dtype)


def to_device(value: Any, keeps_offset: bool) -> Any:
    if isinstance(value, Saved):
        value = value.on_cpu if value.on_device is None else value.on_device
    if not (isinstance(value, Tensor) and value.is_cpu) or unsupported_kind(value):
        return value
    # A copy would resolve these, and the graph may go on to undo them.
    if value.is_conj():
        return to_device(value.conj(), keeps_offset).conj()
    if value.is_neg():
        return compiling.negated_view(to_device(compiling.negated_view(value), keeps_offset))
    copy = _copy_of_weight(value, keeps_offset)
    return moved_with_geometry(value, _private.DEVICE, keeps_offset) if copy is None else copy


def to_cpu(value: Any) -> Any:
    if isinstance(value, Saved):
        return value.on_cpu
    if not is_on_device(value):
        return value
    # Autograd forbids writes to a view that a compiled function returns, and this may be one.
    return moved_with_geometry(value, "cpu").detach()


def persistent_copy(value: Tensor, keeps_offset: bool = True) -> Tensor:
    """A copy that later calls can use, whatever mode this one is in."""
    if not torch.is_inference_mode_enabled():
        return moved_with_geometry(value, _private.DEVICE, keeps_offset)
    with torch.inference_mode(False), torch.no_grad():
        return persistent_copy(value, keeps_offset)


def _copy_of_weight(value: Tensor, keeps_offset: bool) -> Tensor | None:
    """The copy of a parameter, or of a view of all of one, such as the backward pass gets."""
    storage, is_parameter = value.untyped_storage(), isinstance(value, torch.nn.Parameter)
    copies = _copies.setdefault(storage, {}) if is_parameter else _copies.get(storage)
    if copies is None:
        return None
    start, length = (0, storage.nbytes()) if keeps_offset else _span(value)
    # A storage can shrink beneath its tensors.
    if not value.numel() or start + length > storage.nbytes():
        return None
    address = value.const_data_ptr() - int(value.storage_offset()) * value.itemsize + start
    key = value.dtype, start, length
    known = copies.get(key)
    # A write through a pointer, DLPack or another process bumps no version, so compare the bytes.
    if known is None or not known.fingerprint.matches(address):
        if not is_parameter:
            return None
        fingerprint = _native.Fingerprint(address, length, torch.get_num_threads(), bool(known))
        known = copies[key] = _Copy(fingerprint, persistent_copy(value, keeps_offset))
    copy: Tensor = known.tensor
    geometry = value.shape, value.stride(), value.storage_offset() if keeps_offset else 0
    is_alike = geometry == (copy.shape, copy.stride(), copy.storage_offset())
    return copy if is_alike else copy.as_strided(*geometry)


def _span(tensor: Tensor) -> tuple[int, int]:
    """Where its elements start in the storage, and how far they reach, in bytes."""
    reach = tensor.numel()
    if not tensor.is_contiguous():
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        reach = 1 + sum((size - 1) * stride for size, stride in steps)
    return int(tensor.storage_offset()) * tensor.itemsize, reach * tensor.itemsize

"""Moves a compiled graph's CPU inputs to the device. A parameter moves again only if it changed."""

from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from .. import _private
from .._private import compiling
from .._storage import moved_with_geometry

# For each parameter's storage: the view of it that was moved, and its copy.
_copies = WeakIdKeyDictionary()


def to_device(value: Any, keeps_offset: bool) -> Any:
    if not (isinstance(value, torch.Tensor) and value.is_cpu):
        return value
    if not isinstance(value, torch.nn.Parameter):
        return moved_with_geometry(value, _private.DEVICE, keeps_offset)
    storage = value.untyped_storage()
    view = value.dtype, value.shape, value.stride(), value.storage_offset()
    known_view, copy = _copies.get(storage, (None, None))
    # A version counter would miss a write through `.data`.
    if known_view != view or not compiling.is_unwritten(value):
        copy = moved_with_geometry(value, _private.DEVICE)
        _copies[storage] = (view if compiling.watch_for_writes(value) else None), copy
    return copy

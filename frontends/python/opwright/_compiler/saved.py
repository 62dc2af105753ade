"""A tensor that is saved for the backward pass stays on the device until Python reads it."""

import functools
from typing import Any

import torch

from .. import _bridge, _private
from .._private import compiling
from .._storage import is_on_device, moved_with_geometry


class Saved(torch.Tensor):
    """Stands for a CPU tensor, and turns into one at its first use, as through a `grad_fn`."""

    on_device: torch.Tensor | None

    @functools.cached_property
    def on_cpu(self) -> torch.Tensor:
        assert self.on_device is not None
        with _bridge.hiding_use(), compiling.unseen_by_modes():
            copy = moved_with_geometry(self.on_device, "cpu").detach()
        # From now on it can be written.
        self.on_device = None
        return copy

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if compiling.asks_for_metadata(func):
            return compiling.call_as_plain_tensor(func, types, args, kwargs or {})
        return cls.__torch_dispatch__(func, types, args, kwargs)

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        args, kwargs = _private.tree_map_only(cls, lambda x: x.on_cpu, (args, kwargs or {}))
        return func(*args, **kwargs)


def save(tensor: torch.Tensor) -> torch.Tensor:
    if not is_on_device(tensor):
        return tensor
    saved = compiling.without_memory(Saved, tensor)
    saved.on_device = tensor
    return saved

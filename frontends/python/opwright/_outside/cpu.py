"""The kernel for CPU tensors of an op that the program has given none. It uses the device."""

import threading
from typing import Any

import torch

from .. import _bridge, _private
from .._gradients import in_order
from .._private import library, tree_leaves, tree_map, tree_map_only
from .._storage import moved_with_geometry
from .entry import Entry

_running = threading.local()


@_private.untraced
def call_on_device(entry: Entry, /, *arguments: Any, **keywords: Any) -> Any:
    values = in_order(entry.op, arguments, keywords)
    # A fallback of the device's call would come back here.
    is_fallback = entry.name in vars(_running)
    if is_fallback or library.is_view(entry.op) or not all(map(_is_movable, tree_leaves(values))):
        raise NotImplementedError(
            f"{entry.name} has a kernel only for the {_private.DEVICE} device. For another, define "
            "the op with `torch.library.custom_op`."
        )
    vars(_running)[entry.name] = True
    try:
        with _bridge.hiding_use():
            return _through_device(entry, values)
    finally:
        del vars(_running)[entry.name]


def _is_movable(value: object) -> bool:
    device = value.device if isinstance(value, torch.Tensor) else value
    return not isinstance(device, torch.device) or device.type == "cpu"


def _moved(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return moved_with_geometry(value, _private.DEVICE, keeps_offset=False)
    return torch.device(_private.DEVICE) if isinstance(value, torch.device) else value


def _through_device(entry: Entry, values: list[Any]) -> Any:
    moved = tree_map(_moved, values)
    arguments, keywords = library.as_call(entry.op, moved)
    results = _private.call_on_device(entry.op, *arguments, **keywords)
    written = {}
    for place in {*entry.writes, *library.written_places(entry.op)}:
        for copy, original in zip(
            tree_leaves(moved[place]), tree_leaves(values[place]), strict=True
        ):
            if copy is not None:
                written[id(copy)] = original.copy_(copy)

    def fetched(result: torch.Tensor) -> torch.Tensor:
        return written[id(result)] if id(result) in written else result.cpu()

    return tree_map_only(torch.Tensor, fetched, results)

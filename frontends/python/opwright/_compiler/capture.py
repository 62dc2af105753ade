"""Records a function's ops once, so that each later call of it is one call into the runtime."""

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from opwright_core import _native

from .. import _private

_library = torch.library.Library("opwright_graph", "DEF")
for _name in ("begin", "finish", "replay"):
    _library.define(f"{_name}(int[] graphs, Tensor[] tensors) -> (int, Tensor[])")
_ops = torch.ops.opwright_graph
_numbers = itertools.count()


class Captured:
    """A function that was recorded for tensors of one geometry."""

    def __init__(
        self,
        function: Callable[[list[torch.Tensor]], list[Any]],
        tensors: list[torch.Tensor],
        compiles: bool,
    ) -> None:
        """`function` makes each of its calls through `try_to_record`. If it `compiles`, its first
        runs wait for XLA."""
        self.number = next(_numbers)
        _, stand_ins = _private.call_on_device(_ops.begin.default, [], tensors)
        try:
            results = function(stand_ins)
            made = [result for result in results if isinstance(result, torch.Tensor)]
            _private.call_on_device(_ops.finish.default, [self.number, int(compiles)], made)
        finally:
            _native.abandon_capture()
        weakref.finalize(self, _native.forget_graph, self.number)
        # Results that are no tensors follow from the sizes, so they never change.
        self.constants = {
            place: each for place, each in enumerate(results) if not isinstance(each, torch.Tensor)
        }


def try_to_record(call: Callable[[], None]) -> bool:
    """Makes a call within a capture. It gives false if the call has to run eagerly instead.

    That is so if it needs a value or the host. It is also so if the device refuses it: a stand-in
    has only part of its storage, and if the call is at fault, it raises again when it runs eagerly.
    """
    breaks = _native.Failure.Uncapturable, _native.Failure.Refusal
    _native.take_failure()
    try:
        call()
    except (RuntimeError, IndexError):
        if _native.take_failure() not in breaks:
            raise
        return False
    # A decomposition may have caught the error, and gone on in a way that eager would not.
    return _native.take_failure() not in breaks


def replay(candidates: Sequence[Captured], tensors: list[torch.Tensor]) -> list[Any] | None:
    """The results of the candidate that was recorded for such tensors, if there is one."""
    by_number = {captured.number: captured for captured in candidates}
    number, made = _private.call_on_device(_ops.replay.default, list(by_number), tensors)
    results = list(made)
    if number not in by_number:
        return None
    for place, constant in by_number[number].constants.items():
        results.insert(place, constant)
    return results

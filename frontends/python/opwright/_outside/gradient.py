"""Autograd's kernel for an outside op, from the `backward` and the `expansion` of its entry."""

import functools
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch

from .. import _expansions, _private
from .._gradients import current_stream, drawing_from_stream, gradients_through, in_order
from .._private import autograd, library, tree_leaves
from .._storage import is_on_device
from .entry import ENTRIES, Entry

_compiled = functools.cache(_expansions.compiled)


@_private.untraced
def call(entry: Entry, gives_way: bool, keys: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """If this `gives_way`, a formula that the program has registered comes first."""
    values = in_order(entry.op, arguments, keywords)
    tensors = _tensors(values)
    if gives_way and (formula := library.registered_gradient(entry.name)):
        return formula(keys, *arguments, **keywords)
    needs_gradient = torch.is_grad_enabled() and any(each.requires_grad for each in tensors)
    is_plain = not autograd.is_transformed(tensors) and (entry.backward or not needs_gradient)
    if entry.expansion and not is_plain:
        expansion = _compiled(entry.name, entry.expansion)
        return _expansions.expand(entry.op, expansion, *arguments, **keywords)
    if autograd.have_tangents(tensors):
        raise NotImplementedError(
            f"{entry.name} has no forward mode. Give its entry an `expansion`."
        )
    written = _tensors([values[at] for at in {*entry.writes, *library.written_places(entry.op)}])
    if needs_gradient and written:
        raise NotImplementedError(f"{entry.name} writes to an argument, so it has no gradient.")
    if needs_gradient and autograd.is_transformed([]):
        raise NotImplementedError(
            f"`torch.func` cannot differentiate {entry.name}. Give its entry an `expansion`."
        )
    if needs_gradient:
        return _call_recorded(entry, values)
    results = library.call_below_autograd(entry.op, keys, *arguments, **keywords)
    torch.autograd.graph.increment_version(written)
    return results


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _called(name: str, values: Sequence[Any]) -> Any:
    op = _private.op_named(name)
    arguments, keywords = library.as_call(op, values)
    return op(*arguments, **keywords)


class _Call:
    """What is no tensor in a call. Autograd sees the arguments and the results as flat lists."""

    def __init__(self, entry: Entry, values: list[Any]) -> None:
        self.entry = entry
        leaves, self._arguments = library.flattened(values)
        self._places = [at for at, each in enumerate(leaves) if isinstance(each, torch.Tensor)]
        self._others = [None if isinstance(each, torch.Tensor) else each for each in leaves]
        self.results: Any = None

    def values(self, tensors: Sequence[torch.Tensor]) -> list[Any]:
        given = dict(zip(self._places, tensors, strict=True))
        leaves = [given.get(at, other) for at, other in enumerate(self._others)]
        return list(self._arguments.unflatten(leaves))


def _call_recorded(entry: Entry, values: list[Any]) -> Any:
    call = _Call(entry, values)
    results = _Recorded.apply(call, *_tensors(values))
    return call.results.unflatten(results)


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, *tensors: torch.Tensor) -> Any:
        entry, ctx.call, ctx.count = call.entry, call, len(tensors)
        ctx.stream = current_stream() if entry.draws else None
        results = _called(entry.forward or entry.name, call.values(tensors))
        kept = results if entry.forward else ()
        ctx.save_for_backward(*(tensors if entry.backward else ()), *kept)
        # The caller is free to write to the result.
        leaves, call.results = library.flattened(results[0].clone() if entry.forward else results)
        return tuple(leaves)

    @staticmethod
    def backward(ctx: Any, *given: torch.Tensor | None) -> Any:
        entry = ctx.call.entry
        if not entry.backward:
            raise NotImplementedError(
                f"{entry.name} has no gradient. Give its entry a `backward` or an `expansion`."
            )
        saved = ctx.saved_tensors
        tensors, kept = saved[: ctx.count], saved[ctx.count :]
        if torch.is_grad_enabled() and entry.expansion:
            return None, *_through_expansion(ctx.call, tensors, given)
        if entry.forward:
            return None, *_with_kept(ctx, tensors, kept, given)
        return None, *_from_arguments(ctx, tensors, given)


def _from_arguments(
    ctx: Any, tensors: Sequence[torch.Tensor], given: Sequence[torch.Tensor | None]
) -> list[torch.Tensor | None]:
    entry = ctx.call.entry
    draws_again = entry.draws and (entry.backward not in ENTRIES or ENTRIES[entry.backward].draws)
    if draws_again and (autograd.is_traced(tensors) or not all(map(is_on_device, tensors))):
        raise NotImplementedError(
            f"{entry.backward} can repeat the random numbers of {entry.name} only in eager mode on "
            "the device. Name a `forward` op that gives them."
        )
    results = ctx.call.results.unflatten(given)
    results = results if isinstance(results, tuple) else (results,)
    with drawing_from_stream(ctx.stream) if draws_again else nullcontext():
        found = tree_leaves(_called(entry.backward, [*results, *ctx.call.values(tensors)]))
    has_one = [each.is_floating_point() or each.is_complex() for each in tensors]
    if len(found) != sum(has_one):
        raise RuntimeError(
            f"{entry.backward} gave {len(found)} gradients, but {entry.name} took "
            f"{sum(has_one)} float tensors."
        )
    return [found.pop(0) if each else None for each in has_one]


def _with_kept(
    ctx: Any,
    tensors: Sequence[torch.Tensor],
    kept: Sequence[torch.Tensor],
    given: Sequence[torch.Tensor | None],
) -> list[torch.Tensor | None]:
    entry, values = ctx.call.entry, ctx.call.values(tensors)
    # Autograd does not know how the kept results depend on the arguments.
    if torch.is_grad_enabled():
        raise NotImplementedError(
            f"{entry.name} has no second derivative. Give its entry an `expansion`."
        )
    places, needs = autograd.tensor_places(entry.op), iter(ctx.needs_input_grad[1:])
    wanted = [values[at] is not None and next(needs) for at in places]
    found = _called(entry.backward, [*given, *values, *kept, wanted])
    return [each for at, each in zip(places, found, strict=True) if values[at] is not None]


def _through_expansion(
    call: _Call, tensors: Sequence[torch.Tensor], given: Sequence[torch.Tensor | None]
) -> list[torch.Tensor | None]:
    """The gradients, with every derivative that the expansion has."""
    entry = call.entry
    if entry.draws:
        raise NotImplementedError(f"{entry.name} is random, so it has no second derivative.")

    def expanded(inputs: Sequence[torch.Tensor]) -> Any:
        expansion = _compiled(entry.name, entry.expansion)
        return _expansions.expand(entry.op, expansion, *call.values(inputs))

    return gradients_through(expanded, tensors, given)

"""Derivatives of composite ops, such as `lstm`, that the device runs as one fused op.

The entry's `backward` serves a plain backward pass. For any other derivative, autograd sees
PyTorch's expansion of the op.
"""

import functools
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from opwright_core import _native

from . import _bridge, _expansions, _kernels, _private
from ._private import OpOverload, autograd, compiling, tree_leaves, tree_map_only

# The seed and the counter of the device's generator.
Stream = tuple[int, int]


class Passes(NamedTuple):
    """An op whose entry names a `forward` op, which saves results for the `backward` one."""

    op: OpOverload
    forward: OpOverload
    backward: OpOverload
    # Python expressions from the entries.
    forward_expansion: str
    on_cpu_if: str | None


WITH_FORWARD: list[Passes] = []


def register(known: Container[object] = ()) -> None:
    """What is `known` has been registered for an earlier core."""
    for name, backward, schema in (each for each in _native.own_gradients() if each not in known):
        op, backward_op = _private.op_named(name), _defined(backward, schema)
        _bridge.route(name, "core")
        kernel: Callable[..., Any] = functools.partial(_call_composite, op, backward_op)
        if forward := _native.own_forward(name):
            tags = [tag for tag in op.tags if tag == torch.Tag.nondeterministic_seeded]
            WITH_FORWARD.append(Passes(op, _defined(*forward[:2], tags), backward_op, *forward[2:]))
            kernel = functools.partial(_call_with_forward, WITH_FORWARD[-1])
        _kernels.implement(name, kernel, "AutogradPrivateUse1")
    _expansions.register(known)


def _defined(name: str, schema: str, tags: Sequence[torch.Tag] = ()) -> OpOverload:
    torch.library.define(name, schema[schema.index("(") :], tags=tags)
    return _private.op_named(name)


@_private.untraced
def _call_composite(op: OpOverload, backward: OpOverload, *arguments: Any) -> Any:
    """The kernel of an op whose entry has a `backward`."""
    tensors = [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, torch.Tensor)]
    if autograd.is_traced(tensors):
        return _private.expand(op, *_on_device(arguments))
    if autograd.is_transformed(tensors):
        return _call_expanded(op, _on_device(arguments))
    template = tree_map_only(torch.Tensor, lambda _: _Slot(), arguments)
    return _FusedOp.apply(op, backward, template, *tensors)


@_private.untraced
def _call_with_forward(passes: Passes, /, *arguments: Any, **keywords: Any) -> Any:
    """The kernel of an op whose entry has a `forward` too."""
    tensors = [each for each in (*arguments, *keywords.values()) if isinstance(each, torch.Tensor)]
    if autograd.is_traced(tensors):
        return _private.expand(passes.op, *arguments, **keywords)
    if needs_expansion(tensors) or compiling.is_in_users_mode():
        return _call_expanded(passes.op, in_order(passes.op, arguments, keywords))
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return call_saving(passes, in_order(passes.op, arguments, keywords))
    return autograd.call_without_gradient(passes.op, *arguments, **keywords)


def needs_expansion(tensors: Sequence[torch.Tensor]) -> bool:
    """PyTorch has shortcuts of its own for empty tensors, and they cost no memory."""
    return autograd.is_transformed(tensors) or any(tensor.numel() == 0 for tensor in tensors)


def in_order(op: OpOverload, arguments: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
    """A value for each argument in the schema."""
    return list((autograd.by_name(op, arguments) | keywords).values())


def call_saving(passes: Passes, arguments: Sequence[Any]) -> torch.Tensor:
    result: torch.Tensor = _SavingOp.apply(passes, *arguments)
    return result


def _call_expanded(op: OpOverload, arguments: Sequence[Any]) -> Any:
    seed, counter = current_stream()
    result, has_drawn = _expanded(op, arguments, (seed, counter))
    # The fused op would advance the generator once, and only if it drew.
    _private.default_generator().set_offset(counter + has_drawn)
    return result


def _on_device(arguments: Sequence[Any]) -> Any:
    """Lengths may be on the CPU, but under a transform the expansion computes with them."""

    def moved(x: torch.Tensor) -> torch.Tensor:
        return x if x.is_floating_point() or not x.is_cpu else x.to(_private.DEVICE)

    return tree_map_only(torch.Tensor, moved, arguments)


def _expanded(op: OpOverload, arguments: Sequence[Any], stream: Stream) -> tuple[Any, bool]:
    """PyTorch's expansion, with the random numbers that the fused op draws from `stream`, and
    whether it drew any."""
    seed, counter = stream
    # `Rng::of_expanded_op` derives the same stream.
    derived = ~seed % 2**64, (counter << 16) % 2**64
    with drawing_from_stream(derived):
        return _private.expand(op, **autograd.by_name(op, arguments)), current_stream() != derived


def current_stream() -> Stream:
    generator = _private.default_generator()
    return generator.initial_seed(), generator.get_offset()


@contextmanager
def drawing_from_stream(stream: Stream) -> Iterator[None]:
    generator, (seed, counter) = _private.default_generator(), current_stream()
    generator.manual_seed(stream[0]).set_offset(stream[1])
    try:
        yield
    finally:
        generator.manual_seed(seed).set_offset(counter)


class _Slot:
    """A tensor's place among the arguments."""


def _filled(template: Any, tensors: Sequence[torch.Tensor]) -> Any:
    remaining = iter(tensors)
    return tree_map_only(_Slot, lambda _: next(remaining), template)


class _FusedOp(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, op: OpOverload, backward: OpOverload, template: Any, *tensors: torch.Tensor
    ) -> Any:
        ctx.op, ctx.backward_op, ctx.template = op, backward, template
        # The gradient draws the forward call's dropout again.
        ctx.stream = current_stream()
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        return _private.call_on_device(op, *_filled(template, tensors))

    @staticmethod
    def backward(ctx: Any, *given: torch.Tensor | None) -> Any:
        saved = ctx.saved_tensors
        if all(gradient is None for gradient in given):
            return (None,) * len(ctx.needs_input_grad)
        if torch.is_grad_enabled() or autograd.is_transformed(given):
            return None, None, None, *_differentiable_gradients(ctx, saved, given)
        with drawing_from_stream(ctx.stream):
            results = iter(ctx.backward_op(*given, *_filled(ctx.template, saved)))
        return None, None, None, *(next(results) if x.is_floating_point() else None for x in saved)


class _SavingOp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, passes: Passes, *arguments: Any) -> Any:
        ctx.op, ctx.backward_op, ctx.stream = passes.op, passes.backward, current_stream()
        ctx.places = [at for at, each in enumerate(arguments) if isinstance(each, torch.Tensor)]
        ctx.template = [_Slot() if at in ctx.places else each for at, each in enumerate(arguments)]
        results = passes.forward(*arguments)
        ctx.save_for_backward(*(arguments[at] for at in ctx.places), *results)
        # PyTorch's expansion may not save the result, so the caller is free to write to it.
        return results[0].clone()

    @staticmethod
    def backward(ctx: Any, given: torch.Tensor) -> Any:
        saved, count = ctx.saved_tensors, len(ctx.places)
        if torch.is_grad_enabled() or autograd.is_transformed([given]):
            found = dict(
                zip(ctx.places, _differentiable_gradients(ctx, saved[:count], [given]), strict=True)
            )
        else:
            places = autograd.tensor_places(ctx.op)
            wanted = [ctx.needs_input_grad[1 + at] for at in places]
            arguments = _filled(ctx.template, saved)
            found = dict(
                zip(places, ctx.backward_op(given, *arguments, *saved[count:], wanted), strict=True)
            )
        return None, *map(found.get, range(len(ctx.template)))


def _differentiable_gradients(
    ctx: Any, saved: Sequence[torch.Tensor], given: Sequence[torch.Tensor | None]
) -> list[torch.Tensor | None]:
    """The gradients of `saved` through the expansion. They have every derivative that it has."""

    def expanded(inputs: Sequence[torch.Tensor]) -> Any:
        return _expanded(ctx.op, _filled(ctx.template, inputs), ctx.stream)[0]

    return gradients_through(expanded, saved, given)


def gradients_through(
    function: Callable[[Sequence[torch.Tensor]], Any],
    saved: Sequence[torch.Tensor],
    given: Sequence[torch.Tensor | None],
) -> list[torch.Tensor | None]:
    create_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        # One input may be another, or come from it. Each view gets only its own share.
        inputs = [x.view_as(x) if x.requires_grad else x for x in saved]
        outputs = tree_leaves(function(inputs))
    seeded = [(y, seed) for y, seed in zip(outputs, given, strict=True) if seed is not None]
    seeded = [(y, seed) for y, seed in seeded if y.requires_grad]
    found = iter(
        torch.autograd.grad(
            [y for y, _ in seeded],
            [x for x in inputs if x.requires_grad],
            [seed for _, seed in seeded],
            create_graph=create_graph,
            allow_unused=True,
        )
    )
    return [next(found) if x.requires_grad else None for x in inputs]

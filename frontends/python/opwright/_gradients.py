"""Composite ops whose entry names a `backward`. They reach the device whole, as `lstm` does."""

import functools
from typing import Any

import torch
from opwright_core import _native

from . import _bridge, _device, _kernels, _private
from ._private import OpOverload, autograd, tree_leaves, tree_map_only
from ._random import drawing_from


def register() -> None:
    for name, backward, schema, autocast in _native.own_gradients():
        torch.library.define(backward, schema[schema.index("(") :])
        _bridge.route(name, "core")
        _bridge.route(name, autocast)
        ops = _private.op_named(name), _private.op_named(backward)
        _kernels.implement(name, functools.partial(_call, *ops), "AutogradPrivateUse1")


def _call(op: OpOverload, backward: OpOverload, *arguments: Any) -> Any:
    tensors = [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, torch.Tensor)]
    if autograd.is_being_transformed(tensors):
        return _private.expand(op, *arguments)
    template = tree_map_only(torch.Tensor, lambda _: _Slot(), arguments)
    return _Whole.apply(op, backward, template, *tensors)


class _Slot:
    """A tensor's place among the arguments."""


def _filled(template: Any, tensors: tuple[torch.Tensor, ...]) -> Any:
    remaining = iter(tensors)
    return tree_map_only(_Slot, lambda _: next(remaining), template)


class _Whole(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, op: OpOverload, backward: OpOverload, template: Any, *tensors: torch.Tensor
    ) -> Any:
        ctx.backward_op, ctx.template = backward, template
        ctx.random_state = _device.get_rng_state()
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        return _private.call_on_device(op, *_filled(template, tensors))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *gradients: torch.Tensor | None) -> Any:
        # The gradient draws the forward call's dropout again.
        saved = ctx.saved_tensors
        with drawing_from(ctx.random_state):
            results = iter(ctx.backward_op(*gradients, *_filled(ctx.template, saved)))
        return None, None, None, *(next(results) if x.is_floating_point() else None for x in saved)

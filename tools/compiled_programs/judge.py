"""Runs a program under a backend, and compares all that its caller could observe."""

import warnings
from enum import Enum
from typing import Any

import opwright
import torch
from torch import Tensor

from .writer import Program


class Outcome(Enum):
    SAME = "give the same"
    REFUSED = "are refused by aot_eager"
    UNLIKE_EAGER = "differ from eager under aot_eager, and not under opwright"


def judge(program: Program) -> Outcome:
    """Raises if opwright is at fault."""
    try:
        expected = observed(program, "aot_eager")
    except Exception:
        return Outcome.REFUSED
    # A fallback could hide an error of the device.
    with opwright.strict():
        actual = observed(program, "opwright")
    try:
        _assert_same(actual, expected)
    except AssertionError as difference:
        try:
            _assert_same(actual, observed(program, None))
        except (AssertionError, RuntimeError):
            raise difference from None
        return Outcome.UNLIKE_EAGER
    return Outcome.SAME


def _assert_same(actual: dict[str, Any], expected: dict[str, Any]) -> None:
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def observed(program: Program, backend: str | None) -> dict[str, Any]:
    """Two calls, since the first records what the second replays."""
    torch.compiler.reset()
    torch.manual_seed(0)
    function = program.function()
    if backend:
        function = torch.compile(function, backend=backend, dynamic=program.is_dynamic)
    with warnings.catch_warnings(action="ignore"):
        return {call: _call(function, program) for call in ("first call", "second call")}


def _call(function: Any, program: Program) -> dict[str, Any]:
    inputs = program.arguments()
    results = function(*inputs.values())
    tensors = inputs | {f"result {number}": result for number, result in enumerate(results)}
    facts = {name: _facts(tensor, list(tensors.values())) for name, tensor in tensors.items()}
    trained = [result for result in results if result.requires_grad]
    leaves = [tensor for tensor in inputs.values() if tensor.requires_grad]
    if trained:
        seeds = [torch.randn(result.shape) for result in trained]
        gradients = torch.autograd.grad(trained, leaves, seeds, materialize_grads=True)
        facts |= {f"gradient {number}": {"value": each} for number, each in enumerate(gradients)}
    return facts


def _facts(tensor: Tensor, everything: list[Tensor]) -> dict[str, Any]:
    storages = [each.untyped_storage() for each in everything]
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return {
        # The comparison of values covers their device, dtype and sizes.
        "value": tensor.detach().clone(),
        "strides": [stride for size, stride in steps if size > 1 and tensor.numel()],
        "offset": tensor.storage_offset() if tensor.numel() else 0,
        "storage": storages.index(tensor.untyped_storage()),
        "identity": [each is tensor for each in everything],
        "requires_grad": tensor.requires_grad,
    }

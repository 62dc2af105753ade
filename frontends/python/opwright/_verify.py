"""Finds the first op whose answer on the device is not the CPU's."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from opwright_core import _native

from . import _private
from ._private import OpOverload, tree_leaves, tree_map
from ._storage import is_on_device, moved_with_geometry
from ._tracing import ModelRunner, Origin, Tracer, is_of_device

# Of a tensor's largest element. Sums in another order differ by more than one rounding.
_TOLERANCES = {torch.bfloat16: 5e-2, torch.float16: 1e-2, torch.float64: 1e-8}
_USUAL_TOLERANCE = 1e-3


_open_answers = functools.cache(_native.open_answers)


class Mismatch(AssertionError):
    """An answer on the device that differs from the CPU's."""

    op: str | None = None
    """`None` if each op is right alone, and only the whole graph differs."""
    module: str | None = None
    """The name of the submodule that called the op."""
    line: str | None = None
    """The user's line that called it, or that called the op whose gradient it serves."""
    is_backward: bool = False
    """Whether the op is part of the backward pass."""
    inputs: tuple[Any, ...] = ()
    """The op's arguments, on the CPU."""


def verify(model: Callable[..., Any], /, *inputs: Any, **keywords: Any) -> None:
    """Raises a `Mismatch` for the first op of `model(*inputs)`, or its backward pass, that differs.

    A copy of the model runs on the device, and each op runs on the CPU too, with the same inputs.
    Then the model runs as one graph, which must give what the single ops gave. Random ops are not
    compared, nor is what PyTorch leaves open, such as the signs in an SVD. This compiles each op by
    itself, so it is slow. A function is not copied, so what its forward pass writes stays written.
    """
    runner, comparer = ModelRunner(model, inputs, keywords), _Comparer()
    op_by_op = runner.run(comparer)
    if comparer.first is not None:
        raise comparer.first
    whole = runner.run()
    # A gradient that should be zero is all rounding, so it is measured against the others.
    gradients = [tensor.cpu() for name, tensor in op_by_op.items() if "gradient" in name]
    floor = _USUAL_TOLERANCE * max(map(_largest, gradients), default=0)
    for name, tensor in whole.items():
        scale = floor if "gradient" in name else 0
        if difference := _difference(tensor, op_by_op[name].cpu(), scale, slack=10):
            raise Mismatch(f"Each op is right alone, but in one graph {name} {difference}")


class _Comparer(Tracer):
    first: Mismatch | None = None

    def observe(
        self, op: OpOverload, args: Sequence[Any], kwargs: dict[str, Any], origin: Origin
    ) -> Any:
        if self.first is not None or not _is_comparable(op):
            return op(*args, **kwargs)
        given, scratch = (tree_map(_on_cpu, (args, kwargs)) for _ in range(2))
        results = op(*args, **kwargs)
        expected = op(*scratch[0], **scratch[1])
        floats = [each for each in tree_leaves(given) if _is_float(each)]
        # A result that cancels to nearly nothing still has the rounding of its inputs.
        scale = _USUAL_TOLERANCE * max(map(_largest, floats), default=0)
        sides = [("result", results, expected), ("argument", (args, kwargs), scratch)]
        for kind, ours, theirs in sides:
            pairs = enumerate(zip(tree_leaves(ours), tree_leaves(theirs), strict=False))
            for number, (actual, wanted) in pairs:
                if is_on_device(actual) and (difference := _difference(actual, wanted, scale)):
                    self.first = _mismatch(op, origin, given, f"{kind} {number} {difference}")
                    return results
        return results


def _is_comparable(op: OpOverload) -> bool:
    is_open = op.name().partition(".")[0].rstrip("_") in _open_answers()
    is_random = torch.Tag.nondeterministic_seeded in op.tags
    return _private.runs_on_cpu(op.name()) and not (is_open or is_random)


def _is_float(value: object) -> bool:
    return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())


def _on_cpu(value: Any) -> Any:
    if not is_of_device(value):
        return value
    if isinstance(value, torch.device):
        return torch.device("cpu")
    return moved_with_geometry(value, "cpu")


def _largest(tensor: torch.Tensor) -> float:
    values = tensor.detach().to_dense()
    finite = values[values.isfinite()]
    return float(finite.abs().max()) if finite.numel() else 0.0


def _difference(
    actual: torch.Tensor, expected: torch.Tensor | None, scale: float, slack: float = 1
) -> str | None:
    if expected is None or actual.numel() == expected.numel() == 0:
        return None
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {_described(actual)}, and should be {_described(expected)}"
    actual, expected = actual.cpu().to_dense(), expected.to_dense()
    differs = actual != expected
    if _is_float(actual):
        tolerance = slack * _TOLERANCES.get(actual.dtype, _USUAL_TOLERANCE)
        bound = tolerance * max(scale, _largest(expected))
        differs = ~torch.isclose(actual, expected, rtol=0, atol=bound, equal_nan=True)
    if not differs.any():
        return None
    place = tuple(differs.nonzero()[0].tolist())
    return (
        f"has {actual[place].item()} at {list(place)}, and should have {expected[place].item()} "
        f"({int(differs.sum())} of {differs.numel()} elements differ)"
    )


def _described(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
    return f"[{', '.join(map(_described, value))}]" if isinstance(value, list) else repr(value)


def _mismatch(op: OpOverload, origin: Origin, given: Any, difference: str) -> Mismatch:
    args, kwargs = given
    shown = [*map(_described, args), *(f"{key}={_described(each)}" for key, each in kwargs.items())]
    lines = [f"{op.name()} differs from the CPU: {difference}", f"with {', '.join(shown)}"]
    if origin.module or origin.is_backward:
        part = "the backward pass of " * origin.is_backward
        lines.append(f"in {part}{origin.module or 'the model'}")
    if origin.line:
        lines.append(f"called from {origin.line}")
    mismatch = Mismatch("\n  ".join(lines))
    mismatch.op, mismatch.inputs = op.name(), (*args, *kwargs.values())
    mismatch.module, mismatch.line, mismatch.is_backward = origin
    return mismatch

"""Whether an answer is PyTorch's: within which tolerance, and in which of its properties."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.testing._internal.common_device_type import toleranceOverride
from torch.utils._pytree import tree_leaves, tree_map_only

# The `rtol` and `atol` of `torch.testing.assert_close`.
_TOLERANCES = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
}
# What PyTorch's `test_compare_cpu` allows between two devices, in float32.
BETWEEN_DEVICES = (1e-3, 1e-3)


def _decomposed(u: Tensor, s: Tensor, vh: Tensor) -> Any:
    if not (u.numel() and vh.numel()):
        return u, s, vh
    rank = s.shape[-1]
    return s, (u[..., :rank] * s.unsqueeze(-2)) @ vh[..., :rank, :], u.mH @ u, vh @ vh.mH


def _in_any_order(values: Tensor) -> Any:
    return values.real.sort().values, values.imag.sort().values


def _diagonalized(values: Tensor, vectors: Tensor) -> Any:
    matrix = torch.linalg.solve(vectors, vectors * values.unsqueeze(-2), left=False)
    return _in_any_order(values), vectors.norm(dim=-2), matrix


def _top(args: Any, kwargs: Any, values: Tensor, indices: Tensor) -> Any:
    dim = args[2] if len(args) > 2 else kwargs.get("dim", -1)
    repeats = indices.sort(dim).values.diff(dim=dim) == 0 if indices.dim() else False
    picked = args[0].detach().gather(dim, indices)
    return values.sort(dim).values, picked.sort(dim).values, repeats


def _picked(args: Any, kwargs: Any, values: Tensor, indices: Tensor, dim_at: int) -> Any:
    x, dim = args[0].detach(), args[dim_at] if len(args) > dim_at else kwargs.get("dim", -1)
    kept = indices if indices.dim() == x.dim() else indices.unsqueeze(dim)
    return values, indices.shape, x.gather(dim, kept)


def _ordering(args: Any, kwargs: Any, *results: Tensor) -> Any:
    """Of `sort` and `argsort`. Only a stable sort promises the order of equal elements."""
    if kwargs.get("stable"):
        return results
    *values, indices = results
    dim = args[1] if len(args) > 1 else kwargs.get("dim", -1)
    return values, args[0].detach().gather(dim, indices), indices.sort(dim).values


# The gradient of a tie goes to whichever element was taken.
_BREAK_TIES = {"kthvalue", "mode", "msort", "sort", "topk"}

# What to compare where PyTorch leaves the answer unspecified: signs of vectors, orders, and ties.
_PROMISES: dict[str, Callable[..., Any]] = {
    "linalg.svd": lambda _, __, u, s, vh: _decomposed(u, s, vh),
    "svd": lambda _, __, u, s, v: _decomposed(u, s, v.mH),
    "linalg.eigh": lambda _, __, values, vectors: _decomposed(vectors, values, vectors.mH),
    "linalg.eig": lambda _, __, values, vectors: _diagonalized(values, vectors),
    "linalg.eigvals": lambda _, __, values: _in_any_order(values),
    "topk": _top,
    "sort": _ordering,
    "argsort": _ordering,
    "kthvalue": functools.partial(_picked, dim_at=2),
    "mode": functools.partial(_picked, dim_at=1),
}


def outline(entry: Any, answer: Any) -> Any:
    """What is left to compare where elements are random or undefined."""

    def of(x: Tensor) -> Any:
        is_undefined = "empty" in entry.name or entry.has_nondeterministic_output
        return torch.zeros(x.shape, dtype=x.dtype), is_undefined or bool(x.cpu().isfinite().all())

    return tree_map_only(Tensor, of, answer)


def promised(entry: Any, arguments: Any, results: Any) -> Any:
    promise = _PROMISES.get(entry.name)
    return promise(*arguments, *tree_leaves(results)) if promise else results


def promised_gradients(entry: Any, gradients: Any) -> Any:
    if entry.name in _BREAK_TIES:
        return [each.flatten().sort().values for each in gradients]
    return gradients


def _tolerance(entry: Any, dtype: torch.dtype) -> tuple[float, float]:
    """The dtype's own, or a wider one that the entry states for comparing devices."""
    dtype = dtype.to_real() if dtype.is_complex else dtype
    stated = [
        (decorator.d[dtype].rtol, decorator.d[dtype].atol)
        for each in entry.decorators
        if getattr(each, "test_name", None) in (None, "test_compare_cpu")
        for decorator in getattr(each, "decorators", [each])
        if isinstance(decorator, toleranceOverride) and dtype in decorator.d
    ]
    between_devices = [BETWEEN_DEVICES] if dtype == torch.float32 else []
    relative, absolute = zip(_TOLERANCES.get(dtype, (0, 0)), *stated, *between_devices, strict=True)
    return max(relative), max(absolute)


def _is_as_exact(actual: Any, expected: Any, exact: Any, tolerance: tuple[float, float]) -> bool:
    """PyTorch's rule for its own decompositions, where bfloat16 rounds at other places than theirs.

    The largest error against the float64 answer may be PyTorch's own, plus the tolerance.
    """
    if not all(isinstance(x, Tensor) and x.is_floating_point() for x in (actual, expected, exact)):
        return False
    if (actual.dtype, actual.shape, actual.shape) != (expected.dtype, expected.shape, exact.shape):
        return False
    actual, expected, exact = (x.detach().double() for x in (actual, expected, exact))
    allowed = (expected - exact).abs().nan_to_num(0, 0).max()
    return bool(
        (
            actual.isclose(exact, tolerance[0], float(allowed) + tolerance[1], equal_nan=True)
            | actual.isclose(expected, *tolerance, equal_nan=True)
        ).all()
    )


def difference(entry: Any, actual: Any, expected: Any, exact: Any = None) -> str | None:
    """How `actual` differs. `exact` gives the answer in float64, to judge bfloat16 by."""
    actual, expected = tree_leaves(actual), tree_leaves(expected)
    if len(actual) != len(expected):
        return f"There are {len(actual)} results, and not {len(expected)}."
    for position, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        rtol, atol = _tolerance(entry, getattr(theirs, "dtype", torch.float64))
        try:
            torch.testing.assert_close(ours, theirs, rtol=rtol, atol=atol, equal_nan=True)
        except (AssertionError, TypeError) as error:
            settling = tree_leaves(exact())[position:] if exact else []
            if not (settling and _is_as_exact(ours, theirs, settling[0], (rtol, atol))):
                return f"Result {position}: {error}"
    return None

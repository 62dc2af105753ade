"""Expressions for operands: a sample's own tensor, or a live one brought to the sizes wanted."""

import math
import re
from random import Random

import torch
from torch import Tensor

from .registry import Pattern

# Beyond this, PyTorch's own answers start to overflow on the way, each kernel in its own places.
_LARGEST = 100


def fresh(pattern: Pattern, random: Random) -> str:
    dtype, sizes = pattern.dtype, pattern.sizes
    if pattern.elements is None:
        low, high = pattern.bounds or _usual_bounds(dtype)
        text = f"drawn({random.randrange(1000)}, {dtype}, {sizes}, {low}, {high})"
    else:
        elements = f"torch.tensor({pattern.elements}, dtype={dtype})"
        text = f"{elements}.flatten().expand({math.prod(sizes)}).clone().view({sizes})"
    text += ".to(device)"
    for view, arguments in re.findall(r"\.(\w+)\(([^)]*)\)", pattern.views):
        if view == "slice":
            text = f"ops.aten.slice({text}, {arguments})"
        elif view == "channels_last":
            text += f".contiguous(memory_format=torch.channels_last{'_3d' * (len(sizes) == 5)})"
        else:
            text += f".{view}({arguments})"
    return text


def _usual_bounds(dtype: torch.dtype) -> tuple[int, int]:
    if dtype.is_floating_point or dtype.is_complex:
        return -2, 2
    return (0, 2) if dtype == torch.bool else (-9 * dtype.is_signed, 10)


def fitted(name: str, source: Tensor, sizes: list[int], random: Random) -> str:
    """The elements of the live tensor `name` with these sizes, as a view wherever one will do."""
    count, held = math.prod(sizes), source.numel()
    if list(source.shape) == sizes and random.random() < 0.8:
        return name
    order = random.sample(range(len(sizes)), len(sizes))
    shaped = f"reshape({[sizes[axis] for axis in order]})"
    shaped += f".permute({[order.index(axis) for axis in range(len(sizes))]})"
    start = random.randint(0, max(held - count, 0))
    flat = f"{name}.flatten()" + (f".repeat({-(-count // held)})" if held < count else "")
    ways = [f"{name}.{shaped}" if held == count else f"{flat}[{start}:{start + count}].{shaped}"]
    if sizes and count:
        ways += filter(
            None, [_sliced(source, sizes, random), _strided(name, source, sizes, random)]
        )
    way = random.choice(ways)
    return name + way if way.startswith("[") else way


def _sliced(source: Tensor, sizes: list[int], random: Random) -> str | None:
    """Selects from the axes that are too many, slices the others, and expands what is too short."""
    extra = max(source.dim() - len(sizes), 0)
    indices = [str(random.randrange(size)) for size in source.shape[:extra]]
    kept = source.shape[extra:]
    for size, wanted in zip(kept, sizes[len(sizes) - len(kept) :], strict=True):
        length = wanted if wanted <= size else 1
        step = random.randint(1, (size - 1) // (length - 1)) if length > 1 else 1
        start = random.randint(0, size - 1 - (length - 1) * step)
        indices.append(f"{start}:{start + (length - 1) * step + 1}:{step}")
    return f"[{', '.join(indices) or '...'}].expand({sizes})"


def _strided(name: str, source: Tensor, sizes: list[int], random: Random) -> str | None:
    """Any strides within the stretch of storage that `source` spans, overlapping ones too."""
    strides, step = [0] * len(sizes), 1
    for axis in random.sample(range(len(sizes)), len(sizes)):
        strides[axis] = random.choice([step, step, step + 1, 2 * step, random.randint(0, step)])
        step = max(step, strides[axis] * sizes[axis])
    room = _reach(list(source.shape), list(source.stride())) - _reach(sizes, strides)
    if room < 0:
        return None
    start = f"{name}.storage_offset() + {random.randint(0, room)}"
    return f"{name}.as_strided({sizes}, {strides}, {start})"


def _reach(sizes: list[int], strides: list[int]) -> int:
    return sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))


def is_tame(tensor: Tensor, may_be_special: bool) -> bool:
    """Whether each element is zero or of an ordinary size."""
    sizes = tensor.to(torch.complex128).abs()
    is_ordinary = (sizes == 0) | ((sizes > 1e-12) & (sizes <= _LARGEST))
    is_special = ~sizes.isfinite() & (may_be_special and not tensor.is_complex())
    return bool((is_ordinary | is_special).all())


def addresses(tensor: Tensor) -> list[int]:
    """Each byte of each element."""
    width = tensor.element_size()
    places = [tensor.data_ptr() + byte for byte in range(width)]
    for size, stride in zip(tensor.shape, tensor.stride(), strict=True):
        places = [place + index * stride * width for place in places for index in range(size)]
    return places


def is_within_storage(tensor: Tensor) -> bool:
    last = tensor.storage_offset() + _reach(list(tensor.shape), list(tensor.stride()))
    return (
        not tensor.numel() or int(last) * tensor.element_size() < tensor.untyped_storage().nbytes()
    )


def has_spare_storage(tensor: Tensor) -> bool:
    return tensor.untyped_storage().nbytes() > tensor.numel() * tensor.element_size()

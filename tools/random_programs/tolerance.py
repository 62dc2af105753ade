"""How far the result of one op may be from PyTorch's. Integers and bools must be equal."""

import math

import torch
from torch import Tensor

# The `rtol` and `atol` of `torch.testing.assert_close`, which is what a sample allows.
_DEFAULTS = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
}


def distance(ours: Tensor, theirs: Tensor) -> Tensor:
    """For each element. It is infinite between NaN or an infinity and anything else."""
    is_same = (ours == theirs) | (ours.isnan() & theirs.isnan())
    apart = (ours.to(torch.complex128) - theirs.to(torch.complex128)).abs()
    # Large integers that differ can be the same as floats.
    return apart.nan_to_num(math.inf, math.inf).clamp(min=1e-300).where(~is_same, 0)


def tolerance(expected: Tensor, declared: float = 0) -> Tensor | float:
    """What a sample allows at each element, for an entry that has this `tolerance` key."""
    if not (defaults := _DEFAULTS.get(expected.dtype.to_real())):
        return 0
    relative, absolute = (max(default, declared) for default in defaults)
    return relative * _magnitudes(expected) + absolute


def _magnitudes(tensor: Tensor) -> Tensor:
    return tensor.to(torch.complex128).abs().nan_to_num(0, 0)

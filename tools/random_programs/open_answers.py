"""Calls that PyTorch accepts, but whose answer it does not define."""

import torch
from opwright._private import OpOverload
from torch import Tensor

# Unless `stable=True`, they may take any of several equal elements.
_BREAK_TIES = {"topk", "kthvalue", "mode", "sort", "argsort"}
# They add undefined elements to a storage, or read past its end.
_UNCHECKED = {"resize_", "resize_as_", "resize_as", "_reshape_alias", "_reshape_alias_copy"}


def is_open(op: OpOverload, operands: list[Tensor], is_stable: bool) -> bool:
    name = op._schema.name.partition("::")[2]
    if name in _BREAK_TIES and not is_stable:
        return len(set(map(str, operands[0].flatten().tolist()))) < operands[0].numel()
    # The CPU's kernel keeps the unreduced loss in `out`, and so writes past its end.
    if op.name() == "aten::soft_margin_loss.out":
        return True
    # The CPU's kernel has no thresholds for half precision, and gives garbage.
    if name.endswith("matrix_exp") and operands[0].element_size() == 2:
        return True
    # Rounding orders the eigenvalues of a complex matrix.
    if name.endswith(("_eig", "_eigvals")) and operands[0].is_complex():
        return True
    # Rounding decides whether a pivot of a singular matrix comes out as exactly zero.
    is_matrix = (
        ("linalg" in name or "_lu_" in name or name == "geqrf")
        and operands
        and operands[0].dim() >= 2
        and operands[0].numel()
    )
    if is_matrix and (matrices := operands[0].to(torch.complex128)).isfinite().all():
        return not (torch.linalg.cond(matrices) < 1e4).all()
    if name == "logdet" and operands[0].is_complex():
        return _has_negative_determinant(operands[0])
    # The CPU's kernel writes its result as if that were contiguous.
    if name == "_masked_softmax":
        return not operands[0].is_contiguous()
    return name in _UNCHECKED


def _has_negative_determinant(matrices: Tensor) -> bool:
    """Its logarithm is then on the branch cut, where the sign of a zero decides between ±πi."""
    is_square = matrices.dim() >= 2 and matrices.shape[-1] == matrices.shape[-2]
    return is_square and bool((matrices.det().angle().abs() > 3.141).any())

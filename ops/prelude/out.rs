//! For an `out=` form with an entry of its own. One has that where PyTorch's kernel fails on the
//! calls with which a derived form is tested, as by not resizing `out`.

use opwright_ir::{Decomposing, Result, Tensor, ensure};

/// `out`, resized and filled with `result`, whose dtype it must have.
pub fn written_to<'a>(ops: &'a Decomposing, out: &Tensor, result: &Tensor) -> Result<&'a Tensor> {
    ensure!(out.dtype() == result.dtype(), "`out` is {}, not {}.", out.dtype(), result.dtype());
    cast_to_out(ops, out, result)
}

/// As [`written_to`], for an `out` of any dtype that the result can be cast to.
pub fn cast_to_out<'a>(ops: &'a Decomposing, out: &Tensor, result: &Tensor) -> Result<&'a Tensor> {
    let (from, to) = (result.dtype(), out.dtype());
    ensure!(from.can_cast_to(to), "The result is {from}, which an `out` of {to} cannot hold.");
    let resized = ops.tensor("aten::resize_", [out.into(), result.sizes().into()])?;
    ops.tensor("aten::copy_", [resized.into(), result.into()])
}

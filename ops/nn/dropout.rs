//! Dropout.

use crate::prelude::filled;
use crate::random::coin_flips;
use opwright_ir::{
    Arg, DType, Decomposing, Meta, Result, Rng, Tensor, Value, cast, ensure, eq, select,
};

/// `x` with each element zeroed with probability `p` and the rest scaled up, and which were kept.
pub fn drop_out(rng: Rng, x: Value, p: Value) -> (Value, Value) {
    // Like PyTorch's `dropout`, recurrent layers draw nothing if nothing is kept.
    let keeps_none = p.as_constant().is_some_and(|p| p.to_f64() == 1.0);
    let is_kept = if keeps_none {
        filled(DType::Bool, &x.sizes(), false)
    } else {
        coin_flips(rng, 1.0 - p, &x.sizes())
    };
    let gain = select(eq(p, 1), 0.0, 1.0 / (1.0 - p));
    (x * cast(is_kept, x.dtype()) * cast(gain, x.dtype()), is_kept)
}

/// Dropout with a probability of 1, which draws nothing. It multiplies, so a NaN stays one.
pub fn all_dropped<'a>(ops: &'a Decomposing, x: &Tensor) -> Result<&'a Tensor> {
    let zero = ops.tensor("aten::new_zeros", [x.into(), Arg::Ints(Vec::new())])?;
    ops.tensor("aten::mul.Tensor", [x.into(), zero.into()])
}

/// Dropout for SELU networks, by a mask of `sizes`. It keeps the mean and the variance.
pub fn alpha_dropped<'a>(
    ops: &'a Decomposing,
    x: &Tensor,
    sizes: &[i64],
    p: f64,
) -> Result<&'a Tensor> {
    /// The value that SELU approaches from above, negated.
    const SATURATION: f64 = 1.758_099_340_847_376_6;
    if p == 1.0 {
        return all_dropped(ops, x);
    }
    let gain = ((SATURATION * SATURATION * p + 1.0) * (1.0 - p)).sqrt().recip();
    let blank = ops.tensor("aten::new_empty", [x.into(), sizes.into()])?;
    let kept = ops.tensor("aten::bernoulli.p", [blank.into(), (1.0 - p).into()])?;
    let above = ops.tensor("aten::add.Scalar", [x.into(), SATURATION.into()])?;
    let masked = ops.tensor("aten::mul.Tensor", [above.into(), kept.into()])?;
    let centred =
        ops.tensor("aten::add.Scalar", [masked.into(), (SATURATION * (p - 1.0)).into()])?;
    ops.tensor("aten::mul.Scalar", [centred.into(), gain.into()])
}

/// The sizes of a mask that has one element for each channel of each item in the batch `x`.
pub fn feature_sizes(x: &Meta) -> Result<Vec<i64>> {
    ensure!(x.rank() >= 2, "The input must have a batch and a channel dimension.");
    Ok(x.sizes().iter().enumerate().map(|(axis, &size)| if axis < 2 { size } else { 1 }).collect())
}

//! How losses are reduced, and those that compare an input with a target element by element.

use crate::prelude::{like, pointwise};
use crate::reduction::mean_over;
use opwright_ir::{
    Decomposing, Error, Meta, Result, Tensor, Value, cast, ensure, other_axes, sum_over,
};

/// A loss's `reduction` argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LossReduction {
    /// One loss for each element.
    None,
    /// Their mean.
    Mean,
    /// Their sum.
    Sum,
}

impl LossReduction {
    /// From ATen's number for it.
    pub fn new(code: i64) -> Result<Self> {
        match code {
            0 => Ok(Self::None),
            1 => Ok(Self::Mean),
            2 => Ok(Self::Sum),
            _ => Err(Error::Invalid(format!("`reduction` must be 0, 1 or 2, but is {code}."))),
        }
    }

    /// `losses`, reduced.
    pub fn of(self, losses: Value) -> Value {
        let all = other_axes(losses.rank(), &[]);
        match self {
            Self::None => losses,
            Self::Mean => mean_over(losses, &all),
            Self::Sum => sum_over(losses, &all),
        }
    }
}

/// The strides of `out`. Losses that are not reduced lie as a pointwise op's result does.
pub fn pointwise_loss_strides(out: &Meta, x: &Meta, target: &Meta) -> Result<Vec<i64>> {
    if out.rank() == 0 {
        return Ok(Vec::new());
    }
    Ok(pointwise(out.dtype(), &[&x, &target])?.strides().to_vec())
}

/// The same for losses that lie like `x`, unless they are reduced or `target` makes them larger.
pub fn loss_strides(out: &Meta, x: &Meta, target: &Meta) -> Result<Vec<i64>> {
    if out.sizes() != x.sizes() {
        return pointwise_loss_strides(out, x, target);
    }
    Ok(like(x, None, None)?.strides().to_vec())
}

/// The sizes in which `binary_cross_entropy` takes `target`, or a gradient. It pairs the axes that are not of size 1.
pub fn paired_sizes(x: &Meta, target: &Meta) -> Result<Vec<i64>> {
    let mut sizes = vec![1; x.rank()];
    let mut axes = (0..x.rank()).rev().filter(|&axis| x.sizes()[axis] != 1);
    for &size in target.sizes().iter().rev().filter(|&&size| size != 1) {
        let axis = axes.next().filter(|&axis| x.sizes()[axis] == size);
        let unfit = || Error::Invalid(format!("{target} does not fit the input {x}."));
        sizes[axis.ok_or_else(unfit)?] = size;
    }
    Ok(sizes)
}

/// Refuses complex `weights`.
pub fn require_real_weights(weights: &[Option<&Meta>]) -> Result<()> {
    for weight in weights.iter().flatten() {
        ensure!(!weight.dtype().is_complex(), "A weight must be real, but is {weight}.");
    }
    Ok(())
}

/// `losses`, times `weight` if there is one.
pub fn weighted_by(losses: Value, weight: Option<Value>) -> Value {
    weight.map_or(losses, |weight| losses * cast(weight, losses.dtype()))
}

/// `losses`, reduced as ATen's number `reduction` says.
pub fn reduced_losses<'a>(
    ops: &'a Decomposing,
    losses: &'a Tensor,
    reduction: i64,
) -> Result<&'a Tensor> {
    match LossReduction::new(reduction)? {
        LossReduction::None => Ok(losses),
        LossReduction::Mean => ops.tensor("aten::mean", [losses.into()]),
        LossReduction::Sum => ops.tensor("aten::sum", [losses.into()]),
    }
}

//! How losses are reduced, and those that compare an input with a target element by element.

use crate::prelude::{common_dtype, like, pointwise, require_broadcast_to};
use crate::reduction::mean_over;
use opwright_ir::{
    DType, Decomposing, Error, Meta, Result, Tensor, Value, broadcast_sizes, cast, ensure,
    other_axes, sum_over,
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

    /// The output, given that of the losses before they are reduced.
    pub fn output(self, losses: Meta) -> Meta {
        if self == Self::None { losses } else { Meta::scalar(losses.dtype()) }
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

/// The losses of `x` against `target`, element by element.
pub fn elementwise_losses(x: &Meta, target: &Meta) -> Result<Meta> {
    pointwise(common_dtype(&[&x, &target])?, &[&x, &target])
}

/// The losses of `huber_loss`, which lie like `x` unless `target` makes them larger.
pub fn losses_like(x: &Meta, target: &Meta) -> Result<Meta> {
    let broadcast = pointwise(x.dtype(), &[&x, &target])?;
    if broadcast.sizes() == x.sizes() { like(x, None, None) } else { Ok(broadcast) }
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

/// Refuses a target that is no float, and weights that do not broadcast to the `losses`.
pub fn require_target(losses: &Meta, target: &Meta, weights: &[Option<&Meta>]) -> Result<()> {
    ensure!(target.dtype().is_float(), "The target must be a float, but is {target}.");
    weights.iter().flatten().try_for_each(|weight| {
        ensure!(!weight.dtype().is_complex(), "A weight must be real, but is {weight}.");
        require_broadcast_to("weight", weight, losses.sizes())
    })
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

/// The gradient of a loss of `x` against `target`, element by element.
pub fn paired_gradient(grad: &Meta, x: &Meta, target: &Meta, dtype: DType) -> Result<Meta> {
    require_broadcast_to("grad_output", grad, &broadcast_sizes(x.sizes(), target.sizes())?)?;
    Meta::contiguous(dtype, &broadcast_sizes(x.sizes(), target.sizes())?)
}

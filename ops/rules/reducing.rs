//! The end of a loss that is decomposed into other ops.

use super::LossReduction;
use opwright_ir::{Decomposing, Result, Tensor};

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

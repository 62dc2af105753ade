//! The strides of new tensors.

use crate::prelude::distinct_axes;
use opwright_ir::{DType, Meta, Result, dense_strides, ensure};

/// The strides of a dense tensor whose dimensions lie in memory in `order`, outermost first.
pub fn strides_in_order(sizes: &[i64], order: &[i64]) -> Result<Vec<i64>> {
    let is_complete = order.len() == sizes.len() && order.iter().all(|&dim| dim >= 0);
    ensure!(is_complete, "{order:?} is no order of {} dimensions.", sizes.len());
    Ok(dense_strides(sizes, &distinct_axes(&Meta::contiguous(DType::Bool, sizes)?, order)?))
}

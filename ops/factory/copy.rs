//! When PyTorch copies a tensor, and with which strides.

use crate::prelude::suggested_format;
use opwright_ir::{DType, MemoryFormat, Meta, contiguous_strides};

/// Whether `x.to(dtype, memory_format=format)` must copy.
pub fn needs_conversion(x: &Meta, dtype: Option<DType>, format: Option<MemoryFormat>) -> bool {
    let is_kept = |format| format == MemoryFormat::Preserve || format == suggested_format(x);
    !(dtype.is_none_or(|dtype| dtype == x.dtype()) && format.is_none_or(is_kept))
}

/// The strides of `x`, gaps included, unless it is expanded.
pub fn strides_for_copy(x: &Meta) -> Vec<i64> {
    let is_expanded = x.sizes().iter().zip(x.strides()).any(|(&size, &step)| size > 1 && step == 0);
    if is_expanded { contiguous_strides(x.sizes()) } else { x.strides().to_vec() }
}

//! The parts of comparisons and choices that are too long for a formula.

use opwright_ir::{DType, Meta};

/// Whether `where` takes `x` as its condition. It still takes bytes, which older masks are.
pub fn is_condition(x: &Meta) -> bool {
    matches!(x.dtype(), DType::Bool | DType::U8)
}

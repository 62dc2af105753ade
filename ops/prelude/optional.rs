//! Outputs that are computed only if they are asked for.

use opwright_ir::{Meta, Value, zeros};

/// `x`, unless `out` is the empty vector of a result that is not wanted.
pub fn or_empty(x: Value, out: &Meta) -> Value {
    if out.numel() == 0 { zeros(out) } else { x }
}

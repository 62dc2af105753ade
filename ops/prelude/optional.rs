//! Outputs that are computed only if they are asked for.

use opwright_ir::{Meta, Result, Value, zeros};

/// `output` if it is wanted, and else the empty vector that PyTorch gives in its place.
pub fn if_wanted(is_wanted: bool, output: Meta) -> Result<Meta> {
    if is_wanted { Ok(output) } else { Meta::contiguous(output.dtype(), &[0]) }
}

/// `x`, unless `out` is the empty vector of a result that is not wanted.
pub fn or_empty(x: Value, out: &Meta) -> Value {
    if out.numel() == 0 { zeros(out) } else { x }
}

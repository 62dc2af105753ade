//! Matrix products. `f16` and `bf16` accumulate in `f32`, and precision is full.

use super::state::or_poison;
use super::{Value, cast, emit, splat, verify, widen};
use crate::program::Op;
use crate::{Error, Result};

pub(super) fn verify_factors(a: Value, b: Value) -> Result<()> {
    let fits = a.dtype() == b.dtype() && !a.dtype().is_bool();
    verify!(fits, "{} cannot be multiplied with {}", a.dtype(), b.dtype());
    Ok(())
}

/// `[.., m, k]` times `[.., k, n]`. The leading axes are the same, or `b` is one matrix.
#[doc(alias = "matmul", alias = "mm", alias = "bmm")]
pub fn dot(a: Value, b: Value) -> Value {
    or_poison(a, || {
        verify_factors(a, b)?;
        let (left, right) = (a.ty().sizes, b.ty().sizes);
        let ([rows @ .., k], [batch @ .., other_k, n]) = (&left[..], &right[..]) else {
            return Err(Error::FaultyEntry("`dot` needs matrices".into()));
        };
        let fits = k == other_k
            && (batch.is_empty() || rows.split_last().is_some_and(|(_, own)| own == batch));
        verify!(fits, "the sizes {left:?} and {right:?} have no matrix product");
        let sizes = [rows, &[*n]].concat();
        if *k == 0 {
            return splat(0.into(), a.dtype(), &sizes);
        }
        Ok(cast(emit(Op::Dot, &[widen(a), widen(b)], a.dtype().widened(), &sizes)?, a.dtype()))
    })
}

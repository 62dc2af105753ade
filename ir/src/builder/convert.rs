//! Changes of dtype.

use super::state::or_poison;
use super::{Value, complex, emit, lt, ne, real, select, splat, verify};
use crate::program::Op;
use crate::{DType, Error};

/// `x` as `dtype`, converted as PyTorch does it. The result is never weak.
#[doc(alias = "to")]
pub fn cast(x: impl Into<Value>, dtype: DType) -> Value {
    let x = x.into().with_weakness(false);
    let from = x.dtype();
    if from == dtype {
        return x;
    }
    let converted = || or_poison(x, || emit(Op::Convert, &[x], dtype, &x.ty().sizes));
    match x.as_constant() {
        Some(number) if from != DType::U64 => or_poison(x, || splat(number, dtype, &x.ty().sizes)),
        _ if dtype.is_bool() => ne(x, 0),
        _ if from.is_complex() && !dtype.is_complex() => cast(real(x), dtype),
        _ if dtype.is_complex() && !from.is_complex() => complex(cast(x, dtype.real()), 0),
        // PyTorch rounds twice.
        _ if dtype.widened() != dtype && from != DType::F32 => cast(cast(x, DType::F32), dtype),
        // XLA saturates, where PyTorch goes through a wide integer and wraps.
        _ if from.is_float() && dtype.is_int() && dtype.bytes() < 8 && dtype != DType::I32 => {
            cast(cast(x, DType::I64), dtype)
        }
        _ if from.is_float() && dtype == DType::U64 => {
            select(lt(x, 0), cast(cast(x, DType::I64), dtype), converted())
        }
        _ => converted(),
    }
}

/// `x` as `f32` if it is `f16` or `bf16`, else unchanged.
pub fn widen(x: Value) -> Value {
    cast(x, x.dtype().widened())
}

/// The bits of `x` as `dtype`. A narrower dtype adds a last axis, and a wider one takes it away.
pub fn bitcast(x: Value, dtype: DType) -> Value {
    or_poison(x, || {
        let (from, mut sizes) = (x.dtype(), x.sizes());
        // XLA's compiler crashes on a bitcast from `i1`.
        if [from, dtype].iter().any(|dtype| dtype.is_bool() || dtype.is_complex()) {
            let message = format!("XLA cannot read the bits of {from} as {dtype}.");
            return Err(Error::Unsupported(message));
        }
        if from.bytes() > dtype.bytes() {
            sizes.push((from.bytes() / dtype.bytes()) as i64);
        } else if from.bytes() < dtype.bytes() {
            let parts = (dtype.bytes() / from.bytes()) as i64;
            verify!(sizes.pop() == Some(parts), "one {dtype} needs a last axis of {parts} {from}");
        }
        emit(Op::BitcastConvert, &[x], dtype, &sizes)
    })
}

//! Changes of dtype.

use super::state::{Instruction, or_keep_error};
use super::{Source, Symbol, Value, complex, elementwise, is_weight, ne, real, verify};
use crate::{DType, Error};

/// `x` as `dtype`, converted as PyTorch does it. The result is never weak.
pub fn cast(x: impl Into<Value>, dtype: DType) -> Value {
    let x = x.into();
    let symbol = Symbol { weak: false, ..x.symbol() };
    let from = symbol.dtype;
    match symbol.source {
        _ if from == dtype => symbol.register(),
        Source::Constant(scalar) if from != DType::U64 => {
            Symbol { sizes: symbol.sizes, ..Symbol::constant(scalar, dtype) }.register()
        }
        Source::Computed(source) if from.widened() == dtype && is_weight(source) => {
            Symbol { dtype, ..symbol }.register()
        }
        _ if dtype.is_bool() => ne(symbol.register(), 0),
        _ if from.is_complex() && !dtype.is_complex() => cast(real(x), dtype),
        _ if dtype.is_complex() && !from.is_complex() => complex(cast(x, dtype.real()), 0),
        // PyTorch rounds twice.
        _ if dtype.widened() != dtype && from != DType::F32 => cast(cast(x, DType::F32), dtype),
        // XLA saturates, where PyTorch goes through a wide integer and wraps.
        _ if from.is_float() && dtype.is_int() && dtype.bytes() < 8 && dtype != DType::I32 => {
            cast(cast(x, DType::I64), dtype)
        }
        _ => or_keep_error(x, || {
            elementwise(&[symbol.register()], dtype, |ssa| {
                Instruction::new("stablehlo.convert", ssa)
            })
        }),
    }
}

/// `x` as `f32` if it is `f16` or `bf16`, else unchanged.
pub fn widen(x: Value) -> Value {
    cast(x, x.dtype().widened())
}

/// The bits of `x` as `dtype`. A narrower dtype adds a last axis, and a wider one takes it away.
pub fn bitcast(x: Value, dtype: DType) -> Value {
    or_keep_error(x, || {
        let from = x.dtype();
        // XLA's compiler crashes on a bitcast from `i1`.
        if [from, dtype].iter().any(|dtype| dtype.is_bool() || dtype.is_complex()) {
            return Err(Error::Unsupported(format!(
                "XLA cannot read the bits of {from} as {dtype}."
            )));
        }
        let instruction = |ssa| Instruction::new("stablehlo.bitcast_convert", ssa);
        if from.bytes() == dtype.bytes() {
            return elementwise(&[x], dtype, instruction);
        }
        let mut sizes = x.sizes();
        if from.bytes() > dtype.bytes() {
            sizes.push((from.bytes() / dtype.bytes()) as i64);
        } else {
            let parts = (dtype.bytes() / from.bytes()) as i64;
            verify!(sizes.pop() == Some(parts), "one {dtype} needs a last axis of {parts} {from}");
        }
        instruction(vec![x.symbol().in_logical_order()?]).emit(dtype, sizes).map(Value::of)
    })
}

//! Changes of dtype. A float saturates into an integer, and NaN becomes 0, as in XLA. The builder
//! writes the other conversions with these.

use super::LaneFunction;
use super::complex::converted;
use super::lanes::{Element, Lanes, unary, unary_call};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use num_traits::AsPrimitive;
use opwright_ir::DType;

/// Evaluates `$body` with `$T` as the type of a real dtype of single precision or more.
macro_rules! with_real {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_real!($dtype, $T => $body; U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64)
    };
    ($dtype:expr, $T:ident => $body:expr; $($variant:ident $element:ty),*) => {
        match $dtype {
            $(DType::$variant => { type $T = $element; $body })*
            _ => return None,
        }
    };
}

pub(super) fn function(from: DType, to: DType) -> Option<LaneFunction> {
    Some(match (from, to) {
        (DType::Bool, _) => return function(DType::U8, to),
        (DType::BF16, DType::F32) => unary(|x: bf16| f32::from_bits(u32::from(x.to_bits()) << 16)),
        (DType::F32, DType::BF16) => unary(to_bfloat),
        (DType::F16, DType::F32) => {
            // SAFETY: see `LaneFunction`.
            |lanes: Lanes| unsafe { lanes.operand::<f16>(0).convert_to_f32_slice(lanes.out()) }
        }
        (DType::F32, DType::F16) => {
            // SAFETY: see `LaneFunction`.
            |lanes: Lanes| unsafe { lanes.out::<f16>().convert_from_f32_slice(lanes.operand(0)) }
        }
        (DType::C64, DType::C128) => unary_call(converted::<f32, f64>),
        (DType::C128, DType::C64) => unary_call(converted::<f64, f32>),
        _ => with_real!(from, From => with_real!(to, To => cast::<From, To>())),
    })
}

fn cast<From: Element + AsPrimitive<To>, To: Element>() -> LaneFunction {
    unary(|x: From| x.as_())
}

/// Rounds to the nearest, and a half to the even one. `bf16::from_f32` branches, and is not vectorised.
#[inline(always)]
fn to_bfloat(x: f32) -> bf16 {
    let bits = x.to_bits();
    let rounded = if x.is_nan() { bits | 0x40_0000 } else { bits + 0x7FFF + ((bits >> 16) & 1) };
    bf16::from_bits((rounded >> 16) as u16)
}

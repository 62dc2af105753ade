//! Real floats. The common functions of an `f32` are vector code, and the others are computed in `f64`.

use super::lanes::{Element, Lanes, binary, binary_call, map, unary, unary_call, vectorized};
use super::{LaneFunction, compare, maximum, minimum, special, vector_math};
use num_complex::Complex;
use num_traits::{AsPrimitive, Float};
use opwright_ir::program::{Binary, Op, Unary};

pub(super) fn single(op: &Op) -> Option<LaneFunction> {
    macro_rules! vector {
        ($name:ident) => {
            unary(
                #[inline(always)]
                |x: f32| vector_math::$name(x),
            )
        };
    }
    Some(match op {
        Op::Unary(Unary::Exp) => vector!(exp),
        Op::Unary(Unary::Expm1) => vector!(expm1),
        Op::Unary(Unary::Log) => vector!(log),
        Op::Unary(Unary::Log1p) => vector!(log1p),
        Op::Unary(Unary::Logistic) => vector!(logistic),
        Op::Unary(Unary::Tanh) => vector!(tanh),
        Op::Unary(Unary::Erf) => vector!(erf),
        Op::Unary(Unary::ErfInv) => vector!(erf_inv),
        Op::Unary(Unary::Sin) => sine::<0>(),
        Op::Unary(Unary::Cos) => sine::<1>(),
        Op::Unary(Unary::RoundToEven) => unary(f32::round_ties_even),
        _ => return any_float::<f32>(op),
    })
}

pub(super) fn double(op: &Op) -> Option<LaneFunction> {
    match op {
        Op::Unary(Unary::RoundToEven) => Some(unary(f64::round_ties_even)),
        _ => any_float::<f64>(op),
    }
}

/// The sine of an angle plus this many quarter turns.
fn sine<const QUARTERS: u32>() -> LaneFunction {
    vectorized(
        #[inline(always)]
        |lanes: Lanes| {
            // SAFETY: see `LaneFunction`.
            let (out, x) = unsafe { (lanes.out::<f32>(), lanes.operand::<f32>(0)) };
            map(
                out,
                x,
                x,
                x,
                #[inline(always)]
                |x, _, _| vector_math::sine(x, QUARTERS),
            );
            let is_far = |x: f32| x.abs() > vector_math::LARGEST_ANGLE;
            if x.iter().fold(false, |any, &x| any | is_far(x)) {
                for (out, &x) in out.iter_mut().zip(x).filter(|(_, x)| is_far(**x)) {
                    *out = if QUARTERS == 0 { x.sin() } else { x.cos() };
                }
            }
        },
    )
}

fn any_float<T>(op: &Op) -> Option<LaneFunction>
where
    T: Element + Float + AsPrimitive<f64>,
    f64: AsPrimitive<T>,
{
    Some(match op {
        Op::Compare(comparison) => compare::<T>(*comparison),
        Op::Binary(Binary::Add) => binary(|a: T, b| a + b),
        Op::Binary(Binary::Subtract) => binary(|a: T, b| a - b),
        Op::Binary(Binary::Multiply) => binary(|a: T, b| a * b),
        Op::Binary(Binary::Divide) => binary(|a: T, b| a / b),
        Op::Binary(Binary::Maximum) => binary(maximum::<T>),
        Op::Binary(Binary::Minimum) => binary(minimum::<T>),
        Op::Binary(Binary::Remainder) => binary_call(|a: T, b| a % b),
        Op::Binary(Binary::Power) => binary_call(T::powf),
        Op::Binary(Binary::Atan2) => binary_call(T::atan2),
        Op::Binary(Binary::Complex) => binary_call(Complex::<T>::new),
        Op::Unary(Unary::Negate) => unary(|x: T| -x),
        Op::Unary(Unary::Abs) => unary(T::abs),
        Op::Unary(Unary::Sign) => {
            unary(|x: T| if x.abs() > T::zero() { T::one().copysign(x) } else { x })
        }
        Op::Unary(Unary::Floor) => unary(T::floor),
        Op::Unary(Unary::Ceil) => unary(T::ceil),
        Op::Unary(Unary::IsFinite) => unary(|x: T| u8::from(x.is_finite())),
        Op::Unary(Unary::Real | Unary::Conj) => unary_call(|x: T| x),
        Op::Unary(Unary::Imag) => unary_call(|_: T| T::zero()),
        Op::Unary(Unary::Square) => unary(|x: T| x * x),
        Op::Unary(Unary::Sqrt) => unary(T::sqrt),
        Op::Unary(Unary::Rsqrt) => unary(|x: T| x.sqrt().recip()),
        Op::Unary(function) => return in_double::<T>(*function),
        _ => return None,
    })
}

fn in_double<T: AsPrimitive<f64>>(function: Unary) -> Option<LaneFunction>
where
    f64: AsPrimitive<T>,
{
    macro_rules! table {
        ($($variant:ident => $function:expr,)*) => {
            match function {
                $(Unary::$variant => Some(unary_call(|x: T| -> T { $function(x.as_()).as_() })),)*
                _ => None,
            }
        };
    }
    table! {
        RoundAwayFromZero => f64::round,
        Cbrt => f64::cbrt,
        Exp => f64::exp,
        Expm1 => f64::exp_m1,
        Log => f64::ln,
        Log1p => f64::ln_1p,
        Logistic => special::logistic,
        Sin => f64::sin,
        Cos => f64::cos,
        Tan => f64::tan,
        Asin => f64::asin,
        Acos => f64::acos,
        Atan => f64::atan,
        Sinh => f64::sinh,
        Cosh => f64::cosh,
        Tanh => f64::tanh,
        Asinh => special::asinh,
        Acosh => special::acosh,
        Atanh => special::atanh,
        Erf => special::erf,
        Erfc => special::erfc,
        ErfInv => special::erf_inv,
        Lgamma => special::lgamma,
        Digamma => special::digamma,
        BesselI1e => special::bessel_i1e,
    }
}

//! Complex numbers. Their functions are the C library's, as PyTorch's are, in double precision.

use super::LaneFunction;
use super::lanes::{binary_call, unary_call};
use num_complex::{Complex, Complex64};
use num_traits::{AsPrimitive, Float};
use opwright_ir::program::{Binary, Comparison, Op, Unary};

// On x86-64 and AArch64, C passes a complex number as it does a struct of its two parts.
unsafe extern "C" {
    safe fn csqrt(z: Complex64) -> Complex64;
    safe fn cexp(z: Complex64) -> Complex64;
    safe fn clog(z: Complex64) -> Complex64;
    safe fn cpow(z: Complex64, exponent: Complex64) -> Complex64;
    safe fn csin(z: Complex64) -> Complex64;
    safe fn ccos(z: Complex64) -> Complex64;
    safe fn ctan(z: Complex64) -> Complex64;
    safe fn casin(z: Complex64) -> Complex64;
    safe fn cacos(z: Complex64) -> Complex64;
    safe fn catan(z: Complex64) -> Complex64;
    safe fn csinh(z: Complex64) -> Complex64;
    safe fn ccosh(z: Complex64) -> Complex64;
    safe fn ctanh(z: Complex64) -> Complex64;
    safe fn casinh(z: Complex64) -> Complex64;
    safe fn cacosh(z: Complex64) -> Complex64;
    safe fn catanh(z: Complex64) -> Complex64;
}

pub(super) fn converted<From: AsPrimitive<To>, To: Copy + 'static>(
    z: Complex<From>,
) -> Complex<To> {
    Complex::new(z.re.as_(), z.im.as_())
}

pub(super) fn function<T: Float + AsPrimitive<f64>>(op: &Op) -> Option<LaneFunction>
where
    f64: AsPrimitive<T>,
{
    Some(match op {
        Op::Compare(Comparison::Eq) => binary_call(|a: Complex<T>, b| u8::from(a == b)),
        Op::Compare(Comparison::Ne) => binary_call(|a: Complex<T>, b| u8::from(a != b)),
        Op::Binary(Binary::Add) => binary_call(|a: Complex<T>, b| a + b),
        Op::Binary(Binary::Subtract) => binary_call(|a: Complex<T>, b| a - b),
        Op::Binary(Binary::Multiply) => binary_call(|a: Complex<T>, b| a * b),
        Op::Binary(Binary::Divide) => binary_call(divide::<T>),
        Op::Binary(Binary::Power) => binary_call(|a: Complex<T>, b| -> Complex<T> {
            converted(power(converted(a), converted(b)))
        }),
        Op::Unary(Unary::Negate) => unary_call(|z: Complex<T>| -z),
        Op::Unary(Unary::Abs) => unary_call(|z: Complex<T>| z.norm()),
        Op::Unary(Unary::Real) => unary_call(|z: Complex<T>| z.re),
        Op::Unary(Unary::Imag) => unary_call(|z: Complex<T>| z.im),
        Op::Unary(Unary::Conj) => unary_call(|z: Complex<T>| z.conj()),
        Op::Unary(Unary::Square) => unary_call(|z: Complex<T>| z * z),
        Op::Unary(function) => return in_double::<T>(*function),
        _ => return None,
    })
}

fn in_double<T: AsPrimitive<f64>>(function: Unary) -> Option<LaneFunction>
where
    f64: AsPrimitive<T>,
{
    macro_rules! table {
        ($($variant:ident => $function:ident,)*) => {
            match function {
                $(Unary::$variant => Some(unary_call(|z: Complex<T>| -> Complex<T> { converted($function(converted(z))) })),)*
                _ => None,
            }
        };
    }
    table! {
        Sign => sign,
        Sqrt => csqrt,
        Rsqrt => rsqrt,
        Exp => cexp,
        Expm1 => expm1,
        Log => clog,
        Log1p => log1p,
        Logistic => logistic,
        Sin => csin,
        Cos => ccos,
        Tan => ctan,
        Asin => casin,
        Acos => cacos,
        Atan => catan,
        Sinh => csinh,
        Cosh => ccosh,
        Tanh => ctanh,
        Asinh => casinh,
        Acosh => cacosh,
        Atanh => catanh,
    }
}

/// Smith's algorithm, which squares no part, and so does not overflow before its result does.
fn divide<T: Float>(
    Complex { re: a, im: b }: Complex<T>,
    Complex { re: c, im: d }: Complex<T>,
) -> Complex<T> {
    if c.is_zero() && d.is_zero() {
        Complex::new(a / c.abs(), b / d.abs())
    } else if c.abs() >= d.abs() {
        let ratio = d / c;
        Complex::new(a + b * ratio, b - a * ratio).unscale(c + d * ratio)
    } else {
        let ratio = c / d;
        Complex::new(a * ratio + b, b * ratio - a).unscale(c * ratio + d)
    }
}

fn power(z: Complex64, exponent: Complex64) -> Complex64 {
    if exponent == Complex64::ZERO { Complex64::ONE } else { cpow(z, exponent) }
}

fn sign(z: Complex64) -> Complex64 {
    if z == Complex64::ZERO { Complex64::ZERO } else { z.unscale(z.norm()) }
}

fn rsqrt(z: Complex64) -> Complex64 {
    divide(Complex64::ONE, csqrt(z))
}

fn logistic(z: Complex64) -> Complex64 {
    divide(Complex64::ONE, cexp(-z) + 1.0)
}

fn expm1(Complex { re, im }: Complex64) -> Complex64 {
    Complex::new(re.exp_m1() * im.cos() - 2.0 * (im / 2.0).sin().powi(2), re.exp() * im.sin())
}

fn log1p(z: Complex64) -> Complex64 {
    if z.norm() < 0.5 {
        return Complex::new(
            (z.re * (2.0 + z.re) + z.im * z.im).ln_1p() / 2.0,
            z.im.atan2(1.0 + z.re),
        );
    }
    clog(z + 1.0)
}

//! Ops on each element. Operands broadcast, and must have one dtype unless they are weak.

use super::state::or_poison;
use super::{Value, broadcast_to, cast, emit, verify, zeros};
use crate::program::{Binary, Comparison, Domain, Op, Sizes, Unary};
use crate::{Category, DType, Error, Result};

/// The sizes to which all of `values` broadcast.
pub(crate) fn common_sizes(values: &[Value]) -> Result<Sizes> {
    let mut common = values.first().map(|first| first.ty().sizes).unwrap_or_default();
    for value in values {
        if value.rank() == 0 || value.has_sizes(&common) {
            continue;
        }
        let mut own = value.ty().sizes;
        if own.len() > common.len() {
            std::mem::swap(&mut own, &mut common);
        }
        let pairs = || common.iter().rev().zip(own.iter().rev());
        let fits = pairs().all(|(&a, &b)| a == b || a == 1 || b == 1);
        verify!(fits, "The sizes {common:?} and {own:?} do not broadcast.");
        let ones = common.iter_mut().rev().zip(own.iter().rev()).filter(|(size, _)| **size == 1);
        ones.for_each(|(size, other)| *size = *other);
    }
    Ok(common)
}

/// Appends one instruction over `operands`, once they are broadcast together.
pub(crate) fn elementwise<const N: usize>(
    op: Op,
    operands: [Value; N],
    dtype: DType,
) -> Result<Value> {
    let sizes = common_sizes(&operands)?;
    emit(op, &operands.map(|operand| broadcast_to(operand, &sizes)), dtype, &sizes)
}

/// `a` and `b` in one dtype.
pub(super) fn unify(a: Value, b: Value) -> Result<[Value; 2]> {
    let strength = |x: Value| (!x.is_weak(), x.dtype().category());
    let dtype = if strength(a) >= strength(b) { a.dtype() } else { b.dtype() };
    Ok([a.adapted_to(dtype)?, b.adapted_to(dtype)?])
}

fn verify_domain(name: &str, domain: Domain, dtype: DType) -> Result<()> {
    if domain.contains(&dtype.category()) {
        return Ok(());
    }
    Err(Error::Unsupported(format!("XLA's `{name}` does not take {dtype}.")))
}

pub(crate) fn unary(function: Unary, x: Value) -> Value {
    or_poison(x, || {
        verify_domain(function.name(), function.domain(), x.dtype())?;
        let dtype = match function {
            Unary::Abs | Unary::Real | Unary::Imag => x.dtype().real(),
            Unary::IsFinite => DType::Bool,
            _ => x.dtype(),
        };
        Ok(emit(Op::Unary(function), &[x], dtype, &x.ty().sizes)?.with_weakness(x.is_weak()))
    })
}

/// The function that computes `function` for this dtype. XLA has no arithmetic on `bool`.
pub(super) fn for_dtype(function: Binary, dtype: DType) -> Result<Binary> {
    match function {
        Binary::Add | Binary::Maximum if dtype.is_bool() => Ok(Binary::Or),
        Binary::Multiply | Binary::Minimum if dtype.is_bool() => Ok(Binary::And),
        _ => verify_domain(function.name(), function.domain(), dtype).map(|()| function),
    }
}

pub(super) fn binary(function: Binary, a: Value, b: Value) -> Value {
    or_poison(a, || {
        let operands = unify(a, b)?;
        let dtype = operands[0].dtype();
        let result = elementwise(Op::Binary(for_dtype(function, dtype)?), operands, dtype)?;
        Ok(result.with_weakness(a.is_weak() && b.is_weak()))
    })
}

fn compare(comparison: Comparison, a: Value, b: Value) -> Value {
    or_poison(a, || {
        let operands = unify(a, b)?;
        verify_domain("stablehlo.compare", comparison.domain(), operands[0].dtype())?;
        elementwise(Op::Compare(comparison), operands, DType::Bool)
    })
}

/// Declares functions that are one instruction each. The generator reads the `pub fn`s in here.
macro_rules! instructions {
    ($($(#[$doc:meta])* pub fn $name:ident($($operand:ident),+) = $emit:ident($function:expr);)*) => {$(
        $(#[$doc])*
        pub fn $name($($operand: impl Into<Value>),+) -> Value {
            $emit($function, $($operand.into()),+)
        }
    )*};
}

instructions! {
    /// `a == b`.
    pub fn eq(a, b) = compare(Comparison::Eq);
    /// `a != b`.
    pub fn ne(a, b) = compare(Comparison::Ne);
    /// `a < b`.
    pub fn lt(a, b) = compare(Comparison::Lt);
    /// `a <= b`.
    pub fn le(a, b) = compare(Comparison::Le);
    /// `a > b`.
    pub fn gt(a, b) = compare(Comparison::Gt);
    /// `a >= b`.
    pub fn ge(a, b) = compare(Comparison::Ge);
    /// The larger of the two, or NaN if either is.
    pub fn maximum(a, b) = binary(Binary::Maximum);
    /// The smaller of the two, or NaN if either is.
    pub fn minimum(a, b) = binary(Binary::Minimum);
    /// `a` to the power `b`. Integers are refused, since XLA reads only the low bits of their exponent.
    pub fn pow(a, b) = binary(Binary::Power);
    /// The angle of the point (`x`, `y`).
    pub fn atan2(y, x) = binary(Binary::Atan2);
    /// The bits of `a`, moved up by `b`. A `b` that is negative or too large moves them all out.
    pub fn shift_left(a, b) = binary(Binary::ShiftLeft);
    /// The bits of `a`, moved down by `b` and filled with the top bit.
    pub fn shift_right_arithmetic(a, b) = binary(Binary::ShiftRightArithmetic);
    /// The bits of `a`, moved down by `b` and filled with zeros.
    pub fn shift_right_logical(a, b) = binary(Binary::ShiftRightLogical);
    /// Rounds down.
    pub fn floor(x) = unary(Unary::Floor);
    /// Rounds up.
    pub fn ceil(x) = unary(Unary::Ceil);
    /// Rounds to the nearest integer, and a half to the even one.
    pub fn round(x) = unary(Unary::RoundToEven);
    /// The square root.
    pub fn sqrt(x) = unary(Unary::Sqrt);
    /// `1 / sqrt(x)`.
    pub fn rsqrt(x) = unary(Unary::Rsqrt);
    /// `e` to the power `x`.
    pub fn exp(x) = unary(Unary::Exp);
    /// `exp(x) - 1`, accurate near zero.
    pub fn expm1(x) = unary(Unary::Expm1);
    /// The natural logarithm.
    pub fn log(x) = unary(Unary::Log);
    /// `log(1 + x)`, accurate near zero.
    pub fn log1p(x) = unary(Unary::Log1p);
    /// `1 / (1 + exp(-x))`.
    #[doc(alias = "sigmoid")]
    pub fn logistic(x) = unary(Unary::Logistic);
    /// The sine.
    pub fn sin(x) = unary(Unary::Sin);
    /// The cosine.
    pub fn cos(x) = unary(Unary::Cos);
    /// The tangent.
    pub fn tan(x) = unary(Unary::Tan);
    /// The hyperbolic tangent.
    pub fn tanh(x) = unary(Unary::Tanh);
    /// The error function.
    pub fn erf(x) = unary(Unary::Erf);
}

/// Any other function of one float or complex number that StableHLO or CHLO has, such as `chlo.lgamma`.
pub fn float_function(instruction: &'static str, x: impl Into<Value>) -> Value {
    let x = x.into();
    or_poison(x, || {
        // Both have a tangent.
        let name = if instruction == "chlo.tan" { Unary::Tan.name() } else { instruction };
        let function = Unary::ALL.iter().find(|function| function.name() == name);
        let unknown = || Error::FaultyEntry(format!("`{name}` is no function of one number"));
        Ok(unary(*function.ok_or_else(unknown)?, x))
    })
}

/// `a` where `condition` holds, and `b` elsewhere.
#[doc(alias = "where")]
pub fn select(condition: Value, a: impl Into<Value>, b: impl Into<Value>) -> Value {
    let (a, b) = (a.into(), b.into());
    let is_weak = a.is_weak() && b.is_weak();
    or_poison(a, || {
        let [a, b] = unify(a, b)?;
        let operands = [condition.adapted_to(DType::Bool)?, a, b];
        Ok(elementwise(Op::Select, operands, a.dtype())?.with_weakness(is_weak))
    })
}

/// The magnitude, which is real for a complex number.
pub fn abs(x: impl Into<Value>) -> Value {
    let x = x.into();
    if x.dtype().is_bool() || x.dtype().is_unsigned() { x } else { unary(Unary::Abs, x) }
}

/// −1, 0 or 1, and NaN for NaN. For a complex number, `x / abs(x)`.
pub fn sign(x: impl Into<Value>) -> Value {
    let x = x.into();
    match x.dtype() {
        dtype if dtype.is_bool() || dtype.is_unsigned() => cast(cast(x, DType::Bool), dtype),
        _ => unary(Unary::Sign, x),
    }
}

/// Whether each element is neither infinite nor NaN.
#[doc(alias = "isfinite")]
pub fn is_finite(x: Value) -> Value {
    match x.dtype().category() {
        Category::Bool | Category::Int => broadcast_to(cast(true, DType::Bool), &x.sizes()),
        Category::Float => unary(Unary::IsFinite, x),
        Category::Complex => is_finite(real(x)) & is_finite(imag(x)),
    }
}

/// Whether each element is NaN.
#[doc(alias = "isnan")]
pub fn is_nan(x: Value) -> Value {
    ne(x, x)
}

/// The real part.
pub fn real(x: Value) -> Value {
    if x.dtype().is_complex() { unary(Unary::Real, x) } else { x }
}

/// The imaginary part.
pub fn imag(x: Value) -> Value {
    if x.dtype().is_complex() { unary(Unary::Imag, x) } else { zeros(x) }
}

/// The complex number with these parts.
pub fn complex(real: Value, imaginary: impl Into<Value>) -> Value {
    let imaginary = imaginary.into();
    or_poison(real, || {
        let parts = unify(real, imaginary)?;
        let part = parts[0].dtype();
        verify!(part.complex().real() == part, "no complex dtype has parts of {part}");
        elementwise(Op::Binary(Binary::Complex), parts, part.complex())
    })
}

/// The complex conjugate.
pub fn conj(x: Value) -> Value {
    if x.dtype().is_complex() { complex(real(x), -imag(x)) } else { x }
}

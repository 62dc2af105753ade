//! Ops on each element. Operands broadcast, and must have one dtype unless they are weak.

use super::state::{Instruction, Ssa, or_keep_error};
use super::{Symbol, Value, broadcast_to, cast, check, leader, verify, zeros};
use crate::{Category, DType, Error, Result, Scalar, broadcast_sizes};
use itertools::Itertools;
use std::ops::RangeInclusive;

type Domain = RangeInclusive<Category>;
const ANY: Domain = Category::Bool..=Category::Complex;
pub(super) const BITS: Domain = Category::Bool..=Category::Int;
pub(super) const NUMBERS: Domain = Category::Int..=Category::Complex;
const ORDERED: Domain = Category::Bool..=Category::Float;
const INTS: Domain = Category::Int..=Category::Int;
pub(super) const REALS: Domain = Category::Int..=Category::Float;
const FLOATS: Domain = Category::Float..=Category::Float;
pub(super) const FIELDS: Domain = Category::Float..=Category::Complex;

/// Emits one instruction over `operands`, in their own order and only along the axes that vary.
pub(super) fn elementwise(
    operands: &[Value],
    dtype: DType,
    instruction: impl FnOnce(Vec<Ssa>) -> Instruction,
) -> Result<Value> {
    let sizes =
        operands.iter().try_fold(Vec::new(), |sizes, x| broadcast_sizes(&sizes, &x.sizes()));
    let sizes = sizes.map_err(|error| Error::FaultyEntry(error.to_string()))?;
    let symbols = operands.iter().map(|&x| broadcast_to(x, &sizes).symbol()).collect_vec();
    verify!(symbols.iter().all(|symbol| symbol.sizes == sizes), "the operands do not broadcast");
    let varies = |axis: &usize| symbols.iter().any(|symbol| symbol.axes.contains(axis));
    let leader = leader(&symbols);
    let mut order = leader.map(Symbol::cheapest_order).unwrap_or_default();
    order.retain(|axis| varies(axis) || sizes[*axis] == 1);
    // XLA updates a donated input in place only if no reshape stands between it and the output.
    if !leader.is_some_and(|leader| leader.lies_in(&order)) {
        order.retain(varies);
    }
    let placed = symbols.iter().map(|symbol| symbol.in_order(&order)).try_collect()?;
    let ssa =
        instruction(placed).emit(dtype, order.iter().map(|&axis| sizes[axis]).collect_vec())?;
    Ok(Value::laid_out(ssa, &sizes, order))
}

/// `a` and `b` in one dtype, and whether both are weak.
fn unify(a: Value, b: Value) -> Result<([Value; 2], bool)> {
    let (left, right) = (a.symbol(), b.symbol());
    let strength = |symbol: &Symbol| (!symbol.weak, symbol.dtype.category());
    let dtype = if strength(&left) >= strength(&right) { left.dtype } else { right.dtype };
    Ok(([a.adapted_to(dtype)?, b.adapted_to(dtype)?], left.weak && right.weak))
}

pub(super) fn with_weakness(x: Value, weak: bool) -> Value {
    if weak { Symbol { weak, ..x.symbol() }.register() } else { x }
}

fn verify_domain(name: &str, domain: Domain, dtype: DType) -> Result<()> {
    if domain.contains(&dtype.category()) {
        return Ok(());
    }
    Err(Error::Unsupported(format!("XLA's `{name}` does not take {dtype}.")))
}

pub(super) fn unary(name: &'static str, domain: Domain, x: Value) -> Value {
    unary_to(name, domain, x, x.dtype())
}

fn unary_to(name: &'static str, domain: Domain, x: Value, dtype: DType) -> Value {
    or_keep_error(x, || {
        verify_domain(name, domain, x.dtype())?;
        let result = elementwise(&[x], dtype, |ssa| Instruction::new(name, ssa))?;
        Ok(with_weakness(result, x.symbol().weak))
    })
}

pub(super) fn binary(name: &'static str, domain: Domain, a: Value, b: Value) -> Value {
    or_keep_error(a, || {
        let (operands, weak) = unify(a, b)?;
        let dtype = operands[0].dtype();
        let name = match name {
            "stablehlo.multiply" if dtype.is_complex() => {
                return Ok(with_weakness(complex_product(operands), weak));
            }
            "stablehlo.add" | "stablehlo.maximum" if dtype.is_bool() => "stablehlo.or",
            "stablehlo.multiply" | "stablehlo.minimum" if dtype.is_bool() => "stablehlo.and",
            name => verify_domain(name, domain, dtype).map(|()| name)?,
        };
        Ok(with_weakness(elementwise(&operands, dtype, |ssa| Instruction::new(name, ssa))?, weak))
    })
}

/// Written out, so that each real product is rounded, and `z * conj(z)` is real.
fn complex_product(factors: [Value; 2]) -> Value {
    let [[a, b], [c, d]] = factors.map(|z| [real(z), imag(z)]);
    complex(a * c - b * d, a * d + b * c)
}

fn compare(direction: &str, domain: Domain, a: Value, b: Value) -> Value {
    or_keep_error(a, || {
        let (operands, _) = unify(a, b)?;
        verify_domain("stablehlo.compare", domain, operands[0].dtype())?;
        let direction = format!("#stablehlo<comparison_direction {direction}>");
        // It is optional, but without it XLA folds a comparison of constant integers as unsigned.
        let kind = match operands[0].dtype() {
            dtype if dtype.is_bool() || dtype.is_unsigned() => "UNSIGNED",
            dtype if dtype.is_int() => "SIGNED",
            _ => "FLOAT",
        };
        elementwise(&operands, DType::Bool, |ssa| {
            Instruction::new("stablehlo.compare", ssa)
                .attribute("comparison_direction", direction)
                .attribute("compare_type", format!("#stablehlo<comparison_type {kind}>"))
        })
    })
}

/// Declares functions that are one instruction each. The generator reads the `pub fn`s in here.
macro_rules! instructions {
    ($($(#[$doc:meta])* pub fn $name:ident($($operand:ident),+) = $emit:ident($($how:expr),+);)*) => {$(
        $(#[$doc])*
        pub fn $name($($operand: impl Into<Value>),+) -> Value {
            $emit($($how),+, $($operand.into()),+)
        }
    )*};
}

instructions! {
    /// `a == b`.
    pub fn eq(a, b) = compare("EQ", ANY);
    /// `a != b`.
    pub fn ne(a, b) = compare("NE", ANY);
    /// `a < b`.
    pub fn lt(a, b) = compare("LT", ORDERED);
    /// `a <= b`.
    pub fn le(a, b) = compare("LE", ORDERED);
    /// `a > b`.
    pub fn gt(a, b) = compare("GT", ORDERED);
    /// `a >= b`.
    pub fn ge(a, b) = compare("GE", ORDERED);
    /// The larger of the two, or NaN if either is.
    pub fn maximum(a, b) = binary("stablehlo.maximum", ORDERED);
    /// The smaller of the two, or NaN if either is.
    pub fn minimum(a, b) = binary("stablehlo.minimum", ORDERED);
    /// `a` to the power `b`. Integers are refused, since XLA reads only the low bits of their exponent.
    pub fn pow(a, b) = binary("stablehlo.power", FIELDS);
    /// The angle of the point (`x`, `y`).
    pub fn atan2(y, x) = binary("stablehlo.atan2", FLOATS);
    /// The bits of `a`, moved up by `b`. A `b` that is negative or too large moves them all out.
    pub fn shift_left(a, b) = binary("stablehlo.shift_left", INTS);
    /// The bits of `a`, moved down by `b` and filled with the top bit.
    pub fn shift_right_arithmetic(a, b) = binary("stablehlo.shift_right_arithmetic", INTS);
    /// The bits of `a`, moved down by `b` and filled with zeros.
    pub fn shift_right_logical(a, b) = binary("stablehlo.shift_right_logical", INTS);
    /// Rounds down.
    pub fn floor(x) = unary("stablehlo.floor", FLOATS);
    /// Rounds up.
    pub fn ceil(x) = unary("stablehlo.ceil", FLOATS);
    /// Rounds to the nearest integer, and a half to the even one.
    pub fn round(x) = unary("stablehlo.round_nearest_even", FLOATS);
    /// The square root.
    pub fn sqrt(x) = unary("stablehlo.sqrt", FIELDS);
    /// `exp(x) - 1`, accurate near zero.
    pub fn expm1(x) = unary("stablehlo.exponential_minus_one", FIELDS);
    /// `log(1 + x)`, accurate near zero.
    pub fn log1p(x) = unary("stablehlo.log_plus_one", FIELDS);
    /// `1 / (1 + exp(-x))`.
    pub fn logistic(x) = unary("stablehlo.logistic", FIELDS);
    /// The sine.
    pub fn sin(x) = unary("stablehlo.sine", FIELDS);
    /// The cosine.
    pub fn cos(x) = unary("stablehlo.cosine", FIELDS);
    /// The tangent.
    pub fn tan(x) = unary("stablehlo.tan", FIELDS);
    /// The hyperbolic tangent.
    pub fn tanh(x) = unary("stablehlo.tanh", FIELDS);
}

/// The error function.
pub fn erf(x: impl Into<Value>) -> Value {
    let x = x.into();
    let estimate = unary("chlo.erf", FLOATS, x);
    if x.dtype() == DType::F64 {
        return estimate;
    }
    // XLA's levels off just short of ±1, so that `x * (1 + erf(x))` would grow without bound.
    select(gt(abs(x), 3.9), sign(x), estimate)
}

/// Any other function of one float or complex number that StableHLO or CHLO has, such as `chlo.lgamma`.
pub fn float_function(instruction: &'static str, x: impl Into<Value>) -> Value {
    unary(instruction, FIELDS, x.into())
}

/// `a` where `condition` holds, and `b` elsewhere.
pub fn select(condition: Value, a: impl Into<Value>, b: impl Into<Value>) -> Value {
    let (a, b) = (a.into(), b.into());
    or_keep_error(a, || {
        let ([a, b], weak) = unify(a, b)?;
        let operands = [condition.adapted_to(DType::Bool)?, a, b];
        let result =
            elementwise(&operands, a.dtype(), |ssa| Instruction::new("stablehlo.select", ssa))?;
        Ok(with_weakness(result, weak))
    })
}

/// The magnitude, which is real for a complex number.
pub fn abs(x: impl Into<Value>) -> Value {
    let x = x.into();
    match x.dtype() {
        dtype if dtype.is_bool() || dtype.is_unsigned() => x,
        dtype => unary_to("stablehlo.abs", NUMBERS, x, dtype.real()),
    }
}

/// −1, 0 or 1, and NaN for NaN. For a complex number, `x / abs(x)`.
pub fn sign(x: impl Into<Value>) -> Value {
    let x = x.into();
    match x.dtype() {
        dtype if dtype.is_bool() || dtype.is_unsigned() => cast(cast(x, DType::Bool), dtype),
        _ => unary("stablehlo.sign", NUMBERS, x),
    }
}

/// Whether each element is neither infinite nor NaN.
pub fn is_finite(x: Value) -> Value {
    match x.dtype().category() {
        Category::Bool | Category::Int => broadcast_to(cast(true, DType::Bool), &x.sizes()),
        Category::Float => unary_to("stablehlo.is_finite", FLOATS, x, DType::Bool),
        Category::Complex => is_finite(real(x)) & is_finite(imag(x)),
    }
}

/// Whether each element is NaN.
pub fn is_nan(x: Value) -> Value {
    ne(x, x)
}

/// The real part.
pub fn real(x: Value) -> Value {
    if x.dtype().is_complex() { unary_to("stablehlo.real", FIELDS, x, x.dtype().real()) } else { x }
}

/// The imaginary part.
pub fn imag(x: Value) -> Value {
    if x.dtype().is_complex() {
        unary_to("stablehlo.imag", FIELDS, x, x.dtype().real())
    } else {
        zeros(x)
    }
}

/// The complex number with these parts.
pub fn complex(real: Value, imaginary: impl Into<Value>) -> Value {
    let imaginary = imaginary.into();
    or_keep_error(real, || {
        let (parts, _) = unify(real, imaginary)?;
        let dtype = parts[0].dtype().complex();
        verify!(
            dtype.real() == parts[0].dtype(),
            "no complex dtype has parts of {}",
            parts[0].dtype()
        );
        elementwise(&parts, dtype, |ssa| Instruction::new("stablehlo.complex", ssa))
    })
}

/// The complex conjugate.
pub fn conj(x: Value) -> Value {
    if x.dtype().is_complex() { complex(real(x), -imag(x)) } else { x }
}

/// `a / b`. Integers round towards zero, and a zero among their divisors is an error.
pub fn checked_div(a: impl Into<Value>, b: impl Into<Value>) -> Value {
    let (a, b) = (a.into(), b.into());
    binary("stablehlo.divide", NUMBERS, a, nonzero_divisor(a, b))
}

/// `a % b`, with the sign of `a`. A zero among integer divisors is an error.
pub fn checked_rem(a: impl Into<Value>, b: impl Into<Value>) -> Value {
    let (a, b) = (a.into(), b.into());
    binary("stablehlo.remainder", REALS, a, nonzero_divisor(a, b))
}

/// XLA's compiler dies on an integer constant divided by zero, and its code gives −1.
fn nonzero_divisor(dividend: Value, divisor: Value) -> Value {
    let divisor = match unify(dividend, divisor) {
        Ok(([_, divisor], _)) if divisor.dtype().is_int() => divisor,
        _ => return divisor,
    };
    if dividend.numel() == 0 || is_never_zero(divisor) {
        return divisor;
    }
    let is_nonzero = ne(divisor, 0);
    check(is_nonzero, "An integer was divided by zero.");
    select(is_nonzero, divisor, 1)
}

fn is_never_zero(x: Value) -> bool {
    x.numel() == 0 || x.as_constant().is_some_and(Scalar::to_bool)
}

/// `/` and `%`, which take an integer divisor only if it is a constant other than zero.
pub(super) fn unchecked_division(name: &'static str, domain: Domain, a: Value, b: Value) -> Value {
    or_keep_error(a, || {
        let ([_, divisor], _) = unify(a, b)?;
        let is_safe = !divisor.dtype().is_int() || a.numel() == 0 || is_never_zero(divisor);
        verify!(is_safe, "an integer divisor may be zero: use `checked_div` or `checked_rem`");
        Ok(binary(name, domain, a, b))
    })
}

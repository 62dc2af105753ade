//! Python's arithmetic on sizes and other numbers. Integers are checked, where Python's grow.

use opwright_ir::Scalar::{self, Bool, Float, Int};
use std::cmp::Ordering;

pub(crate) type NumberResult = Result<Scalar, &'static str>;

const OVERFLOW: &str = "the result does not fit in 64 bits";
const BY_ZERO: &str = "division by zero";
const OPERANDS: &str = "the operands are of the wrong kind or number";

/// A Python function of numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum NumberFunction {
    Unary(fn(Scalar) -> NumberResult),
    /// Folded from the left over any number of operands, as sympy's `Add` and `Max` are.
    Binary(fn(Scalar, Scalar) -> NumberResult),
    Real(fn(f64) -> f64),
    Comparison(fn(Option<Ordering>) -> bool),
    /// The condition, then the two values.
    Choice,
}

impl NumberFunction {
    /// The function that a graph, a guard or sympy calls by this name.
    pub fn named(name: &str) -> Option<Self> {
        use {NumberFunction::*, Ordering::*};
        let modules = ["_operator.", "math.", "torch.sym_", "torch._sym_", "builtins."];
        let bare = modules.iter().find_map(|module| name.strip_prefix(module)).unwrap_or(name);
        Some(match bare {
            "add" | "Add" => Binary(|a, b| mixed(a, b, i64::checked_add, |a, b| a + b)),
            "sub" => Binary(|a, b| mixed(a, b, i64::checked_sub, |a, b| a - b)),
            "mul" | "Mul" => Binary(|a, b| mixed(a, b, i64::checked_mul, |a, b| a * b)),
            "truediv" | "IntTrueDiv" => Binary(|a, b| Ok(Float(a.to_f64() / divisor(b)?))),
            "floordiv" | "FloorDiv" | "CleanDiv" => Binary(|a, b| Ok(divmod(a, b)?.0)),
            "mod" | "Mod" | "PythonMod" => Binary(|a, b| Ok(divmod(a, b)?.1)),
            "pow" | "Pow" | "PowByNatural" if name != "math.pow" => Binary(power),
            "pow" => Binary(|a, b| power(Float(a.to_f64()), b)),
            "max" | "Max" => Binary(|a, b| extreme(a, b, Greater)),
            "min" | "Min" => Binary(|a, b| extreme(a, b, Less)),
            "and_" => Binary(|a, b| bitwise(a, b, |a, b| a & b)),
            "or_" => Binary(|a, b| bitwise(a, b, |a, b| a | b)),
            "xor" => Binary(|a, b| bitwise(a, b, |a, b| a ^ b)),
            "lshift" => Binary(|a, b| fitted(i128::from(integer(a)?) << shift(b)?)),
            "rshift" => Binary(|a, b| fitted(i128::from(integer(a)?) >> shift(b)?)),
            "and" => Binary(|a, b| Ok(if a.to_bool() { b } else { a })),
            "or" => Binary(|a, b| Ok(if a.to_bool() { a } else { b })),
            "not" | "not_" => Unary(|a| Ok(Bool(!a.to_bool()))),
            "neg" => Unary(|a| mixed(a, Int(-1), i64::checked_mul, |a, b| a * b)),
            "pos" | "Integer" => Unary(|a| mixed(a, a, |a, _| Some(a), |a, _| a)),
            "abs" => Unary(|a| mixed(a, a, |a, _| a.checked_abs(), |a, _| a.abs())),
            "int" | "trunc" | "TruncToInt" => Unary(|a| rounded(a, f64::trunc)),
            "floor" | "FloorToInt" => Unary(|a| rounded(a, f64::floor)),
            "ceil" | "CeilToInt" => Unary(|a| rounded(a, f64::ceil)),
            "round" => Unary(|a| rounded(a, f64::round_ties_even)),
            "float" | "ToFloat" => Real(|a| a),
            "sqrt" => Real(f64::sqrt),
            "log2" => Real(f64::log2),
            "eq" => Comparison(|order| order == Some(Equal)),
            "ne" => Comparison(|order| order != Some(Equal)),
            "lt" => Comparison(|order| order == Some(Less)),
            "le" => Comparison(|order| matches!(order, Some(Less | Equal))),
            "gt" => Comparison(|order| order == Some(Greater)),
            "ge" => Comparison(|order| matches!(order, Some(Greater | Equal))),
            "ite" => Choice,
            _ => return None,
        })
    }

    pub fn apply(self, operands: &[Scalar]) -> NumberResult {
        if operands.iter().any(|operand| matches!(operand, Scalar::Complex(..))) {
            return Err(OPERANDS);
        }
        match (self, operands) {
            (Self::Unary(function), &[a]) => function(a),
            (Self::Binary(function), [first, rest @ ..]) if !rest.is_empty() => {
                rest.iter().copied().try_fold(*first, function)
            }
            (Self::Real(function), &[a]) => real(function(a.to_f64()), &[a]),
            (Self::Comparison(holds), &[a, b]) => Ok(Bool(holds(compare(a, b)))),
            (Self::Choice, &[condition, a, b]) => Ok(if condition.to_bool() { a } else { b }),
            _ => Err(OPERANDS),
        }
    }
}

fn integer(number: Scalar) -> Result<i64, &'static str> {
    if matches!(number, Int(_) | Bool(_)) { Ok(number.to_i64()) } else { Err(OPERANDS) }
}

fn integers(a: Scalar, b: Scalar) -> Option<(i64, i64)> {
    integer(a).ok().zip(integer(b).ok())
}

fn fitted(wide: i128) -> NumberResult {
    i64::try_from(wide).map(Int).map_err(|_| OVERFLOW)
}

/// Integers stay integers, and a float makes the result a float.
fn mixed(
    a: Scalar,
    b: Scalar,
    on_ints: fn(i64, i64) -> Option<i64>,
    on_floats: fn(f64, f64) -> f64,
) -> NumberResult {
    match integers(a, b) {
        Some((a, b)) => on_ints(a, b).map(Int).ok_or(OVERFLOW),
        None => Ok(Float(on_floats(a.to_f64(), b.to_f64()))),
    }
}

fn compare(a: Scalar, b: Scalar) -> Option<Ordering> {
    integers(a, b).map_or(a.to_f64().partial_cmp(&b.to_f64()), |(a, b)| Some(a.cmp(&b)))
}

/// Python keeps the first unless the second lies beyond it, so a NaN stays only if it is first.
fn extreme(a: Scalar, b: Scalar, beyond: Ordering) -> NumberResult {
    let chosen = if compare(b, a) == Some(beyond) { b } else { a };
    Ok(if integers(a, b).is_some() { Int(chosen.to_i64()) } else { Float(chosen.to_f64()) })
}

fn bitwise(a: Scalar, b: Scalar, combine: fn(i64, i64) -> i64) -> NumberResult {
    let bits = combine(integer(a)?, integer(b)?);
    Ok(if matches!((a, b), (Bool(_), Bool(_))) { Bool(bits != 0) } else { Int(bits) })
}

/// Shifting further than 64 bits changes nothing that an `i64` can hold.
fn shift(count: Scalar) -> Result<u32, &'static str> {
    u32::try_from(integer(count)?.min(64)).map_err(|_| "a negative shift count")
}

fn divisor(number: Scalar) -> Result<f64, &'static str> {
    if number.to_bool() { Ok(number.to_f64()) } else { Err(BY_ZERO) }
}

/// The quotient rounds down, so the remainder takes the divisor's sign.
fn divmod(a: Scalar, b: Scalar) -> Result<(Scalar, Scalar), &'static str> {
    let by = divisor(b)?;
    if let Some((a, b)) = integers(a, b) {
        let (a, b) = (i128::from(a), i128::from(b));
        let remainder = (a % b + b) % b;
        return Ok((fitted((a - remainder) / b)?, fitted(remainder)?));
    }
    let mut remainder = a.to_f64() % by;
    if remainder != 0.0 && (remainder < 0.0) != (by < 0.0) {
        remainder += by;
    }
    Ok((Float(((a.to_f64() - remainder) / by).round()), Float(remainder.copysign(by))))
}

fn power(base: Scalar, exponent: Scalar) -> NumberResult {
    match integers(base, exponent) {
        Some((base, exponent @ 0..)) => {
            let power = u32::try_from(exponent).ok().and_then(|times| base.checked_pow(times));
            power.map(Int).ok_or(OVERFLOW)
        }
        _ => real(base.to_f64().powf(exponent.to_f64()), &[base, exponent]),
    }
}

/// Python raises where finite operands have no finite result.
fn real(result: f64, operands: &[Scalar]) -> NumberResult {
    let defined = result.is_finite() || operands.iter().any(|a| !a.to_f64().is_finite());
    if defined { Ok(Float(result)) } else { Err("the result is not a finite real number") }
}

fn rounded(number: Scalar, round: fn(f64) -> f64) -> NumberResult {
    match number {
        Float(float) if float.is_nan() => Err("NaN is not an integer"),
        Float(float) => fitted(round(float) as i128),
        _ => integer(number).map(Int),
    }
}

//! Each pointwise function in each dtype of its domain, with the special values.

use super::case::{Case, assert_close, assert_equal, epsilon};
use opwright_ir::program::{Binary, Domain, Unary};
use opwright_ir::*;

const FLOATS: [f64; 21] = {
    const INFINITY: f64 = f64::INFINITY;
    [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        -0.5,
        2.0,
        -2.0,
        1.5,
        2.5,
        1e-3,
        -1e-3,
        0.3,
        0.9,
        -0.7,
        3.3,
        -4.6,
        9.1,
        INFINITY,
        -INFINITY,
        f64::NAN,
    ]
};
/// These lie off the branch cuts. At infinities, XLA's complex functions differ from PyTorch's.
const PARTS: [f64; 8] = [0.3, -0.3, 0.9, -1.5, 2.5, 1e-3, -0.7, 1.25];

fn numbers(dtype: DType) -> Vec<Scalar> {
    let bits = 8 * dtype.bytes() as i64;
    match dtype.category() {
        Category::Bool => vec![false.into(), true.into()],
        Category::Int => {
            let small = [0, 1, -1, 2, -7, 100, bits - 1, bits, bits + 1].map(Scalar::from);
            [&small[..], &[lowest(dtype), highest(dtype)]].concat()
        }
        Category::Float => FLOATS.map(Scalar::from).into(),
        Category::Complex => PARTS.map(Scalar::from).into(),
    }
}

/// A vector of the dtype's numbers. A complex one has each pair of parts.
fn each_number(case: &mut Case, dtype: DType) -> Value {
    let mut numbers = numbers(dtype);
    if dtype.is_complex() {
        numbers =
            PARTS.iter().flat_map(|&a| PARTS.map(|b| [a.into(), b.into()])).flatten().collect();
    }
    let (length, mut rest) = (numbers.len() * dtype.real().bytes() / dtype.bytes(), numbers.iter());
    case.drawn(dtype, &[length as i64], |_| *rest.next().unwrap())
}

/// Two vectors that have each pair of the dtype's numbers. Complex ones have random pairs of parts.
fn operands(case: &mut Case, dtype: DType) -> [Value; 2] {
    let numbers = numbers(dtype);
    let length = numbers.len();
    [1, length].map(|each| {
        let mut places = 0..;
        case.drawn(dtype, &[(length * length) as i64], |rng| match places.next() {
            Some(place) if !dtype.is_complex() => numbers[place / each % length],
            _ => numbers[rng.usize(..length)],
        })
    })
}

fn in_each_dtype<T: Copy>(functions: &[T], domain: fn(T) -> Domain) -> Vec<(T, DType)> {
    let all = functions.iter().flat_map(|&function| DType::ALL.iter().map(move |&d| (function, d)));
    all.filter(|(function, dtype)| domain(*function).contains(&dtype.category())).collect()
}

/// Both sides approximate. In half precision, both round a result of single precision.
fn allowed(dtype: DType, expected: f64) -> f64 {
    let units = if dtype.widened() == dtype { 32.0 } else { 2.0 };
    units * epsilon(dtype) * expected.abs().max(if dtype.is_complex() { 1.0 } else { 0.0 })
}

#[test]
fn functions_of_one_number() {
    let cases = in_each_dtype(Unary::ALL, Unary::domain);
    assert_close(
        cases.len(),
        |case, number| {
            let (function, dtype) = cases[number];
            let x = each_number(case, dtype);
            vec![match function {
                // The builder writes these another way for some dtypes.
                Unary::Abs => abs(x),
                Unary::Sign => sign(x),
                Unary::Conj if !dtype.is_complex() => conj(x),
                _ => float_function(function.name(), x),
            }]
        },
        |number, dtype, expected| match cases[number].0 {
            // Near their zeros, these are differences of terms of 1 or more.
            Unary::Lgamma | Unary::Digamma => allowed(dtype, expected.abs().max(1.0)),
            _ => allowed(dtype, expected),
        },
    );
}

#[test]
fn functions_of_two_numbers() {
    let mut cases = in_each_dtype(Binary::ALL, Binary::domain);
    cases.retain(|&(function, dtype)| function != Binary::Complex || dtype.widened() == dtype);
    assert_close(
        cases.len(),
        |case, number| {
            let (function, dtype) = cases[number];
            let [a, b] = operands(case, dtype);
            vec![match function {
                Binary::Add => a + b,
                Binary::Subtract => a - b,
                Binary::Multiply => a * b,
                Binary::Divide if dtype.is_int() => div_or_zero(a, b),
                Binary::Divide => a / b,
                Binary::Remainder if dtype.is_int() => rem_or_zero(a, b),
                Binary::Remainder => a % b,
                Binary::Maximum => maximum(a, b),
                Binary::Minimum => minimum(a, b),
                Binary::Power => pow(a, b),
                Binary::Atan2 => atan2(a, b),
                Binary::Complex => complex(a, b),
                Binary::And => a & b,
                Binary::Or => a | b,
                Binary::Xor => a ^ b,
                Binary::ShiftLeft => shift_left(a, b),
                Binary::ShiftRightArithmetic => shift_right_arithmetic(a, b),
                Binary::ShiftRightLogical => shift_right_logical(a, b),
            }]
        },
        |number, dtype, expected| match cases[number].0 {
            Binary::Power | Binary::Atan2 => allowed(dtype, expected),
            Binary::Multiply | Binary::Divide if dtype.is_complex() => allowed(dtype, expected),
            _ => 0.0,
        },
    );
}

#[test]
fn comparisons_and_selections() {
    assert_equal(1, |case| {
        let each = |&dtype: &DType| {
            let [a, b] = operands(case, dtype);
            let mut flags = vec![eq(a, b), ne(a, b)];
            if !dtype.is_complex() {
                flags.extend([lt(a, b), le(a, b), gt(a, b), ge(a, b)]);
            }
            // One result for all six keeps XLA's compile short.
            let bits = flags
                .iter()
                .fold(cast(0, DType::U8), |bits, &flag| bits * 2 + cast(flag, DType::U8));
            [bits, select(case.dense(DType::Bool, &a.sizes()), a, b)]
        };
        DType::ALL.iter().flat_map(each).collect()
    });
}

#[test]
fn casts_between_all_dtypes() {
    assert_equal(1, |case| {
        let sources: Vec<Value> = DType::ALL.iter().map(|&from| each_number(case, from)).collect();
        let into =
            |&to: &DType| concatenate(&sources.iter().map(|&x| cast(x, to)).collect::<Vec<_>>(), 0);
        DType::ALL.iter().map(into).collect()
    });
}

//! Matrix products.

use opwright_ir::{
    Error, Meta, Result, Scalar, Value, broadcast_sizes, broadcast_to, cast, dot, ensure,
    move_axis, reshape, zeros,
};

/// The sizes of `a @ b`. A vector is a row on the left and a column on the right, and the result
/// lacks that axis.
fn product_sizes(a: &[i64], b: &[i64]) -> Result<Vec<i64>> {
    let unfit = || Error::Invalid(format!("The sizes {a:?} and {b:?} have no matrix product."));
    let (left_batch, rows, inner) = match a {
        [] => return Err(unfit()),
        [inner] => (&[][..], None, inner),
        [batch @ .., rows, inner] => (batch, Some(rows), inner),
    };
    let (right_batch, columns) = match b {
        [length] if length == inner => (&[][..], None),
        [batch @ .., length, columns] if length == inner => (batch, Some(columns)),
        _ => return Err(unfit()),
    };
    let mut sizes = broadcast_sizes(left_batch, right_batch).map_err(|_| unfit())?;
    sizes.extend(rows.into_iter().chain(columns));
    Ok(sizes)
}

/// The output of `a @ b`.
pub fn product_output(a: &Meta, b: &Meta) -> Result<Meta> {
    ensure!(a.dtype() == b.dtype(), "The factors {a} and {b} must have one dtype.");
    ensure!(!a.dtype().is_bool(), "There is no matrix product of bools.");
    Meta::contiguous(a.dtype(), &product_sizes(a.sizes(), b.sizes())?)
}

/// `a @ b`, at any ranks that [`product_output`] accepts.
#[doc(alias = "matmul")]
pub fn matrix_product(a: Value, b: Value) -> Value {
    let without = |x: Value, from_end: usize| {
        let mut sizes = x.sizes();
        sizes.remove(sizes.len() - from_end);
        reshape(x, &sizes)
    };
    match (&a.sizes()[..], &b.sizes()[..]) {
        (_, &[length]) => without(dot(a, reshape(b, &[length, 1])), 1),
        (&[length], [_, _, _, ..]) => without(matrix_product(reshape(a, &[1, length]), b), 2),
        ([left @ .., m, k], [right @ .., _, n]) if !right.is_empty() => {
            // If they do not broadcast, the builder says so.
            let batch = broadcast_sizes(left, right).unwrap_or_default();
            let stacked = |x, matrix: [i64; 2]| broadcast_to(x, &[&batch[..], &matrix].concat());
            dot(stacked(a, [*m, *k]), stacked(b, [*k, *n]))
        }
        _ => dot(a, b),
    }
}

/// `x` with its last two axes swapped. A vector stays as it is.
pub fn matrix_transpose(x: Value) -> Value {
    if x.rank() < 2 { x } else { move_axis(x, x.rank() - 1, x.rank() - 2) }
}

/// `input @ weight.T + bias`.
pub fn apply_linear(input: Value, weight: Value, bias: Option<Value>) -> Value {
    let product = matrix_product(input, matrix_transpose(weight));
    bias.map_or(product, |bias| product + bias)
}

/// `factor * x` as BLAS has it: a factor of zero gives zero, even for NaN.
pub fn blas_term(factor: Scalar, x: Value) -> Value {
    match (factor.to_f64(), factor.imaginary()) {
        (0.0, 0.0) => zeros(x),
        (1.0, 0.0) => x,
        _ => x * cast(factor, x.dtype()),
    }
}

//! Functions of a whole matrix: inverses, roots, exponentials and products of chains.

#![cfg(feature = "linalg")]

use super::matmul::{matrix_product, matrix_transpose, product_output};
use super::matrices::{adjoint_of, identity_like, matrix_sizes};
use super::svd::{eigh_in_double, svd_in_double};
use crate::prelude::{before_axes, counter, epsilon_of, in_double};
use crate::reduction::any_element;
use opwright_ir::{
    DType, Meta, Result, Value, abs, cast, ceil, dot, ensure, exp, gt, is_finite, is_nan, log, lt,
    max_over, maximum, pow, select, sqrt, sum_over, while_loop, widen,
};

/// `left @ diag(values) @ right`.
fn recomposed(left: Value, values: Value, right: Value) -> Value {
    matrix_product(left * matrix_transpose(before_axes(cast(values, left.dtype()), 1)), right)
}

/// A matrix as `left @ diag(values) @ right`, and which of the values count as more than noise.
pub struct TruncatedSvd {
    left: Value,
    values: Value,
    right: Value,
    counts: Value,
    dtype: DType,
}

impl TruncatedSvd {
    /// The tolerances are those of `linalg.pinv`, with one for each matrix or for them all.
    pub fn new(a: Value, atol: Option<Value>, rtol: Option<Value>, is_hermitian: bool) -> Self {
        let [left, values, right] = if is_hermitian {
            let [values, vectors] = eigh_in_double(a);
            [vectors, values, adjoint_of(vectors)]
        } else {
            svd_in_double(a, false)
        };
        let (_, rows, columns) = matrix_sizes(a);
        let epsilon = epsilon_of(a.dtype());
        let atol = cast(atol.unwrap_or(0.into()), DType::F64);
        let usual = select(gt(atol, 0), 0, cast(epsilon * rows.max(columns) as f64, DType::F64));
        let largest = max_over(abs(values), &[values.rank() - 1]);
        let noise = maximum(atol, cast(rtol.unwrap_or(usual), DType::F64) * largest);
        let counts = gt(abs(values), before_axes(noise, 1));
        Self { left, values, right, counts, dtype: a.dtype() }
    }

    /// The singular values, or the eigenvalues.
    pub fn values(&self) -> Value {
        cast(self.values, self.dtype.real())
    }

    /// How many values count.
    pub fn rank(&self) -> Value {
        sum_over(cast(self.counts, DType::I64), &[self.counts.rank() - 1])
    }

    /// The Moore–Penrose inverse.
    pub fn pseudoinverse(&self) -> Value {
        let inverted = select(self.counts | is_nan(self.values), 1 / self.values, 0);
        cast(recomposed(adjoint_of(self.right), inverted, adjoint_of(self.left)), self.dtype)
    }
}

/// The root of a Hermitian matrix, from its lower triangle. Negative eigenvalues count as zero.
pub fn hermitian_root(a: Value) -> Value {
    let [values, vectors] = eigh_in_double(a);
    cast(recomposed(vectors, sqrt(maximum(values, 0)), adjoint_of(vectors)), a.dtype())
}

/// The orthonormal and the Hermitian factor of `linalg.polar`.
pub fn polar_factors(a: Value) -> (Value, Value) {
    let [u, values, vh] = svd_in_double(a, false);
    (cast(dot(u, vh), a.dtype()), cast(recomposed(adjoint_of(vh), values, vh), a.dtype()))
}

/// The exponential, by Taylor's series for a matrix that is scaled to a norm of 1, and squaring.
pub fn matrix_exponential(a: Value) -> Value {
    /// The next term is below the precision of `f64`.
    const TERMS: i64 = 18;
    if matrix_sizes(a).1 <= 1 || a.numel() == 0 {
        return exp(a);
    }
    let (x, down) = (in_double(widen(a)), a.rank() - 2);
    let norm = before_axes(max_over(sum_over(abs(x), &[down]), &[down]), 2);
    let halvings =
        select(is_finite(norm) & gt(norm, 1), ceil(log(norm) / std::f64::consts::LN_2), 0);
    let (x, one) = (x * cast(pow(0.5, halvings), x.dtype()), identity_like(x));
    let add_term = |[term, sum]: [Value; 2]| [term - 1, one + dot(x, sum) / cast(term, x.dtype())];
    let [_, series] = while_loop([counter(TERMS), one], |[term, _]| gt(term, 0), add_term);
    let is_due = |done: Value| lt(cast(done, DType::F64), halvings);
    let square = |[done, x]: [Value; 2]| [done + 1, select(is_due(done), dot(x, x), x)];
    let [_, power] =
        while_loop([counter(0), series], |[done, _]| any_element(is_due(done)), square);
    cast(power, a.dtype())
}

/// Refuses the `factors` of `linalg.multi_dot` unless each can be multiplied by the next.
pub fn require_chain(factors: &[Meta]) -> Result<()> {
    let [first, middle @ .., last] = factors else {
        return Err(opwright_ir::Error::Invalid("It takes at least 2 tensors.".into()));
    };
    ensure!(
        first.rank() <= 2 && last.rank() <= 2 && middle.iter().all(|x| x.rank() == 2),
        "The tensors must be matrices, but the first and the last can be vectors."
    );
    factors.windows(2).try_for_each(|pair| product_output(&pair[0], &pair[1]).map(drop))
}

/// The product of `factors`, in the order that takes the fewest multiplications.
pub fn chain_product(factors: &[Value]) -> Value {
    let count = factors.len();
    let side = |x: Value, axis: usize| if x.rank() == 2 { x.sizes()[axis] as f64 } else { 1.0 };
    let sides: Vec<f64> = [side(factors[0], 0)]
        .into_iter()
        .chain(factors[1..].iter().map(|x| x.sizes()[0] as f64))
        .chain([side(factors[count - 1], 1)])
        .collect();
    // For the factors from one side to a later one: the least cost, and the side to split at.
    let mut best = vec![vec![(0.0, 0); count + 1]; count + 1];
    for (start, end) in (2..=count).flat_map(|length| (0..).zip(length..=count)) {
        let cost =
            |at: usize| best[start][at].0 + best[at][end].0 + sides[start] * sides[at] * sides[end];
        let splits = (start + 1..end).map(|at| (cost(at), at));
        best[start][end] = splits.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    }
    product_between(factors, &best, 0, count)
}

fn product_between(
    factors: &[Value],
    best: &[Vec<(f64, usize)>],
    start: usize,
    end: usize,
) -> Value {
    if end == start + 1 {
        return factors[start];
    }
    let at = best[start][end].1;
    matrix_product(
        product_between(factors, best, start, at),
        product_between(factors, best, at, end),
    )
}

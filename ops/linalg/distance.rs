//! The distances between all pairs of rows, and their gradients.

use super::matmul::{matrix_product, matrix_transpose};
use super::norm::norm_over;
use crate::prelude::{Block, before_axes, filled, map_blocks, trailing};
use opwright_ir::{
    DType, Meta, Result, Value, abs, cast, ceil, concatenate, ensure, eq, full, gather, iota,
    is_nan, maximum, minimum, pow, reshape, select, sign, sqrt, stored, sum_over, widen, zeros,
};

/// Whether `torch.cdist` takes the faster and less exact way of [`distances_by_product`].
pub fn takes_product(a: &Meta, b: &Meta, order: f64, mode: Option<i64>) -> Result<bool> {
    let mode = mode.unwrap_or(0);
    ensure!((0..=2).contains(&mode), "The compute mode must be 0, 1 or 2, not {mode}.");
    let is_large = trailing(a, 2)?[0] > 25 || trailing(b, 2)?[0] > 25;
    Ok(order == 2.0 && (mode == 1 || (mode == 0 && is_large)))
}

/// `x` with an axis of size 1 before its last `count`.
fn with_axis_before(x: Value, count: usize) -> Value {
    let mut sizes = x.sizes();
    sizes.insert(sizes.len() - count, 1);
    reshape(x, &sizes)
}

/// Each row of `a` less each row of `b`.
fn differences(a: Value, b: Value) -> Value {
    with_axis_before(a, 1) - with_axis_before(b, 2)
}

/// Euclidean distances, as the root of `a² − 2ab + b²` in one matrix product.
pub fn distances_by_product(a: Value, b: Value) -> Value {
    let squares = |x: Value| with_axis_before(sum_over(x * x, &[x.rank() - 1]), 0);
    let (left, right) = (squares(a), squares(b));
    let a = concatenate(&[-2.0 * a, left, full(left, 1)], a.rank() - 1);
    let b = concatenate(&[b, full(right, 1), right], b.rank() - 1);
    let squared = matrix_product(a, matrix_transpose(b));
    cast(sqrt(maximum(widen(squared), 0)), squared.dtype())
}

fn lengths(gaps: Value, order: f64) -> Value {
    let last = [gaps.rank() - 1];
    match order {
        _ if gaps.numel() == 0 => sum_over(gaps, &last),
        0.0 => sum_over(minimum(ceil(abs(gaps)), 1), &last),
        _ => norm_over(gaps, order, &last),
    }
}

/// A tensor like `out`, of which `part` gives some rows from those of `a`. The differences of all
/// the rows would be as many times larger than the distances as a row is long.
fn by_rows(a: Value, b: Value, out: &Meta, part: impl Fn(Block, Value) -> Value) -> Value {
    let batch: i64 = out.sizes()[..out.rank() - 2].iter().product();
    let width = b.sizes()[b.rank() - 2..].iter().fold(batch, |all, &size| all.saturating_mul(size));
    map_blocks(zeros(out), out.rank() - 2, width, |block| part(block, block.of(a, a.rank() - 2)))
}

/// The distance from each row of `a` to each row of `b`. PyTorch's largest gap passes over a NaN.
pub fn distances(a: Value, b: Value, order: f64, out: &Meta) -> Value {
    by_rows(a, b, out, |_, rows| {
        let gaps = differences(rows, b);
        lengths(if order == f64::INFINITY { select(is_nan(gaps), 0, gaps) } else { gaps }, order)
    })
}

/// The gradient of [`distances`] for `a`, with the batch axes of both.
pub fn distances_gradient([grad, a, b, distances]: [Value; 4], order: f64, out: &Meta) -> Value {
    by_rows(a, b, out, |block, rows| {
        let [grad, distances] = [grad, distances].map(|x| block.of(x, x.rank() - 2));
        gradient_of_rows(grad, rows, b, order, distances)
    })
}

fn gradient_of_rows(grad: Value, a: Value, b: Value, order: f64, distances: Value) -> Value {
    let (gaps, distances) = (differences(a, b), with_axis_before(distances, 0));
    let signs = select(is_nan(gaps), 0, sign(gaps));
    let grad = with_axis_before(grad, 0);
    let terms = match order {
        0.0 => zeros(gaps),
        1.0 => grad * signs,
        2.0 => select(eq(distances, 0), 0, grad * gaps / distances),
        f64::INFINITY => grad * signs * (1.0 - minimum(ceil(abs(abs(gaps) - distances)), 1)),
        _ => {
            let slopes = signs * pow(abs(gaps), order - 1.0) * grad / pow(distances, order - 1.0);
            let is_flat = eq(distances, 0);
            select(if order < 1.0 { is_flat | eq(gaps, 0) } else { is_flat }, 0, slopes)
        }
    };
    sum_over(terms, &[terms.rank() - 2])
}

/// How many pairs `count` rows make.
pub fn pair_count(count: i64) -> i64 {
    count.saturating_mul(count - 1) / 2
}

/// Where the pair of the rows `first < second` stands among all pairs of `count` rows.
fn pair_place(first: Value, second: Value, count: i64) -> Value {
    count * first - first * (first + 1) / 2 + second - first - 1
}

/// `torch.pdist`: the distances above the diagonal, row by row.
pub fn distances_within(x: Value, order: f64) -> Value {
    let (count, width) = (x.sizes()[0], x.sizes()[1]);
    let (blank, middle) = (filled(x.dtype(), &[pair_count(count)], 0), count as f64 - 0.5);
    map_blocks(blank, 0, width.max(4), |block| {
        let places = block.indices();
        let root = sqrt((middle * middle - 1.0) - 2.0 * cast(places, DType::F64));
        let first = cast(middle - root, DType::I64);
        let second = places - pair_place(first, zeros(first), count);
        let [a, b] = [first, second].map(|rows| gather(x, &[0], &[stored(rows)]));
        lengths(a - b, order)
    })
}

/// The gradient of [`distances_within`].
pub fn distances_within_gradient(
    [grad, x, distances]: [Value; 3],
    order: f64,
    out: &Meta,
) -> Value {
    let count = x.sizes()[0];
    by_rows(x, x, out, |block, rows| {
        let (row, column) = (before_axes(block.indices(), 1), iota(&[count], 0));
        let places = pair_place(minimum(row, column), maximum(row, column), count);
        let square = |pairs| select(eq(row, column), 0, gather(pairs, &[0], &[places]));
        gradient_of_rows(square(grad), rows, x, order, square(distances))
    })
}

//! `torch.tensordot` as one matrix product, and the product of three tensors.

use crate::prelude::{count_along, existing_axis};
use opwright_ir::{Meta, Result, Value, dot, ensure, other_axes, reshape, sum_over, transpose};

/// A product of three tensors is not cut into pieces whose temporaries are smaller than this.
const SMALLEST_PIECE: i64 = 1 << 20;

/// Refuses the axes that `tensordot` sums along unless they come in pairs of one size, or with a 1.
pub fn require_paired_axes(a: &Meta, of_a: &[usize], b: &Meta, of_b: &[usize]) -> Result<()> {
    let mut pairs = of_a.iter().zip(of_b).map(|(&i, &j)| (a.sizes()[i], b.sizes()[j]));
    ensure!(
        of_a.len() == of_b.len() && pairs.all(|(m, n)| m == n || m == 1 || n == 1),
        "The dimensions must come in pairs of equal size."
    );
    Ok(())
}

/// `torch.tensordot`, as a matrix from the other axes of `a` to those of `b`.
pub fn tensor_dot(a: Value, of_a: &[usize], b: Value, of_b: &[usize]) -> Value {
    dot(as_rows(a, of_a, b, of_b), transpose(as_rows(b, of_b, a, of_a), &[1, 0]))
}

/// `x` as a matrix with `summed` along its rows. An axis whose partner has size 1 is summed first.
fn as_rows(x: Value, summed: &[usize], partner: Value, partner_axes: &[usize]) -> Value {
    let pairs = summed.iter().zip(partner_axes);
    let alone: Vec<usize> =
        pairs.filter(|(_, other)| partner.sizes()[**other] == 1).map(|(&own, _)| own).collect();
    let mut sizes = x.sizes();
    alone.iter().for_each(|&axis| sizes[axis] = 1);
    let (x, kept) = (reshape(sum_over(x, &alone), &sizes), other_axes(x.rank(), summed));
    let matrix = [count_along(x, &kept), count_along(x, summed)];
    reshape(transpose(x, &[&kept, summed].concat()), &matrix)
}

/// The `einsum` that multiplies three aligned tensors of this rank, and sums along `summed`.
pub fn triple_product_equation(rank: usize, summed: &[i64]) -> String {
    let labels = || (0..).zip('a'..='z').take(rank);
    let all: String = labels().map(|(_, label)| label).collect();
    let kept: String =
        labels().filter(|(dim, _)| !summed.contains(dim)).map(|(_, label)| label).collect();
    format!("{all},{all},{all}->{kept}")
}

/// The start and the length of each piece of the axis `unrolled`, so that the product of the first
/// two factors is no larger for one piece than the largest factor is. An axis that is summed stays whole.
pub fn triple_product_pieces(
    factors: [&Meta; 3],
    summed: &[i64],
    unrolled: i64,
) -> Result<Vec<(i64, i64)>> {
    let [a, b, c] = factors.map(Meta::sizes);
    ensure!(a.len() == b.len() && a.len() == c.len(), "The factors must have one rank.");
    let axis = existing_axis(factors[0], unrolled)?;
    let is_kept = |at: &usize| c[*at] != 1 || !summed.contains(&(*at as i64));
    let pair =
        (0..a.len()).filter(is_kept).fold(1, |all: i64, at| all.saturating_mul(a[at].max(b[at])));
    let room = factors.iter().map(|x| x.numel()).fold(SMALLEST_PIECE, i64::max);
    let length = a[axis].max(b[axis]);
    if pair <= room || length <= 1 || unrolled < 0 || summed.contains(&unrolled) {
        return Ok(vec![(0, length.max(c[axis]))]);
    }
    let each = (room / (pair / length)).max(1);
    Ok((0..length).step_by(each as usize).map(|start| (start, each.min(length - start))).collect())
}

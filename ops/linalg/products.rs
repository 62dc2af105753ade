//! `torch.tensordot`, as one matrix product.

use crate::prelude::count_along;
use opwright_ir::{Meta, Result, Value, dot, ensure, other_axes, reshape, sum_over, transpose};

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

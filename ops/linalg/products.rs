//! `torch.tensordot`, as one matrix product.

use crate::prelude::{count_along, distinct_axes};
use opwright_ir::{Meta, Result, Value, dot, ensure, other_axes, reshape, sum_over, transpose};

/// The axes along which two tensors are multiplied and summed.
pub struct TensorDot {
    summed: [Vec<usize>; 2],
    sizes: Vec<i64>,
}

impl TensorDot {
    /// Refuses axes whose sizes differ, unless one is 1.
    pub fn new(a: &Meta, b: &Meta, dims_a: &[i64], dims_b: &[i64]) -> Result<Self> {
        let summed = [distinct_axes(a, dims_a)?, distinct_axes(b, dims_b)?];
        ensure!(a.dtype() == b.dtype(), "Both tensors must have one dtype.");
        let mut pairs =
            summed[0].iter().zip(&summed[1]).map(|(&i, &j)| (a.sizes()[i], b.sizes()[j]));
        ensure!(
            summed[0].len() == summed[1].len() && pairs.all(|(m, n)| m == n || m == 1 || n == 1),
            "The dimensions must come in pairs of equal size."
        );
        let kept = |x: &Meta, summed| -> Vec<i64> {
            other_axes(x.rank(), summed).into_iter().map(|axis| x.sizes()[axis]).collect()
        };
        Ok(Self { sizes: [kept(a, &summed[0]), kept(b, &summed[1])].concat(), summed })
    }

    /// The sizes of the result.
    pub fn sizes(&self) -> &[i64] {
        &self.sizes
    }

    /// The sum of the products of `a` and `b`.
    pub fn of(&self, a: Value, b: Value) -> Value {
        let [of_a, of_b] = &self.summed;
        let (left, right) = (as_rows(a, of_a, b, of_b), as_rows(b, of_b, a, of_a));
        reshape(dot(left, transpose(right, &[1, 0])), &self.sizes)
    }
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

//! A matrix product, as a contraction of its factors as they lie.

use super::{Strided, Walk, call, steps};
use crate::Result;
use crate::builder::{Symbol, Value};

/// `[.., m, k]` times `[.., k, n]`, with these `sizes`. `right` has all the leading axes or none.
pub fn dot(left: &Symbol, right: &Symbol, sizes: &[i64]) -> Result<Value> {
    let (a, b) = (Strided::of(left)?, Strided::of(right)?);
    let (last, batch) = (sizes.len() - 1, right.sizes.len() - 2);
    // The rows stay in the order that they have, which is the one that the model left them in.
    let mut order = left.cheapest_order();
    order.retain(|&axis| axis != last);
    if batch > 0 && left.axes.last() == Some(&(last - 1)) {
        order.sort();
    }
    order.push(last);
    let out = steps(sizes, &order);
    let in_b = |axis: usize| if axis < batch { b.steps[axis] } else { 0 };
    let mut loops: Vec<_> =
        (0..last).map(|axis| (sizes[axis], [a.steps[axis], in_b(axis), out[axis]])).collect();
    loops.push((sizes[last], [0, b.steps[batch + 1], 1]));
    loops.push((left.sizes[last], [a.steps[last], b.steps[batch], 0]));
    let plan = Walk { starts: [0; 3], loops }.plan();
    let physical = order.iter().map(|&axis| sizes[axis]).collect();
    Ok(Value::laid_out(call("contract", &[a.buffer, b.buffer], &plan, physical)?, sizes, order))
}

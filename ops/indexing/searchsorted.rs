//! Searches for values among others.

use crate::prelude::{filled, raveled};
use opwright_ir::{
    DType, Meta, Result, Value, cast, check, ensure, eq, full, gather, ge, gt, iota, lt, max_over,
    reshape, select, while_loop,
};

/// Whether `searchsorted` looks for the place after equal elements. It refuses what does not fit.
pub fn searches_right(
    sorted: &Meta,
    values: &Meta,
    right: bool,
    side: Option<&str>,
    sorter: Option<&Meta>,
) -> Result<bool> {
    let batch = |x: &Meta| x.sizes().split_last().map(|(_, batch)| batch.to_vec());
    ensure!(
        sorted.rank() == 1 || (sorted.rank() > 1 && batch(sorted) == batch(values)),
        "The sorted sequence must be a vector, or have the values' sizes but for the last."
    );
    ensure!(
        sorter
            .is_none_or(|sorter| sorter.sizes() == sorted.sizes() && sorter.dtype() == DType::I64),
        "The sorter must be i64, with the sizes of the sorted sequence."
    );
    ensure!(
        matches!((side, right), (None | Some("right"), _) | (Some("left"), false)),
        "`side` must be 'left' or 'right', and agree with `right`."
    );
    Ok(right || side == Some("right"))
}

/// `torch.searchsorted`, by PyTorch's bisection, so that NaN and unsorted rows give the same.
pub fn sorted_places(sorted: Value, values: Value, is_right: bool, sorter: Option<Value>) -> Value {
    let (sizes, length) = (values.sizes(), sorted.sizes()[sorted.rank() - 1]);
    let none = filled(DType::I64, &sizes, 0);
    if sorted.numel() == 0 || values.numel() == 0 {
        return none;
    }
    let (axes, rows): (Vec<_>, Vec<_>) =
        (0..sorted.rank()).map(|axis| (axis, iota_or_zero(&sizes, axis))).unzip();
    let at = |x, places| gather(x, &axes, &[&rows[..axes.len() - 1], &[places]].concat());
    sorter.inspect(|&order| check(ge(order, 0) & lt(order, length), "The sorter is out of range."));
    let halvings = i64::from(length.ilog2()) + 1;
    let start = [cast(0, DType::I64), none, full(none, length)];
    let halve = |[step, low, high]: [Value; 3]| {
        let middle = (low + high) / 2;
        let found = at(sorted, sorter.map_or(middle, |order| at(order, middle)));
        let is_left = if is_right { gt(found, values) } else { ge(found, values) };
        let is_left = is_left | eq(low, high);
        [step + 1, select(is_left, low, middle + 1), select(is_left, middle, high)]
    };
    while_loop(start, |[step, ..]| lt(step, halvings), halve)[1]
}

fn iota_or_zero(sizes: &[i64], axis: usize) -> Value {
    if axis < sizes.len() { iota(sizes, axis) } else { 0.into() }
}

/// Whether each element of `x` is among `candidates`.
pub fn is_among(x: Value, candidates: Value) -> Value {
    let column = reshape(x, &[&x.sizes()[..], &[1]].concat());
    max_over(eq(column, raveled(candidates)), &[x.rank()])
}

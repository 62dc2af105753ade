//! Searches and counts whose result has sizes that are known beforehand.

use super::factory::filled;
use super::{raveled, true_rows};
use opwright_ir::{
    DType, Error, Meta, Result, Value, broadcast_along, broadcast_sizes, broadcast_to, cast, check,
    ensure, eq, full, gather, ge, gt, iota, is_finite, le, lt, max_over, min_over, minimum, ne,
    reshape, scatter, select, while_loop, zeros,
};

/// The name that `scatter_reduce` has for the `reduce` of `scatter`.
pub fn legacy_reduction(name: &str) -> Result<&'static str> {
    match name {
        "add" => Ok("sum"),
        "multiply" => Ok("prod"),
        _ => Err(Error::Invalid("The reduction must be 'add' or 'multiply'.".into())),
    }
}

/// For each element of `x`, whether `index` names its slice along `axis`.
pub fn named_slices(x: Value, axis: usize, index: Value) -> Value {
    let length = x.sizes().get(axis).copied().unwrap_or(1);
    let none = filled(DType::Bool, &[length], false);
    let named = scatter(none, &[0], &[raveled(index)], true.into(), |_, new| new);
    if x.rank() == 0 { reshape(named, &[]) } else { broadcast_along(named, &x.sizes(), &[axis]) }
}

/// The elements of `x` where `mask` is true, and then zeros, `count` in all.
pub fn compacted(x: Value, mask: Value, count: i64) -> Result<Value> {
    let sizes = broadcast_sizes(&x.sizes(), &mask.sizes())?;
    let places = raveled(true_rows(raveled(broadcast_to(mask, &sizes)), count, -1));
    let picked = gather(raveled(broadcast_to(x, &sizes)), &[0], &[places]);
    Ok(select(lt(places, 0), zeros(picked), picked))
}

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

/// `torch.histc`. Equal bounds stand for those of `x`.
pub fn equal_bin_counts(x: Value, bins: i64, low: Value, high: Value) -> Value {
    let dtype = if x.dtype().is_int() { DType::F64 } else { x.dtype().widened() };
    let ([x, low, high], given) = ([raveled(x), low, high].map(|x| cast(x, dtype)), x.dtype());
    let is_open = eq(low, high) & (x.numel() > 0);
    let (low, high) =
        (select(is_open, min_over(x, &[0]), low), select(is_open, max_over(x, &[0]), high));
    let is_range = ne(low, high);
    let (low, high) = (select(is_range, low, low - 1), select(is_range, high, high + 1));
    check(is_finite(low) & is_finite(high) & lt(low, high), "The range must be finite, and rise.");
    let bin = minimum(cast((x - low) * bins / (high - low), DType::I64), bins - 1);
    let bin = select(ge(x, low) & le(x, high), bin, -1);
    let none = filled(DType::I64, &[bins], 0);
    cast(scatter(none, &[0], &[bin], 1.into(), |a, b| a + b), given)
}

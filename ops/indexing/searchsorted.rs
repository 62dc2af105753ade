//! Searches for values among others.

use crate::prelude::{before_axes, filled, map_blocks, raveled};
use opwright_ir::{
    DType, Meta, Result, Value, cast, check, ensure, eq, full, gather, ge, gt, iota, lt, max_over,
    minimum, reshape, select, sort_with_indices, while_loop,
};

/// About how many temporaries a search has for each value.
const SEARCH_WIDTH: i64 = 8;

/// Up to this many candidates, comparing with each is quicker than a search.
const MOST_COMPARED: i64 = 32;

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
    let (length, none) =
        (sorted.sizes()[sorted.rank() - 1], filled(DType::I64, &values.sizes(), 0));
    if sorted.numel() == 0 || values.numel() == 0 {
        return none;
    }
    sorter.inspect(|&order| check(ge(order, 0) & lt(order, length), "The sorter is out of range."));
    // A search keeps several indices for each value.
    let [none, rows] = [none, values].map(|x| if sorted.rank() == 1 { raveled(x) } else { x });
    let last = rows.rank() - 1;
    let width = SEARCH_WIDTH.saturating_mul(rows.numel() / rows.sizes()[last]);
    let places = map_blocks(none, last, width, |block| {
        bisect(sorted, block.of(rows, last), is_right, sorter)
    });
    reshape(places, &values.sizes())
}

fn bisect(sorted: Value, values: Value, is_right: bool, sorter: Option<Value>) -> Value {
    let (sizes, length) = (values.sizes(), sorted.sizes()[sorted.rank() - 1]);
    let none = filled(DType::I64, &sizes, 0);
    let (axes, rows): (Vec<_>, Vec<_>) =
        (0..sorted.rank()).map(|axis| (axis, iota(&sizes, axis))).unzip();
    let at = |x, places| gather(x, &axes, &[&rows[..axes.len() - 1], &[places]].concat());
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

/// Whether each element of `x` is among `candidates`.
pub fn is_among(x: Value, candidates: Value) -> Value {
    let (values, candidates) = (raveled(x), raveled(candidates));
    let found = if candidates.numel() <= MOST_COMPARED || values.numel() <= 1 {
        max_over(eq(before_axes(values, 1), candidates), &[1])
    } else {
        let [sorted, _] = sort_with_indices(candidates, 0, false);
        let none = filled(DType::Bool, &values.sizes(), false);
        map_blocks(none, 0, SEARCH_WIDTH, |block| is_in_sorted(block.of(values, 0), sorted))
    };
    reshape(found, &x.sizes())
}

/// It counts the elements that are below each value, one bit at a time. No NaN is below anything.
fn is_in_sorted(values: Value, sorted: Value) -> Value {
    let last = sorted.numel() - 1;
    let at = |places| gather(sorted, &[0], &[minimum(places, last)]);
    let bits = i64::from(last.ilog2()) + 1;
    let start = [0, 1 << (bits - 1)].map(|number| cast(number, DType::I64));
    let [.., below] = while_loop(
        [start[0], start[1], filled(DType::I64, &values.sizes(), 0)],
        |[round, ..]| lt(round, bits),
        |[round, bit, below]| {
            [round + 1, bit / 2, select(lt(at(below + (bit - 1)), values), below + bit, below)]
        },
    );
    eq(at(below), values)
}

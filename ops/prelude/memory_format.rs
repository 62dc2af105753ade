//! The orders in memory that PyTorch gives its outputs.

use opwright_ir::{Error, MemoryFormat, Meta, Result, dense_strides};
use std::cmp::Ordering;

/// The axes of a tensor of this rank in `format`, outermost first, if it can have that format.
fn order_of(format: MemoryFormat, rank: usize) -> Option<Vec<usize>> {
    match (format, rank) {
        (MemoryFormat::Contiguous, _) => Some((0..rank).collect()),
        (MemoryFormat::ChannelsLast, 4) => Some(vec![0, 2, 3, 1]),
        (MemoryFormat::ChannelsLast3d, 5) => Some(vec![0, 2, 3, 4, 1]),
        _ => None,
    }
}

/// The strides of a dense tensor in `format`.
pub fn strides_in_format(sizes: &[i64], format: MemoryFormat) -> Result<Vec<i64>> {
    let unfit = || {
        Error::Invalid(format!("A tensor of sizes {sizes:?} cannot have the format {format:?}."))
    };
    Ok(dense_strides(sizes, &order_of(format, sizes.len()).ok_or_else(unfit)?))
}

/// `x.is_contiguous(memory_format=format)`.
pub fn has_format(x: &Meta, format: MemoryFormat) -> bool {
    match format {
        MemoryFormat::Preserve => x.is_contiguous(),
        _ => order_of(format, x.rank()).is_some_and(|order| x.is_dense_in(order.into_iter())),
    }
}

/// The format that convolutions, pools and norms give an output that comes from `x`: channels-last
/// if its strides grow in that order, and are not ambiguous about it.
pub fn suggested_format(x: &Meta) -> MemoryFormat {
    let format =
        if x.rank() == 4 { MemoryFormat::ChannelsLast } else { MemoryFormat::ChannelsLast3d };
    let Some(order) = order_of(format, x.rank()) else { return MemoryFormat::Contiguous };
    let (sizes, strides) = (x.sizes(), x.strides());
    let reach = order.into_iter().rev().try_fold(0, |inner, axis| {
        let is_ambiguous = axis == 0 && inner == strides[1];
        (sizes[axis] > 0 && strides[axis] >= inner && !is_ambiguous)
            .then(|| strides[axis].saturating_mul(sizes[axis]))
    });
    if strides[1] != 0 && reach.is_some() { format } else { MemoryFormat::Contiguous }
}

/// The order, outermost first, in which an output of these sizes follows its operands. The first
/// operand that tells two axes apart decides between them.
pub fn order_like(sizes: &[i64], operands: &[Meta]) -> Vec<usize> {
    let stride = |meta: &Meta, axis: usize| {
        let own = (axis + meta.rank()).checked_sub(sizes.len())?;
        Some(meta.strides()[own]).filter(|&stride| stride != 0 && meta.sizes()[own] == sizes[axis])
    };
    let compare = |a: usize, b: usize| {
        let verdicts =
            operands.iter().filter_map(|meta| match stride(meta, a)?.cmp(&stride(meta, b)?) {
                Ordering::Equal => (sizes[a] > sizes[b]).then_some(Ordering::Greater),
                unequal => Some(unequal),
            });
        verdicts.into_iter().next()
    };
    // An insertion sort, since axes that nothing tells apart make this no total order.
    let mut innermost_first: Vec<usize> = (0..sizes.len()).rev().collect();
    for next in 1..sizes.len() {
        let mut place = next;
        for earlier in (0..next).rev() {
            match compare(innermost_first[earlier], innermost_first[place]) {
                Some(Ordering::Greater) => {
                    innermost_first.swap(earlier, place);
                    place = earlier;
                }
                Some(_) => break,
                None => {}
            }
        }
    }
    innermost_first.reverse();
    innermost_first
}

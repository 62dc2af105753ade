//! Sorting and selection. But for [`sort_by`], each is a composite that a kernel takes on the CPU.

use super::state::or_poison;
use super::{
    Value, broadcast_along, broadcast_to, cast, composite, element_type, emit_all, emit_each, eq,
    gather, iota, is_nan, lt, max_over, maximum, min_over, move_axis, ne, other_axes, region,
    reshape, returned, select, shared_sizes, sum_over, verify, verify_axes, widen,
};
use crate::program::{Op, TensorType};
use crate::{Composite, DType, Error, Rank, Result};
use itertools::Itertools;

/// Sorts several tensors together along `axis`, stably. `precedes` must be a strict weak order.
pub fn sort_by<const N: usize>(
    inputs: [Value; N],
    axis: usize,
    precedes: impl FnOnce([Value; N], [Value; N]) -> Value,
) -> [Value; N] {
    or_poison(inputs, || {
        let sizes = shared_sizes(&inputs)?;
        if sizes.is_empty() {
            return Ok(inputs);
        }
        verify_axes(&[axis], sizes.len())?;
        let pairs = inputs.iter().flat_map(|&input| [input; 2]).map(element_type).collect_vec();
        let comparator = region(&pairs, false, |arguments| {
            let side = |side: usize| std::array::from_fn(|index| arguments[2 * index + side]);
            returned(&[precedes(side(0), side(1))], &[TensorType::new(DType::Bool, &[])])
        })?;
        emit_each(Op::Sort { axis }, inputs, &[], comparator, &sizes)
    })
}

/// Sorts several tensors together along `axis`, stably, by the first. NaN is the largest number.
/// It is much faster than [`sort_by`] on the CPU.
pub fn sort_by_first<const N: usize>(
    inputs: [Value; N],
    axis: usize,
    descending: bool,
) -> [Value; N] {
    or_poison(inputs, || {
        let sizes = shared_sizes(&inputs)?;
        if sizes.is_empty() {
            return Ok(inputs);
        }
        let ([keys, indices], axes) =
            (sort_with_indices(inputs[0], axis, descending), other_axes(sizes.len(), &[]));
        let places =
            axes.iter().map(|&each| if each == axis { indices } else { iota(&sizes, each) });
        let places = places.collect_vec();
        Ok(std::array::from_fn(
            |at| if at == 0 { keys } else { gather(inputs[at], &axes, &places) },
        ))
    })
}

/// The elements of `x` in the order of [`sort_by_first`], and their `i64` indices.
#[doc(hidden)]
#[doc(alias = "sort", alias = "argsort")]
pub fn sort_with_indices(x: Value, axis: usize, is_descending: bool) -> [Value; 2] {
    or_poison([x; 2], || {
        verify_axes(&[axis], x.rank())?;
        let last = x.rank() - 1;
        let rows = move_axis(x, axis, last);
        let results = composite(Composite::Sort { is_descending }, [rows], [], |[rows], []| {
            sort_rows(rows, is_descending)
        });
        Ok(results.map(|result| move_axis(result, last, axis)))
    })
}

fn sort_rows(rows: Value, is_descending: bool) -> [Value; 2] {
    let is_less = |a, b| lt(a, b) | (is_nan(b) & !is_nan(a));
    let last = rows.rank() - 1;
    sort_by([rows, iota(&rows.sizes(), last)], last, |[a, _], [b, _]| {
        if is_descending { is_less(b, a) } else { is_less(a, b) }
    })
}

/// The `i64` indices of the `k` largest elements along the last axis, largest first, and the
/// earlier among equals. Floats are in their total order, in which the sign of a NaN counts.
pub fn top_indices(x: Value, k: i64) -> Value {
    top_of_keys(x, k, Composite::TopK { k }, |matrix| matrix)
}

/// The indices of the `k` elements along the last axis that [`sort_with_indices`] would put first.
#[doc(hidden)]
pub fn first_indices(x: Value, k: i64, is_descending: bool) -> Value {
    top_of_keys(x, k, Composite::SortedFirst { k, is_descending }, |x| {
        let number = |x| select(eq(x, 0), 0, x);
        match (x.dtype().is_float(), is_descending) {
            (true, true) => select(is_nan(x), f64::NAN, number(x)),
            (true, false) => select(is_nan(x), -f64::NAN, number(-x)),
            (false, true) => x,
            (false, false) => !x,
        }
    })
}

/// The `keys` are within the composite, so a kernel needs no memory for them.
fn top_of_keys(x: Value, k: i64, kind: Composite, keys: impl Fn(Value) -> Value) -> Value {
    or_poison(x, || {
        let mut sizes = x.sizes();
        let length = sizes.pop().unwrap_or(-1);
        verify!((0..=length).contains(&k), "the sizes {:?} have no top {k}", x.sizes());
        if length > i32::MAX.into() {
            return Err(Error::Unsupported(format!("XLA cannot rank {length} elements.")));
        }
        sizes.push(k);
        let matrix = reshape(x, &[x.numel() / length.max(1), length]);
        let [indices] = composite(kind, [matrix], [], |[matrix], []| {
            [or_poison(matrix, || top_k(keys(matrix), k))]
        });
        Ok(reshape(indices, &sizes))
    })
}

fn top_k(matrix: Value, k: i64) -> Result<Value> {
    // XLA has a fast kernel for a matrix of `f32`, and sorts anything else.
    let (sizes, matrix) = ([matrix.sizes()[0], k], widen(matrix));
    let types = [matrix.dtype(), DType::I32].map(|dtype| TensorType::new(dtype, &sizes));
    Ok(cast(emit_all(Op::TopK, &[matrix], Vec::new(), types)?[1], DType::I64))
}

/// For each row of a matrix, the index of the element that [`sort_with_indices`] would put at `rank`.
#[doc(hidden)]
pub fn index_at_rank(matrix: Value, rank: Rank) -> Value {
    or_poison(matrix, || {
        verify!(matrix.rank() == 2, "the sizes {:?} are not a matrix's", matrix.sizes());
        let [indices] = composite(Composite::Select(rank), [matrix], [], |[matrix], []| {
            let (count, length) = (matrix.sizes()[0], matrix.sizes()[1]);
            let numbers = sum_over(cast(!is_nan(matrix), DType::I64), &[1]);
            let places = match rank {
                Rank::At(place) => broadcast_to(cast(place, DType::I64), &[count]),
                Rank::Median => select(ne(numbers, length), numbers, (length - 1) / 2),
                Rank::MedianOfNumbers => (maximum(numbers, 1) - 1) / 2,
            };
            [gather(sort_rows(matrix, false)[1], &[0, 1], &[iota(&[count], 0), places])]
        });
        Ok(indices)
    })
}

/// Where the largest or the least element first occurs along `axis`, which the result loses. If there
/// is a NaN, then it is the extreme.
#[doc(hidden)]
pub fn index_of_extreme(x: Value, axis: usize, is_largest: bool) -> Value {
    or_poison(x, || {
        verify_axes(&[axis], x.rank())?;
        let [indices] =
            composite(Composite::FindExtreme { axis, is_largest }, [x], [], |[x], []| {
                let extreme = if is_largest { max_over(x, &[axis]) } else { min_over(x, &[axis]) };
                let extreme = broadcast_along(extreme, &x.sizes(), &other_axes(x.rank(), &[axis]));
                let is_extreme = eq(x, extreme) | is_nan(x);
                [min_over(select(is_extreme, iota(&x.sizes(), axis), i64::MAX), &[axis])]
            });
        Ok(indices)
    })
}

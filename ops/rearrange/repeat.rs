//! Tensors and elements that are repeated.

use crate::indexing::{running_total, true_rows, zero_indices};
use crate::prelude::{filled, with_leading_ones};
use opwright_ir::{
    DType, Meta, Result, Value, broadcast_along, broadcast_to, cast, check, element_count, ensure,
    eq, ge, iota, le, other_axes, reshape, scatter, sum_over, zeros,
};

/// The sizes of `x.repeat(repeats)`.
pub fn tiled_sizes(x: &Meta, repeats: &[i64]) -> Result<Vec<i64>> {
    ensure!(repeats.len() >= x.rank(), "{repeats:?} has no count for each dimension of {x}.");
    ensure!(
        repeats.iter().all(|&count| count >= 0),
        "The counts {repeats:?} include a negative one."
    );
    let sizes = with_leading_ones(x.sizes(), repeats.len());
    Ok(sizes.iter().zip(repeats).map(|(size, &count)| size.saturating_mul(count)).collect())
}

/// `x.repeat(repeats)`, whose output is `out`.
pub fn tiled(x: Value, repeats: &[i64], out: &Meta) -> Value {
    if out.numel() == 0 {
        return zeros(out);
    }
    let sizes = with_leading_ones(&x.sizes(), repeats.len());
    let single: Vec<i64> = sizes.iter().flat_map(|&size| [1, size]).collect();
    let all: Vec<i64> =
        repeats.iter().zip(sizes).flat_map(|(&count, size)| [count, size]).collect();
    reshape(broadcast_to(reshape(x, &single), &all), out.sizes())
}

/// `x` with each of its slices along `axis` followed by its copies, `count` in all.
pub fn repeat_slices(x: Value, axis: usize, count: i64, out: &Meta) -> Value {
    let mut sizes = x.sizes();
    sizes.insert(axis + 1, count);
    reshape(broadcast_along(x, &sizes, &other_axes(sizes.len(), &[axis + 1])), out.sizes())
}

/// Each index of `repeats`, as often as its element says. That must fill `out`.
pub fn run_indices(repeats: Value, out: &Meta) -> Value {
    let (repeats, length) = (cast(repeats, DType::I64), out.numel());
    check(ge(repeats, 0), "The repeats must not be negative.");
    // The bound on each one rules out a sum that fits by overflow.
    let fits = le(repeats, length) & eq(sum_over(repeats, &[0]), length);
    check(fits, "The repeats do not add up to `output_size`.");
    let ends =
        scatter(zero_indices(length), &[0], &[running_total(repeats)], 1.into(), |a, b| a + b);
    cast(running_total(ends), out.dtype())
}

/// The sizes of `torch.combinations`, which takes `length` of `count` elements.
pub fn combination_sizes(count: i64, length: i64, repeats: bool) -> Result<Vec<i64>> {
    ensure!((0..=25).contains(&length), "`r` must be from 0 to 25.");
    element_count(&vec![count; length as usize])?;
    let pool = i128::from(if repeats { count + length - 1 } else { count });
    let ways =
        (0..i128::from(length)).fold(1, |ways, taken| ways * (pool - taken).max(0) / (taken + 1));
    Ok(if length == 0 { vec![0] } else { vec![ways as i64, length] })
}

/// The rows of indices below `count` that rise, or that never fall if it `repeats`.
pub fn rising_tuples(count: i64, repeats: bool, out: &Meta) -> Value {
    let grid = vec![count; out.sizes()[1] as usize];
    let rises = |axis| le(iota(&grid, axis - 1) + i64::from(!repeats), iota(&grid, axis));
    let all = filled(DType::Bool, &grid, true);
    true_rows((1..grid.len()).map(rises).fold(all, |a, b| a & b), out.sizes()[0], 0)
}

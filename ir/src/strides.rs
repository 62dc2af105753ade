//! Arithmetic on sizes and strides.

use crate::{Error, Result, ensure};
use std::cmp::Reverse;

/// Leaves room to count bytes, and to add a few sizes, within an `i64`.
const MAX_ELEMENTS: i64 = 1 << 56;

/// The number of elements of a tensor with these sizes, or an error if none can have them.
pub fn element_count(sizes: &[i64]) -> Result<i64> {
    ensure!(sizes.iter().all(|&size| size >= 0), "The sizes {sizes:?} include a negative one.");
    // An empty tensor still has strides, which multiply its other sizes.
    let span = sizes.iter().try_fold(1_i64, |count, &size| count.checked_mul(size.max(1)));
    ensure!(span.is_some_and(|span| span <= MAX_ELEMENTS), "The sizes {sizes:?} are too large.");
    Ok(sizes.iter().product())
}

/// How many elements a storage needs for the last element of this geometry to lie in it.
pub(crate) fn extent(sizes: &[i64], strides: &[i64], offset: i64) -> Option<i64> {
    let last = sizes.iter().zip(strides).try_fold(offset, |last, (&size, &stride)| {
        last.checked_add((size - 1).max(0).checked_mul(stride)?)
    })?;
    (last < MAX_ELEMENTS).then(|| if sizes.contains(&0) { 0 } else { last + 1 })
}

/// The strides of a dense tensor whose axes lie in memory in `order`, outermost first.
pub fn dense_strides(sizes: &[i64], order: &[usize]) -> Vec<i64> {
    let mut strides = vec![1; sizes.len()];
    let mut stride = 1_i64;
    for &axis in order.iter().rev().filter(|&&axis| axis < sizes.len()) {
        strides[axis] = stride;
        stride = stride.saturating_mul(sizes[axis].max(1));
    }
    strides
}

/// The strides of a row-major tensor.
pub fn contiguous_strides(sizes: &[i64]) -> Vec<i64> {
    let mut strides = vec![1_i64; sizes.len()];
    for axis in (1..sizes.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(sizes[axis].max(1));
    }
    strides
}

/// The axes as they lie in memory, outermost first.
pub fn memory_order(strides: &[i64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..strides.len()).collect();
    order.sort_by_key(|&axis| Reverse(strides[axis]));
    order
}

/// The strides with which `new_sizes` walks the same elements in the same order, if there are
/// any. Both shapes must have the same, nonzero number of elements.
pub fn reshaped_strides(sizes: &[i64], strides: &[i64], new_sizes: &[i64]) -> Option<Vec<i64>> {
    // The length and stride of each group of adjacent axes that can be merged into one.
    let mut runs: Vec<(i64, i64)> = Vec::new();
    for (&size, &stride) in sizes.iter().zip(strides).rev() {
        match runs.last_mut() {
            Some((length, step)) if size == 1 || stride == *length * *step => *length *= size,
            _ => runs.push((size, stride)),
        }
    }
    if runs.is_empty() {
        runs.push((1, 1));
    }
    let mut new_strides = vec![0; new_sizes.len()];
    let mut axes = (0..new_sizes.len()).rev().peekable();
    for (length, step) in runs {
        let mut covered = 1;
        while let Some(axis) = axes.next_if(|&axis| covered < length || new_sizes[axis] == 1) {
            new_strides[axis] = covered * step;
            covered *= new_sizes[axis];
        }
        if covered != length {
            return None;
        }
    }
    axes.next().is_none().then_some(new_strides)
}

/// The sizes to which `a` and `b` both broadcast.
pub fn broadcast_sizes(a: &[i64], b: &[i64]) -> Result<Vec<i64>> {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let mut sizes = long.to_vec();
    for (size, &other) in sizes.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            return Err(Error::Invalid(format!("The sizes {a:?} and {b:?} do not broadcast.")));
        }
    }
    Ok(sizes)
}

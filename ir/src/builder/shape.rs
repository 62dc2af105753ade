//! Transposes, broadcasts and reshapes. The layout pass removes most of them, so they cost a
//! lowering nothing.

use super::state::or_poison;
use super::{Value, emit, splat, verify};
use crate::program::{Axes, Op, Sizes};
use crate::{Result, element_count};

/// Fails unless `axes` are distinct axes of a tensor of this rank.
pub(super) fn verify_axes(axes: &[usize], rank: usize) -> Result<()> {
    let valid =
        axes.iter().enumerate().all(|(at, axis)| *axis < rank && !axes[..at].contains(axis));
    verify!(valid, "{axes:?} are not distinct axes of a tensor of rank {rank}");
    Ok(())
}

pub(super) fn verify_permutation(axes: &[usize], rank: usize) -> Result<()> {
    verify_axes(axes, rank)?;
    verify!(axes.len() == rank, "{axes:?} leaves out an axis");
    Ok(())
}

/// The axes of a tensor of this rank that are not among `axes`.
pub fn other_axes(rank: usize, axes: &[usize]) -> Vec<usize> {
    (0..rank).filter(|axis| !axes.contains(axis)).collect()
}

/// The axes of a tensor of this rank, with that of the channels moved to the end.
#[doc(hidden)]
pub fn channels_last(rank: usize, channels: usize) -> Vec<usize> {
    (0..channels).chain(channels + 1..rank).chain([channels]).collect()
}

/// The items of `per_axis` for these axes.
pub(crate) fn picked<T: Copy, Picked: FromIterator<T>>(per_axis: &[T], axes: &[usize]) -> Picked {
    axes.iter().map(|&axis| per_axis[axis]).collect()
}

/// Appends an instruction that only moves the elements of `x`. A constant stays one.
pub(super) fn emit_moved(op: Op, x: Value, sizes: &[i64]) -> Result<Value> {
    let moved = match x.as_constant() {
        Some(number) => splat(number, x.dtype(), sizes),
        None => emit(op, &[x], x.dtype(), sizes),
    };
    Ok(moved?.with_weakness(x.is_weak()))
}

/// Axis `i` of the result is axis `permutation[i]` of `x`.
#[doc(alias = "permute")]
pub fn transpose(x: Value, permutation: &[usize]) -> Value {
    or_poison(x, || {
        let own = x.ty().sizes;
        verify_permutation(permutation, own.len())?;
        if permutation.is_sorted() {
            return Ok(x);
        }
        let sizes: Sizes = picked(&own, permutation);
        emit_moved(Op::Transpose(Axes::from_slice(permutation)), x, &sizes)
    })
}

/// `x` with axis `from` moved so that it becomes axis `to`.
#[doc(alias = "movedim")]
pub fn move_axis(x: Value, from: usize, to: usize) -> Value {
    let mut permutation = other_axes(x.rank(), &[from]);
    permutation.insert(to.min(permutation.len()), from);
    transpose(x, &permutation)
}

/// Repeats `x` to `sizes`. Axis `i` of `x` becomes axis `axes[i]`, and has its size or size 1.
pub fn broadcast_along(x: Value, sizes: &[i64], axes: &[usize]) -> Value {
    or_poison(x, || {
        let own = x.ty().sizes;
        verify_axes(axes, sizes.len())?;
        let fits = |(&size, &axis): (&i64, &usize)| size == 1 || size == sizes[axis];
        verify!(
            axes.len() == own.len() && own.iter().zip(axes).all(fits),
            "the sizes {own:?} do not broadcast to {sizes:?} along {axes:?}"
        );
        if *own == *sizes && axes.is_sorted() {
            return Ok(x);
        }
        emit_moved(Op::Broadcast(Axes::from_slice(axes)), x, sizes)
    })
}

/// Repeats `x` to `sizes`, with the last axes aligned, as PyTorch broadcasts.
#[doc(alias = "expand")]
pub fn broadcast_to(x: Value, sizes: &[i64]) -> Value {
    if x.has_sizes(sizes) {
        return x;
    }
    let axes: Axes = (sizes.len().saturating_sub(x.rank())..sizes.len()).collect();
    broadcast_along(x, sizes, &axes)
}

/// The same elements in row-major order, under other sizes.
#[doc(alias = "view")]
pub fn reshape(x: Value, sizes: &[i64]) -> Value {
    if x.has_sizes(sizes) {
        return x;
    }
    or_poison(x, || {
        let fits = element_count(sizes)? == x.numel();
        verify!(fits, "the sizes {:?} do not reshape to {sizes:?}", x.sizes());
        emit_moved(Op::Reshape, x, sizes)
    })
}

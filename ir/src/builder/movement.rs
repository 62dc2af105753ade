//! Ops that cut, pad and join tensors.

use super::state::or_poison;
use super::{
    Value, broadcast_along, broadcast_to, cast, emit, emit_moved, reshape, verify, verify_axes,
};
use crate::program::{Axes, Op, Sizes};
use crate::{DType, Error, Result};
use itertools::{Itertools, izip};

/// Every `step`th index of one axis, from `start` and below `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Span {
    pub start: i64,
    pub end: i64,
    pub step: i64,
}

impl Span {
    /// `count` indices, `step` apart.
    pub fn stepping(start: i64, count: i64, step: i64) -> Self {
        Self { start, end: start + if count == 0 { 0 } else { (count - 1) * step + 1 }, step }
    }
}

/// What [`pad`] adds to one axis. A negative amount at an edge cuts it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Padding {
    pub low: i64,
    pub high: i64,
    /// Between neighbours.
    pub interior: i64,
}

/// The index along `axis`, at every place of an `i64` tensor with these sizes.
#[doc(alias = "arange")]
pub fn iota(sizes: &[i64], axis: usize) -> Value {
    or_poison(Value::POISON, || {
        verify_axes(&[axis], sizes.len())?;
        Ok(broadcast_along(emit(Op::Iota, &[], DType::I64, &[sizes[axis]])?, sizes, &[axis]))
    })
}

/// The elements within one span for each axis.
pub fn slice(x: Value, spans: &[Span]) -> Value {
    or_poison(x, || {
        let own = x.ty().sizes;
        let fits = |(span, &size): (&Span, &i64)| {
            0 <= span.start && span.start <= span.end && span.end <= size && span.step > 0
        };
        let fits = spans.len() == own.len() && spans.iter().zip(&own).all(fits);
        verify!(fits, "{spans:?} is no slice of the sizes {own:?}");
        let count =
            |span: &Span| (span.end - span.start).unsigned_abs().div_ceil(span.step as u64) as i64;
        let sizes: Sizes = spans.iter().map(count).collect();
        if sizes == own { Ok(x) } else { emit_moved(Op::Slice(spans.to_vec()), x, &sizes) }
    })
}

/// `length` indices of one axis, from `start`.
pub fn narrow(x: Value, axis: usize, start: i64, length: i64) -> Value {
    or_poison(x, || {
        let mut spans = x.ty().sizes.iter().map(|&size| Span::stepping(0, size, 1)).collect_vec();
        verify_axes(&[axis], spans.len())?;
        spans[axis] = Span::stepping(start, length, 1);
        Ok(slice(x, &spans))
    })
}

/// `x` with `fill` around and between its elements, by one [`Padding`] for each axis.
pub fn pad(x: Value, fill: impl Into<Value>, padding: &[Padding]) -> Value {
    let fill = fill.into();
    or_poison(x, || {
        let own = x.ty().sizes;
        verify!(padding.len() == own.len(), "{padding:?} does not pad the sizes {own:?}");
        if padding.iter().all(|&padding| padding == Padding::default()) {
            return Ok(x);
        }
        let padded = |(&size, padding): (&i64, &Padding)| {
            let gaps = (size - 1).max(0).saturating_mul(padding.interior);
            [gaps, padding.low, padding.high].into_iter().fold(size, i64::saturating_add)
        };
        let sizes: Sizes = own.iter().zip(padding).map(padded).collect();
        let fill = reshape(fill.adapted_to(x.dtype())?, &[]);
        if x.numel() == 0 {
            return Ok(broadcast_to(fill, &sizes));
        }
        emit(Op::Pad(padding.to_vec()), &[x, fill], x.dtype(), &sizes)
    })
}

/// `x` with the order of the elements reversed along `axes`.
#[doc(alias = "flip")]
pub fn reverse(x: Value, axes: &[usize]) -> Value {
    or_poison(x, || {
        verify_axes(axes, x.rank())?;
        if axes.is_empty() {
            return Ok(x);
        }
        emit_moved(Op::Reverse(Axes::from_slice(axes)), x, &x.ty().sizes)
    })
}

/// Joins tensors that differ only in their size along `axis`.
#[doc(alias = "cat")]
pub fn concatenate(parts: &[Value], axis: usize) -> Value {
    or_poison(Value::POISON, || {
        let nothing = || Error::FaultyEntry("there is nothing to concatenate".into());
        let mut joined = parts.first().ok_or_else(nothing)?.ty();
        verify_axes(&[axis], joined.sizes.len())?;
        for part in parts[1..].iter().map(|part| part.ty()) {
            let same = |(index, a, b)| index == axis || a == b;
            let fits = part.dtype == joined.dtype
                && part.sizes.len() == joined.sizes.len()
                && izip!(0.., &part.sizes, &joined.sizes).all(same);
            verify!(fits, "the parts to concatenate differ in dtype or sizes");
            joined.sizes[axis] = joined.sizes[axis].saturating_add(part.sizes[axis]);
        }
        emit(Op::Concatenate { axis }, parts, joined.dtype, &joined.sizes)
    })
}

/// `tensors` and then `starts`, as the operands of a dynamic slice with these sizes.
fn with_starts(tensors: &[Value], starts: &[Value], block: &[i64]) -> Result<Vec<Value>> {
    let sizes = tensors[0].ty().sizes;
    verify!(block.len() == sizes.len(), "{block:?} is no block of the sizes {sizes:?}");
    let (given, rank) = (starts.len(), sizes.len());
    verify!(given == rank, "{given} starts were given for {rank} axes");
    let starts = starts.iter().map(|&start| reshape(cast(start, DType::I64), &[]));
    Ok(tensors.iter().copied().chain(starts).collect())
}

/// A block of `sizes` from computed `starts`, which XLA moves so that the block lies within `x`.
pub fn dynamic_slice(x: Value, starts: &[Value], sizes: &[i64]) -> Value {
    or_poison(x, || emit(Op::DynamicSlice, &with_starts(&[x], starts, sizes)?, x.dtype(), sizes))
}

/// `x` with the block at `starts` replaced by `update`.
pub fn update_slice(x: Value, update: Value, starts: &[Value]) -> Value {
    or_poison(x, || {
        let (update, sizes) = (update.adapted_to(x.dtype())?, x.ty().sizes);
        if update.has_sizes(&sizes) {
            return Ok(update);
        }
        let operands = with_starts(&[x, update], starts, &update.ty().sizes)?;
        emit(Op::DynamicUpdateSlice, &operands, x.dtype(), &sizes)
    })
}

//! Expresses a view as a reshape, a slice, a transpose and a broadcast. Nearly every view can be,
//! and the others need a gather.

use super::flat;
use opwright_ir::{
    Meta, Padding, Span, Value, broadcast_along, cast, contiguous_strides, memory_order, narrow,
    other_axes, pad, reshape, slice, transpose, update_slice,
};

/// A view as a slice of the storage, once that is reshaped to `factors`.
pub(super) struct ViewSlice {
    /// The start and length of the range of the flat storage to take first. `None` is all of it.
    run: Option<(i64, i64)>,
    factors: Vec<i64>,
    spans: Vec<Span>,
    /// The view's axes of size above 1 and nonzero stride, outermost first.
    moving: Vec<usize>,
}

impl ViewSlice {
    /// `memory` has the sizes of the storage's value, in the order of memory.
    pub fn find(memory: &[i64], view: &Meta) -> Option<Self> {
        let mut moving = memory_order(view.strides());
        moving.retain(|&axis| view.sizes()[axis] > 1 && view.strides()[axis] > 0);
        let steps: Vec<i64> = moving.iter().map(|&axis| view.strides()[axis]).collect();
        let (total, own) = (memory.iter().product(), contiguous_strides(memory));
        // Splitting the storage's own axes comes first: merging two can cost a transpose.
        let in_whole = [[&own[..], &steps].concat(), own, steps.clone()]
            .into_iter()
            .find_map(|strides| Self::along(strides, total, view.offset(), view, &moving));
        in_whole.or_else(|| {
            let length = view.sizes()[*moving.first()?].checked_mul(steps[0])?;
            let cut = Self::along(steps, length, 0, view, &moving)?;
            (length <= total - view.offset())
                .then_some(Self { run: Some((view.offset(), length)), ..cut })
        })
    }

    /// Reshapes `total` elements into axes with those of `strides` that divide each other, and
    /// tries to express the view as a slice of the result.
    fn along(
        mut strides: Vec<i64>,
        total: i64,
        offset: i64,
        view: &Meta,
        moving: &[usize],
    ) -> Option<Self> {
        strides.push(1);
        strides.sort_unstable_by(|a, b| b.cmp(a));
        let (mut factors, mut spans) = (Vec::new(), Vec::new());
        let mut unplaced =
            moving.iter().map(|&axis| (view.sizes()[axis], view.strides()[axis])).peekable();
        let mut outer = total;
        for stride in strides {
            if stride >= outer || outer % stride != 0 {
                continue;
            }
            let (count, step) =
                unplaced.next_if(|(_, step)| step % stride == 0).unwrap_or((1, stride));
            let span = Span::stepping(offset % outer / stride, count, step / stride);
            if span.end > outer / stride {
                return None;
            }
            factors.push(outer / stride);
            spans.push(span);
            outer = stride;
        }
        unplaced.next().is_none().then(|| Self {
            run: None,
            factors,
            spans,
            moving: moving.to_vec(),
        })
    }

    /// The storage, as the tensor that the spans are of.
    pub fn factored(&self, memory: Value) -> Value {
        let run = self.run.map_or(memory, |(start, length)| narrow(flat(memory), 0, start, length));
        reshape(run, &self.factors)
    }

    /// The size of each axis of the factored storage, with its span, if that storage is the whole one.
    pub fn axes(&self) -> Option<Vec<(i64, Span)>> {
        self.run
            .is_none()
            .then(|| self.factors.iter().copied().zip(self.spans.iter().copied()).collect())
    }

    pub fn read(&self, factored: Value, view: &Meta) -> Value {
        let sizes: Vec<i64> = self.moving.iter().map(|&axis| view.sizes()[axis]).collect();
        broadcast_along(reshape(slice(factored, &self.spans), &sizes), view.sizes(), &self.moving)
    }

    /// The view's new values, as the slice of the factored storage that they replace.
    pub fn arranged(&self, update: Value) -> Value {
        let order = [self.moving.clone(), other_axes(update.rank(), &self.moving)].concat();
        reshape(transpose(update, &order), &self.counts())
    }

    fn counts(&self) -> Vec<i64> {
        self.spans.iter().map(|span| (span.end - span.start - 1) / span.step + 1).collect()
    }

    /// The storage with `update` in the view's place, unless that takes a scatter.
    pub fn write(&self, memory: Value, update: Value) -> Option<Value> {
        (self.counts().iter().product::<i64>() == update.numel()).then_some(())?;
        let written = if let Some(fill) = memory.as_constant() {
            // Unlike an update, padding fuses with what reads it.
            let around = |(span, size): (&Span, &i64)| Padding {
                low: span.start,
                high: size - span.end,
                interior: span.step - 1,
            };
            let padding: Vec<Padding> = self.spans.iter().zip(&self.factors).map(around).collect();
            pad(self.arranged(update), cast(fill, memory.dtype()), &padding)
        } else {
            self.spans.iter().all(|span| span.step == 1).then_some(())?;
            let starts: Vec<Value> = self.spans.iter().map(|span| span.start.into()).collect();
            update_slice(self.factored(memory), self.arranged(update), &starts)
        };
        Some(self.run.map_or(written, |(start, _)| {
            update_slice(flat(memory), flat(written), &[start.into()])
        }))
    }
}

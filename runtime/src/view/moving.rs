//! Reads and writes a view whose offset is a run-time parameter, so that one graph serves every offset.

use super::slice::ViewSlice;
use super::{
    bytes, flat, in_logical_order, in_memory_order, layout_to_hold, read, with_bits_applied, write,
};
use opwright_ir::{
    Error, Meta, Result, Span, Value, cast, dynamic_slice, memory_order, reshape, update_slice,
};

type BlockStarts = smallvec::SmallVec<[i64; 4]>;

/// How a graph is told where a view is.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Motion {
    /// By the start of a block along each axis on which it can move.
    Block,
    /// By the offset of the range of the storage that it spans. That suits any view, but a column of a
    /// matrix spans nearly all of it.
    Range,
}

/// The ways in which views of one geometry can lie in their storage.
pub(crate) struct Track {
    /// If such a view is a block: each axis's size, and its span at the offset 0.
    axes: Option<Vec<(i64, Span)>>,
}

/// Whether views like this one can have their offset as a parameter.
pub(crate) fn can_move(layout: &Meta, view: &Meta) -> bool {
    view.numel() > 0 && bytes(view) <= bytes(layout)
}

fn block_of(layout: &Meta, view: &Meta) -> Option<(ViewSlice, Vec<(i64, Span)>)> {
    let layout = layout_to_hold(layout, view).ok()?;
    let memory: Vec<i64> =
        memory_order(layout.strides()).iter().map(|&axis| layout.sizes()[axis]).collect();
    let cut = ViewSlice::find(&memory, &view.at_start())?;
    let axes = cut.axes()?;
    Some((cut, axes))
}

impl Track {
    /// Only a block with no gaps can be written as one.
    pub fn new(layout: &Meta, view: &Meta, is_written: bool) -> Self {
        let elements =
            |axes: &[(i64, Span)]| axes.iter().map(|(_, span)| span.end).product::<i64>();
        let is_solid = |axes: &[(i64, Span)]| {
            axes.iter().all(|(_, span)| span.step == 1) && elements(axes) == view.numel()
        };
        Self {
            axes: block_of(layout, view)
                .map(|(_, axes)| axes)
                .filter(|axes| !is_written || is_solid(axes)),
        }
    }

    /// How to tell a graph of this offset, and the numbers that do so.
    pub fn locate(&self, offset: i64) -> (Motion, BlockStarts) {
        let starts = self.axes.as_deref().and_then(|axes| block_starts(axes, offset));
        starts.map_or_else(
            || (Motion::Range, BlockStarts::from_slice(&[offset])),
            |starts| (Motion::Block, starts),
        )
    }
}

/// The starts, innermost first, unless the block would wrap around at this offset.
fn block_starts(axes: &[(i64, Span)], mut offset: i64) -> Option<BlockStarts> {
    let mut starts = BlockStarts::new();
    for &(size, Span { end, .. }) in axes.iter().rev() {
        (offset % size + end <= size).then_some(())?;
        starts.extend((end < size).then_some(offset % size));
        offset /= size;
    }
    Some(starts)
}

/// A part of a storage that holds a moving view at its start.
struct Part {
    memory: Value,
    /// The layout in which the storage shows the view.
    layout: Meta,
    /// The storage, in the shape that the part is a dynamic slice of.
    whole: Value,
    starts: Vec<Value>,
    value: Value,
    /// The view as a slice of a block. A range has none.
    cut: Option<ViewSlice>,
}

impl Part {
    fn new(
        base: Value,
        layout: &Meta,
        view: &Meta,
        motion: Motion,
        numbers: &[Value],
    ) -> Result<Self> {
        let (memory, layout) = in_memory_order(base, layout, view)?;
        let (whole, starts, sizes, cut) = match motion {
            Motion::Range => (flat(memory), numbers.to_vec(), vec![view.extent()], None),
            Motion::Block => {
                let no_block = || Error::FaultyEntry("a moving view is no block".into());
                let ((cut, axes), mut numbers) =
                    (block_of(&layout, view).ok_or_else(no_block)?, numbers.iter().rev());
                let start = |(size, span): &(i64, Span)| {
                    (span.end < *size)
                        .then(|| numbers.next().copied())
                        .flatten()
                        .unwrap_or(0.into())
                };
                (
                    cut.factored(memory),
                    axes.iter().map(start).collect(),
                    axes.iter().map(|(_, span)| span.end).collect(),
                    Some(cut),
                )
            }
        };
        Ok(Self {
            memory,
            layout,
            whole,
            value: dynamic_slice(whole, &starts, &sizes),
            starts,
            cut,
        })
    }
}

fn range_layout(range: Value) -> Result<Meta> {
    Meta::contiguous(range.dtype(), &range.sizes())
}

/// Like [`read`], with the place that [`Track::locate`] gave in place of the view's offset.
pub(crate) fn read_at(
    base: Value,
    layout: &Meta,
    view: &Meta,
    motion: Motion,
    numbers: &[Value],
) -> Result<Value> {
    let view = &view.at_start();
    let Part { value, cut, .. } = Part::new(base, layout, view, motion, numbers)?;
    match cut {
        Some(cut) => Ok(with_bits_applied(cast(cut.read(value, view), view.dtype()), view)),
        None => read(value, &range_layout(value)?, view),
    }
}

/// Like [`write`], in the same way.
pub(crate) fn write_at(
    [base, update]: [Value; 2],
    layout: &Meta,
    view: &Meta,
    motion: Motion,
    numbers: &[Value],
) -> Result<Value> {
    let view = &view.at_start();
    let Part { memory, layout, whole, starts, value, cut } =
        Part::new(base, layout, view, motion, numbers)?;
    let written = match cut {
        Some(cut) => cut.arranged(cast(with_bits_applied(update, view), layout.dtype())),
        None => write(value, &range_layout(value)?, view, update)?,
    };
    Ok(in_logical_order(reshape(update_slice(whole, written, &starts), &memory.sizes()), &layout))
}

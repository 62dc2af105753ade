//! The instructions that put parts of tensors together, or take one out at a computed place.

use super::moving;
use crate::Result;
use crate::copy::StridedCopy;
use crate::plan::Frame;
use crate::planner::Planner;
use crate::view::{Address, Slot, View};
use itertools::{Itertools, chain, izip};
use opwright_ir::Padding;
use opwright_ir::program::{Sizes, TensorType, ValueId};

/// Allocates `out`, and copies to each of these views of it from the view beside it, in order.
pub(crate) fn assemble(
    planner: &mut Planner,
    out: &View,
    parts: impl IntoIterator<Item = (View, View)>,
) {
    let planned =
        |(to, from): (View, View)| (to.address.offset, from.address, StridedCopy::new(&to, &from));
    let parts = parts.into_iter().filter(|(_, from)| from.count() > 0).map(planned).collect_vec();
    let (slot, sources) = (out.slot(), parts.iter().map(|(_, from, _)| from.slot).collect_vec());
    planner.step(chain(sources, [slot]), moving(out.bytes()), move |frame| {
        let out = frame.allocate(slot)?;
        for (offset, from, copy) in &parts {
            // SAFETY: both are views within their slots, and the target's is new.
            unsafe { copy.run(out.offset(*offset), frame.pointer(*from)) }
        }
        Ok(())
    });
}

pub(crate) fn iota(planner: &mut Planner, ty: &TensorType) -> View {
    let out = planner.new_tensor(ty);
    let view = out.clone();
    planner.step([out.slot()], moving(out.bytes()), move |frame| {
        // SAFETY: the builder makes an iota only of `i64`.
        let indices = unsafe { frame.write::<i64>(&out)? };
        indices.iter_mut().zip(0..).for_each(|(element, index)| *element = index);
        Ok(())
    });
    view
}

pub(crate) fn concatenate(
    planner: &mut Planner,
    parts: &[ValueId],
    axis: usize,
    ty: &TensorType,
) -> View {
    let mut parts =
        parts.iter().map(|&part| planner.view(part)).filter(|part| part.count() > 0).collect_vec();
    if parts.len() == 1 {
        return parts.swap_remove(0);
    }
    let (out, mut end) = (planner.new_tensor(ty), 0);
    let placed = |part: View| {
        end += part.sizes[axis];
        (out.clone().along(axis, end - part.sizes[axis], part.sizes[axis], 1), part)
    };
    assemble(planner, &out, parts.into_iter().map(placed));
    out
}

pub(crate) fn pad(planner: &mut Planner, mut x: View, fill: &View, padding: &[Padding]) -> View {
    let padded = |(&size, each): (&i64, &Padding)| {
        let gaps = (size - 1).max(0).saturating_mul(each.interior);
        [gaps, each.low, each.high].into_iter().fold(size, i64::saturating_add)
    };
    let sizes: Sizes = x.sizes.iter().zip(padding).map(padded).collect();
    let out = planner.new_tensor(&TensorType::new(x.dtype, &sizes));
    let (mut within, mut borders) = (out.clone(), Vec::new());
    for (axis, (&Padding { low, interior, .. }, &size)) in padding.iter().zip(&sizes).enumerate() {
        // Negative padding cuts off the elements before `first`, and from `end` on.
        let step = if x.sizes[axis] > 1 { interior + 1 } else { 1 };
        let index_at = |place: i64| ((place - low).max(0) + step - 1) / step;
        let (first, end) = (index_at(0), index_at(size).min(x.sizes[axis]));
        let (start, count) = ((low + first * step).min(size), (end - first).max(0));
        borders.push(within.clone().along(axis, 0, start, 1));
        borders.push(within.clone().along(axis, start + count, size - start - count, 1));
        (x, within) = (x.along(axis, first, count, 1), within.along(axis, start, count, step));
    }
    if padding.iter().any(|each| each.interior > 0) {
        borders = vec![out.clone()];
    }
    let filled = |border: View| {
        let fill = View::splat(fill.address, &border.ty());
        (border, fill)
    };
    assemble(planner, &out, borders.into_iter().map(filled).chain([(within, x)]));
    out
}

/// Where a block starts within a tensor: for each axis on which it can move, the address of its
/// index, the largest index at which it fits, and the tensor's stride.
struct Starts(Vec<(Address, i64, i64)>);

impl Starts {
    fn new(planner: &mut Planner, starts: &[ValueId], x: &View, block: &[i64]) -> Self {
        let axes =
            izip!(starts, &x.sizes, block, &x.strides).filter(|(_, size, own, _)| size > own);
        Self(
            axes.map(|(&start, size, own, &stride)| {
                (planner.view(start).address, size - own, stride)
            })
            .collect(),
        )
    }

    fn slots(&self) -> Vec<Slot> {
        self.0.iter().map(|(index, ..)| index.slot).collect()
    }

    /// The block's offset in bytes, once it is moved to lie within the tensor.
    fn offset(&self, frame: &Frame) -> isize {
        // SAFETY: the builder makes each start an `i64`.
        let read = |index: Address| unsafe { *frame.pointer(index).cast::<i64>() };
        self.0.iter().map(|&(index, last, stride)| read(index).clamp(0, last) * stride).sum::<i64>()
            as isize
    }
}

pub(crate) fn dynamic_slice(
    planner: &mut Planner,
    operands: &[ValueId],
    ty: &TensorType,
) -> Result<View> {
    let (x, out) = (planner.view(operands[0]), planner.new_tensor(ty));
    require_within(&ty.sizes, &x)?;
    let starts = Starts::new(planner, &operands[1..], &x, &ty.sizes);
    let (from, slot) = (x.address, out.slot());
    let copy = StridedCopy::new(&out, &View { sizes: out.sizes.clone(), ..x });
    planner.step(chain(starts.slots(), [from.slot, slot]), moving(out.bytes()), move |frame| {
        // SAFETY: the block lies within its tensor, and the target is new.
        unsafe {
            copy.run(frame.allocate(slot)?, frame.pointer(from).offset(starts.offset(frame)))
        };
        Ok(())
    });
    Ok(out)
}

pub(crate) fn dynamic_update_slice(planner: &mut Planner, operands: &[ValueId]) -> Result<View> {
    let update = planner.view(operands[1]);
    let out = planner.new_tensor(planner.ty(operands[0]));
    require_within(&update.sizes, &out)?;
    let starts = Starts::new(planner, &operands[2..], &out, &update.sizes);
    let target = UpdateTarget::new(planner, operands[0], &out, &[update.slot()]);
    let (from, copy) = (update.address, StridedCopy::new(&out, &update));
    planner.step(
        chain!(starts.slots(), target.slots(), [from.slot]),
        moving(copy.bytes()),
        move |frame| {
            let offset = starts.offset(frame);
            // SAFETY: the block lies within the target, whose memory the update does not share.
            unsafe { copy.run(target.prepare(frame)?.offset(offset), frame.pointer(from)) };
            Ok(())
        },
    );
    Ok(out)
}

fn require_within(block: &[i64], x: &View) -> Result<()> {
    let fits = block.iter().zip(&x.sizes).all(|(own, size)| own <= size);
    fits.then_some(())
        .ok_or_else(|| crate::Error::Unsupported(format!("a block of {block:?} in {:?}", x.sizes)))
}

/// A result that starts as one of its operands, and is that operand's own memory if it can be.
pub(super) struct UpdateTarget {
    old: Address,
    slot: Slot,
    can_reuse: bool,
    copy: StridedCopy,
}

impl UpdateTarget {
    /// `others` are the slots that the step reads while it writes.
    pub fn new(planner: &mut Planner, old: ValueId, out: &View, others: &[Slot]) -> Self {
        let old = planner.view(old);
        let can_reuse = planner.is_whole(&old) && !others.contains(&old.slot());
        if can_reuse {
            planner.may_reuse(out.slot(), &[old.slot()]);
        }
        Self { old: old.address, slot: out.slot(), can_reuse, copy: StridedCopy::new(out, &old) }
    }

    pub fn slots(&self) -> [Slot; 2] {
        [self.old.slot, self.slot]
    }

    pub fn prepare(&self, frame: &mut Frame) -> Result<*mut u8> {
        if let Some(reused) =
            self.can_reuse.then(|| frame.reuse(self.old.slot, self.slot)).flatten()
        {
            return Ok(reused);
        }
        let out = frame.allocate(self.slot)?;
        // SAFETY: both are views within their slots, and the target's is new.
        unsafe { self.copy.run(out, frame.pointer(self.old)) };
        Ok(out)
    }
}

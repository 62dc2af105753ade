//! Reads any strided view of a storage, and writes one back. Aliasing, in-place ops and
//! `as_strided` all use these two functions, and need no code for each op.

pub(crate) mod host;
pub(crate) mod moving;
mod reinterpret;
mod slice;

use opwright_ir::{
    Meta, Result, Value, broadcast_along, cast, conj, full, gather, iota, memory_order, reshape,
    scatter, transpose, zeros,
};
use slice::ViewSlice;

/// How many bytes a storage needs to hold a view.
pub(crate) fn bytes(view: &Meta) -> i64 {
    view.extent() * view.dtype().bytes() as i64
}

/// Whether a view is dense, starts at offset 0 and has no conjugate or negative bit, as a storage's
/// layout must.
pub(crate) fn is_whole(view: &Meta) -> bool {
    view.offset() == 0 && !view.is_conjugated() && !view.is_negated() && view.is_dense()
}

/// Whether `view` is the whole storage with its own layout, so that reading it needs no op.
pub(crate) fn is_identity(layout: &Meta, view: &Meta) -> bool {
    let same_step =
        |axis: usize| view.sizes()[axis] == 1 || view.strides()[axis] == layout.strides()[axis];
    view.dtype() == layout.dtype()
        && view.sizes() == layout.sizes()
        && (0..view.rank()).all(same_step)
        && (view.offset(), view.is_conjugated(), view.is_negated()) == (0, false, false)
}

/// The layout in which a storage can show `view`: its own, or a flat one if `view` has another
/// dtype or reaches past its end.
pub(crate) fn layout_to_hold(layout: &Meta, view: &Meta) -> Result<Meta> {
    if view.dtype() == layout.dtype() && view.extent() <= layout.numel() {
        return Ok(layout.clone());
    }
    let dtype = reinterpret::carrier(view.dtype());
    let stored = bytes(layout).unsigned_abs().div_ceil(dtype.bytes() as u64) as i64;
    Meta::contiguous(dtype, &[stored.max(view.extent())])
}

/// The elements of `view`, from the value `base` of a storage with this layout.
pub(crate) fn read(base: Value, layout: &Meta, view: &Meta) -> Result<Value> {
    if view.numel() == 0 {
        return Ok(zeros(view));
    }
    let (memory, _) = in_memory_order(base, layout, view)?;
    let elements = match ViewSlice::find(&memory.sizes(), view) {
        Some(cut) => cut.read(cut.factored(memory), view),
        None => gather(flat(memory), &[0], &[addresses(view)]),
    };
    Ok(with_bits_applied(cast(elements, view.dtype()), view))
}

/// `base` with the elements of `view` replaced by `update`, in the layout of [`layout_to_hold`].
pub(crate) fn write(base: Value, layout: &Meta, view: &Meta, update: Value) -> Result<Value> {
    let (memory, layout) = in_memory_order(base, layout, view)?;
    let update = cast(with_bits_applied(update, view), layout.dtype());
    let written = ViewSlice::find(&memory.sizes(), view)
        .and_then(|cut| cut.write(memory, update))
        .unwrap_or_else(|| scatter(flat(memory), &[0], &[addresses(view)], update, |_, new| new));
    Ok(in_logical_order(reshape(written, &memory.sizes()), &layout))
}

/// A storage's value, from `memory`, which has its axes in the order of memory.
fn in_logical_order(memory: Value, layout: &Meta) -> Value {
    broadcast_along(memory, layout.sizes(), &memory_order(layout.strides()))
}

/// The storage as a value whose row-major order is that of memory, and the layout that it then has.
fn in_memory_order(base: Value, layout: &Meta, view: &Meta) -> Result<(Value, Meta)> {
    let memory = transpose(base, &memory_order(layout.strides()));
    let holding = layout_to_hold(layout, view)?;
    let memory =
        if holding == *layout { memory } else { reinterpret::as_layout(flat(memory), &holding) };
    Ok((memory, holding))
}

fn flat(x: Value) -> Value {
    reshape(x, &[x.numel()])
}

/// The place in the storage of each element of `view`.
fn addresses(view: &Meta) -> Value {
    let start = full(&view.with_dtype(opwright_ir::DType::I64), view.offset());
    view.strides()
        .iter()
        .enumerate()
        .fold(start, |sum, (axis, &stride)| sum + iota(view.sizes(), axis) * stride)
}

/// Applies the conjugate and negative bits. Each is its own inverse, so this serves reads and
/// writes.
fn with_bits_applied(x: Value, view: &Meta) -> Value {
    let x = if view.is_conjugated() { conj(x) } else { x };
    if view.is_negated() { -x } else { x }
}

//! Cuts a view out of a storage that is already on the host, so that reading it compiles nothing.

use super::bytes;
use opwright_ir::{HostTensor, Meta, Result};

/// Up to this size, fetching a whole storage costs less than running a graph.
pub(crate) const SMALL_BYTES: i64 = 64 << 10;

/// Whether to download the storage with this layout whole, and to [`cut`] `view` out of it.
pub(crate) fn suits(layout: &Meta, view: &Meta) -> bool {
    let is_plain = layout.is_contiguous() && !view.is_conjugated() && !view.is_negated();
    // The bytes of another dtype need not be valid bools.
    let is_valid = view.dtype().is_bool() <= layout.dtype().is_bool();
    let wanted = view.numel() * view.dtype().bytes() as i64;
    let is_cheap = bytes(layout).max(wanted) <= SMALL_BYTES
        || (view.is_contiguous() && 2 * wanted >= bytes(layout));
    is_plain && is_valid && is_cheap && view.numel() > 0 && bytes(view) <= bytes(layout)
}

pub(crate) fn cut(storage: &[u8], view: &Meta) -> Result<HostTensor> {
    let width = view.dtype().bytes();
    let from = |element: i64| &storage[element as usize * width..];
    if view.is_contiguous() {
        let elements = &from(view.offset())[..view.numel() as usize * width];
        return HostTensor::from_bytes(view.dtype(), view.sizes(), elements);
    }
    let axes = view.sizes().iter().zip(view.strides());
    let places = axes.fold(vec![view.offset()], |starts, (&size, &stride)| {
        let along = |start| (0..size).map(move |index| start + index * stride);
        starts.into_iter().flat_map(along).collect()
    });
    let elements: Vec<u8> =
        places.iter().flat_map(|&place| &from(place)[..width]).copied().collect();
    HostTensor::from_bytes(view.dtype(), view.sizes(), &elements)
}

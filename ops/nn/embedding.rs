//! The gradient of an embedding, and the host kernel of `one_hot`.

use crate::prelude::{before_axes, filled};
use opwright_ir::{
    DType, Error, HostTensor, Meta, Result, Value, cast, eq, gather, scatter, select,
};

/// A table like `out`, in which each row is the sum of the `rows` that have its index, or their
/// mean if `is_mean`. Those with the index `padding`, or with one outside the table, are left out.
pub fn summed_rows(rows: Value, indices: Value, padding: i64, is_mean: bool, out: &Meta) -> Value {
    let indices = cast(indices, DType::I64);
    let indices = select(eq(indices, padding), -1, indices);
    let added = |sizes: &[i64], updates: Value| {
        scatter(filled(rows.dtype(), sizes, 0), &[0], &[indices], updates, |a, b| a + b)
    };
    if !is_mean {
        return added(out.sizes(), rows);
    }
    let counts = gather(added(&out.sizes()[..1], 1.into()), &[0], &[indices]);
    added(out.sizes(), rows / before_axes(counts, 1))
}

/// A new last axis with a 1 at each of `classes`. It is just long enough for the largest.
pub fn one_hot(classes: &HostTensor, _num_classes: i64) -> Result<HostTensor> {
    let found: &[i64] = classes.as_slice()?;
    if let Some(class) = found.iter().find(|&&class| class < 0) {
        return Err(Error::OutOfRange(format!("The class {class} is negative.")));
    }
    let count = found.iter().max().map_or(1, |largest| largest.saturating_add(1));
    let mut rows = HostTensor::zeros(DType::I64, &[classes.sizes(), &[count]].concat())?;
    let (elements, _) = rows.bytes_mut().as_chunks_mut();
    for (row, &class) in elements.chunks_exact_mut(count as usize).zip(found) {
        row[class as usize] = 1_i64.to_le_bytes();
    }
    Ok(rows)
}

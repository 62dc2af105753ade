//! The gradient of an embedding, and the host kernel of `one_hot`.

use crate::prelude::{before_axes, filled};
use opwright_ir::{
    DType, Error, HostTensor, Meta, Result, Value, cast, eq, gather, scatter, select,
};

/// A table like `out`, in which each row is the sum of the `rows` that have its index, or their
/// mean if `is_mean`. Those with the index `padding`, or with one outside the table, are left out.
pub fn summed_rows(rows: Value, indices: Value, padding: i64, is_mean: bool, out: &Meta) -> Value {
    let indices = unless_padding(indices, padding);
    let counts = is_mean.then(|| frequencies(indices, rows.dtype(), out.sizes()[0]));
    let rows = counts.map_or(rows, |counts| rows / before_axes(counts, 1));
    scatter(filled(rows.dtype(), out.sizes(), 0), &[0], &[indices], rows, |a, b| a + b)
}

/// `indices`, with −1 in place of `padding`, so that a scatter drops those.
pub(super) fn unless_padding(indices: Value, padding: i64) -> Value {
    let indices = cast(indices, DType::I64);
    select(eq(indices, padding), -1, indices)
}

/// How often each of `indices` occurs among them. They are those of a table of `rows`.
pub(super) fn frequencies(indices: Value, dtype: DType, rows: i64) -> Value {
    let counts = scatter(filled(dtype, &[rows], 0), &[0], &[indices], 1.into(), |a, b| a + b);
    gather(counts, &[0], &[indices])
}

/// A new last axis with a 1 at each of `classes`. It is just long enough for the largest.
pub fn one_hot(classes: &HostTensor, _num_classes: i64) -> Result<HostTensor> {
    let found: &[i64] = classes.as_slice()?;
    if let Some(class) = found.iter().find(|&&class| class < 0) {
        return Err(Error::OutOfRange(format!("The class {class} is negative.")));
    }
    let count = found.iter().max().map_or(1, |largest| largest.saturating_add(1));
    let mut rows = HostTensor::zeros(DType::I64, &[classes.sizes(), &[count]].concat())?;
    for (row, &class) in rows.as_mut_slice::<i64>()?.chunks_exact_mut(count as usize).zip(found) {
        row[class as usize] = 1;
    }
    Ok(rows)
}

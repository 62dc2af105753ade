//! Bags of embeddings: runs of indices whose rows are summed, averaged or reduced to their maxima.

use super::embedding::summed_rows;
use crate::indexing::sorted_places;
use crate::prelude::{before_axes, check_index, filled, or_empty};
use opwright_ir::{
    DType, Error, Meta, Result, Value, cast, check, eq, gather, ge, gt, iota, le, lt, maximum,
    minimum, narrow, ne, scatter, select, sum_over, zeros,
};

/// How the rows of a bag become one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BagMode {
    /// Their sum.
    Sum,
    /// Their mean.
    Mean,
    /// The largest of each column.
    Max,
}

impl BagMode {
    /// From ATen's number for it.
    pub fn new(code: i64) -> Result<Self> {
        let mode = usize::try_from(code)
            .ok()
            .and_then(|at| [Self::Sum, Self::Mean, Self::Max].get(at).copied());
        mode.ok_or_else(|| Error::Invalid(format!("`mode` must be 0, 1 or 2, but is {code}.")))
    }
}

/// One call of `embedding_bag`.
pub struct Bags {
    mode: BagMode,
    padding: i64,
    /// PyTorch's fast kernel alone stops at a last offset that comes before the end of the indices.
    stops_at_last_offset: bool,
    outputs: [Meta; 4],
}

/// The bag of each index: the last one that starts at or before it.
fn bag_of_each(indices: Value, starts: Value) -> Value {
    sorted_places(cast(starts, DType::I64), iota(&indices.sizes(), 0), true, None) - 1
}

/// Whether PyTorch would sum the bags with its fast kernel, which gives no bag for each index.
pub fn takes_fast_kernel(table: &Meta, weights: Option<&Meta>, padding: i64) -> bool {
    table.dtype() != DType::F64
        && padding < 0
        && table.strides()[1] == 1
        && weights.is_none_or(|weights| weights.strides() == [1])
}

impl Bags {
    /// `is_fast` is what [`takes_fast_kernel`] says.
    pub fn new(mode: BagMode, padding: i64, is_fast: bool, outputs: [&Meta; 4]) -> Self {
        let stops_at_last_offset = is_fast && mode != BagMode::Max;
        Self { mode, padding, stops_at_last_offset, outputs: outputs.map(Meta::clone) }
    }

    /// The bags' rows, the bag of each index, the bags' sizes, and where the maxima come from.
    pub fn look_up(
        &self,
        [table, indices, offsets]: [Value; 3],
        weights: Option<Value>,
    ) -> Vec<Value> {
        let (sizes, whole) = (self.outputs[0].sizes(), self.outputs[1].dtype());
        check_index(indices, table.sizes()[0]);
        check_offsets(offsets, indices.numel());
        let bags = bag_of_each(indices, narrow(offsets, 0, 0, sizes[0]));
        let counted = |bags| select(eq(cast(indices, DType::I64), self.padding), -1, bags);
        let add = |zero, bags, terms| scatter(zero, &[0], &[counted(bags)], terms, |a, b| a + b);
        let counts = add(filled(whole, &sizes[..1], 0), bags, 1.into());
        let rows = gather(table, &[0], &[indices]);
        let rows = weights.map_or(rows, |weights| rows * before_axes(weights, 1));
        let summed = if self.stops_at_last_offset { bag_of_each(indices, offsets) } else { bags };
        let sums = add(filled(rows.dtype(), sizes, 0), summed, rows);
        let (reduced, counts, sources) = match self.mode {
            BagMode::Sum => (sums, zeros(&self.outputs[2]), zeros(&self.outputs[3])),
            BagMode::Mean => {
                (sums / before_axes(cast(maximum(counts, 1), sums.dtype()), 1), counts, counts)
            }
            BagMode::Max => {
                let (peaks, sources) = maxima(rows, indices, counted(bags), sizes);
                let is_filled = before_axes(gt(counts, 0), 1);
                (select(is_filled, peaks, 0), counts, select(is_filled, cast(sources, whole), 0))
            }
        };
        vec![reduced, or_empty(cast(bags, whole), &self.outputs[1]), counts, sources]
    }
}

fn check_offsets(offsets: Value, length: i64) {
    let Some(last) = Some(offsets.numel() - 1).filter(|&last| last >= 0) else { return };
    check(eq(narrow(offsets, 0, 0, 1), 0), "The first offset must be 0.");
    check(le(offsets, length), "An offset lies beyond the indices.");
    check(
        le(narrow(offsets, 0, 0, last), narrow(offsets, 0, 1, last)),
        "The offsets must not fall.",
    );
}

/// The largest element of each bag's columns, and the first of `indices` that gives it.
fn maxima(rows: Value, indices: Value, bags: Value, sizes: &[i64]) -> (Value, Value) {
    let peaks =
        scatter(filled(rows.dtype(), sizes, f64::NEG_INFINITY), &[0], &[bags], rows, maximum);
    let is_below = lt(rows, gather(peaks, &[0], &[bags]));
    let places = select(is_below, i64::MAX, iota(&rows.sizes(), 0));
    let first = scatter(filled(DType::I64, sizes, i64::MAX), &[0], &[bags], places, minimum);
    (peaks, gather(indices, &[0], &[first]))
}

/// The bag of each index, as the forward call gave it, or else from the offsets.
pub fn saved_bags(indices: Value, offsets: Value, saved: Value) -> Value {
    if saved.numel() == indices.numel() {
        cast(saved, DType::I64)
    } else {
        bag_of_each(indices, offsets)
    }
}

/// The gradient of the bag of each index, or zero if it is in none.
fn gradient_of_each(grad: Value, bags: Value) -> Value {
    select(before_axes(ge(bags, 0) & lt(bags, grad.sizes()[0]), 1), gather(grad, &[0], &[bags]), 0)
}

/// The gradient of the table. The tensors after `grad` are the forward call's.
pub fn table_gradient(
    [grad, indices, bags, counts, sources]: [Value; 5],
    weights: Option<Value>,
    (mode, padding, by_frequency): (BagMode, i64, bool),
    out: &Meta,
) -> Value {
    let counts = before_axes(narrow(counts, 0, 0, grad.sizes()[0]), 1);
    if mode == BagMode::Max {
        let places = [select(ne(counts, 0), sources, -1), iota(&grad.sizes(), 1)];
        return scatter(filled(grad.dtype(), out.sizes(), 0), &[0, 1], &places, grad, |a, b| a + b);
    }
    let grad =
        if mode == BagMode::Mean { grad / cast(maximum(counts, 1), grad.dtype()) } else { grad };
    let rows = gradient_of_each(grad, bags);
    let rows = weights.map_or(rows, |weights| rows * before_axes(weights, 1));
    summed_rows(rows, indices, padding, by_frequency, out)
}

/// The gradient of the weight of each index.
pub fn sample_weight_gradient([grad, table, indices, bags]: [Value; 4], padding: i64) -> Value {
    let products = gradient_of_each(grad, bags) * gather(table, &[0], &[indices]);
    select(eq(cast(indices, DType::I64), padding), 0, sum_over(products, &[1]))
}

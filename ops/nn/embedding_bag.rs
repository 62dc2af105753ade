//! Bags of embeddings: runs of indices whose rows are summed, averaged or reduced to their maxima.

use super::embedding::{frequencies, unless_padding};
use crate::indexing::sorted_places;
use crate::prelude::{Block, before_axes, check_index, filled, fold_blocks, map_blocks, or_empty};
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
        let counts =
            scatter(filled(whole, &sizes[..1], 0), &[0], &[counted(bags)], 1.into(), |a, b| a + b);
        let sums = || {
            let summed = counted(if self.stops_at_last_offset {
                bag_of_each(indices, offsets)
            } else {
                bags
            });
            scatter_rows(
                filled(table.dtype(), sizes, 0),
                summed,
                |a, b| a + b,
                |block| weighted(rows_of(table, indices, block), weights, block),
            )
        };
        let (reduced, counts, sources) = match self.mode {
            BagMode::Sum => (sums(), zeros(&self.outputs[2]), zeros(&self.outputs[3])),
            BagMode::Mean => {
                (sums() / before_axes(cast(maximum(counts, 1), table.dtype()), 1), counts, counts)
            }
            BagMode::Max => {
                let (peaks, sources) = maxima(table, indices, counted(bags), sizes);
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

/// `start`, with a row combined into it for each of `places`. `rows` gives them block by block, since
/// all together can be far larger than the table and the bags.
fn scatter_rows(
    start: Value,
    places: Value,
    combine: fn(Value, Value) -> Value,
    rows: impl Fn(Block) -> Value,
) -> Value {
    fold_blocks([places.numel(), start.sizes()[1]], start, |totals, block| {
        scatter(totals, &[0], &[block.of(places, 0)], rows(block), combine)
    })
}

fn rows_of(table: Value, indices: Value, block: Block) -> Value {
    gather(table, &[0], &[block.of(indices, 0)])
}

fn weighted(rows: Value, weights: Option<Value>, block: Block) -> Value {
    weights.map_or(rows, |weights| rows * before_axes(block.of(weights, 0), 1))
}

/// The largest element of each bag's columns, and the first of `indices` that gives it.
fn maxima(table: Value, indices: Value, bags: Value, sizes: &[i64]) -> (Value, Value) {
    let rows = |block| rows_of(table, indices, block);
    let peaks = scatter_rows(filled(table.dtype(), sizes, f64::NEG_INFINITY), bags, maximum, rows);
    let first = scatter_rows(filled(DType::I64, sizes, i64::MAX), bags, minimum, |block| {
        select(
            lt(rows(block), rows_of(peaks, bags, block)),
            i64::MAX,
            before_axes(block.indices(), 1),
        )
    });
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
    let indices = unless_padding(indices, padding);
    let frequencies = by_frequency.then(|| frequencies(indices, grad.dtype(), out.sizes()[0]));
    scatter_rows(
        filled(grad.dtype(), out.sizes(), 0),
        indices,
        |a, b| a + b,
        |block| {
            let rows = weighted(gradient_of_each(grad, block.of(bags, 0)), weights, block);
            frequencies.map_or(rows, |all| rows / before_axes(block.of(all, 0), 1))
        },
    )
}

/// The gradient of the weight of each index.
pub fn sample_weight_gradient([grad, table, indices, bags]: [Value; 4], padding: i64) -> Value {
    let sums =
        map_blocks(filled(grad.dtype(), &indices.sizes(), 0), 0, table.sizes()[1], |block| {
            sum_over(
                gradient_of_each(grad, block.of(bags, 0)) * rows_of(table, indices, block),
                &[1],
            )
        });
    select(eq(cast(indices, DType::I64), padding), 0, sums)
}

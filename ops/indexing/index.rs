//! NumPy's advanced indexing, in which each index is `None`, a tensor of integers, or a mask.

use super::masks::{true_coordinates, true_count};
use crate::prelude::{
    checked_cast, fold_blocks, like, pointwise, require_indices, with_leading_ones, wrap_index,
};
use crate::view::{expanded, viewed};
use opwright_ir::{
    DType, Decomposing, Error, Meta, Result, Shaped, Tensor, Value, broadcast_along,
    broadcast_sizes, broadcast_to, cast, check, ensure, eq, gather, iota, lt, other_axes, reshape,
    scatter, select, transpose, zeros,
};

/// Whether an index selects by truth, and not by position.
pub fn is_mask(index: impl Shaped) -> bool {
    [DType::Bool, DType::U8].contains(&index.shape().0)
}

/// Whether an index is a 0-d mask. PyTorch passes over one that stands beside other indices.
pub fn is_mask_without_axes(index: impl Shaped) -> bool {
    is_mask(index) && index.shape().1.is_empty()
}

/// Which axes of a tensor are indexed, and what takes their place in the selection.
#[derive(Debug)]
pub struct Indexing {
    /// The axes that are indexed. A mask takes as many as it has.
    axes: Vec<usize>,
    /// The sizes to which the indices broadcast. A mask counts as `[1]`, for want of its values.
    batch: Vec<i64>,
    /// The sizes of the other axes.
    rest: Vec<i64>,
    /// How many of those come before the batch: none, unless the indexed axes are neighbours.
    place: usize,
    masks: usize,
}

impl Indexing {
    /// Refuses indices that do not fit `x`, or each other.
    pub fn new(x: &Meta, indices: &[Option<Meta>]) -> Result<Self> {
        ensure!(indices.iter().any(Option::is_some), "At least one index must be a tensor.");
        let width = |index: &Option<Meta>| {
            index.as_ref().filter(|&index| is_mask(index)).map_or(1, Meta::rank)
        };
        if indices.len().max(indices.iter().map(width).sum()) > x.rank() {
            return Err(Error::OutOfRange(format!("There are too many indices for {x}.")));
        }
        let (mut axes, mut batch, mut masks, mut end) = (Vec::new(), Vec::new(), 0, 0);
        let takes_axes = !indices.iter().flatten().all(is_mask_without_axes);
        for index in indices {
            let taken = end..end + width(index);
            end = taken.end;
            let Some(index) = index else { continue };
            if takes_axes && is_mask_without_axes(index) {
                continue;
            }
            if is_mask(index) {
                require_mask_fits(index, &x.sizes()[taken.clone()])?;
                masks += 1;
            } else {
                require_indices(index)?;
            }
            batch = broadcast_sizes(&batch, if is_mask(index) { &[1] } else { index.sizes() })?;
            axes.extend(taken);
        }
        if masks == 0 && !batch.contains(&0) && axes.iter().any(|&axis| x.sizes()[axis] == 0) {
            return Err(Error::OutOfRange("No index is in range for a size of 0.".into()));
        }
        let are_neighbours = axes.windows(2).all(|pair| pair[1] == pair[0] + 1);
        let place = axes.first().copied().filter(|_| are_neighbours).unwrap_or(0);
        let rest = other_axes(x.rank(), &axes).into_iter().map(|axis| x.sizes()[axis]).collect();
        Ok(Self { axes, batch, rest, place, masks })
    }

    /// One item for each axis of the selection, from those for the batch and for the other axes.
    fn arranged<T: Clone>(&self, batch: &[T], rest: &[T]) -> Vec<T> {
        [&rest[..self.place], batch, &rest[self.place..]].concat()
    }

    /// For each axis of the selection, its place in the builder's order, which has the batch first.
    fn builder_axes(&self) -> Vec<usize> {
        let all: Vec<usize> = (0..self.batch.len() + self.rest.len()).collect();
        self.arranged(&all[..self.batch.len()], &all[self.batch.len()..])
    }

    /// The output of `x[indices]`. PyTorch lays it out as for a pointwise op on `x` and the indices.
    pub fn output(&self, x: &Meta, indices: &[Option<Meta>]) -> Result<Meta> {
        ensure!(!indices.iter().flatten().any(is_mask), "The indices must be integers, not masks.");
        let steps: Vec<i64> =
            other_axes(x.rank(), &self.axes).iter().map(|&axis| x.strides()[axis]).collect();
        let strides = self.arranged(&vec![0; self.batch.len()], &steps);
        let mut operands =
            vec![x.with_geometry(&self.arranged(&self.batch, &self.rest), &strides, 0)?];
        for index in indices.iter().flatten() {
            let mut index = expanded(index, &self.batch)?;
            if index.dtype() != DType::I64 {
                index = like(&index, DType::I64, None)?;
            }
            operands.push(viewed(&index, &self.arranged(&self.batch, &vec![1; self.rest.len()]))?);
        }
        pointwise(x.dtype(), &[&operands.as_slice()])
    }

    /// The size of `values` along the batch's last axis, which is the one that masks select along.
    fn values_per_mask(&self, values: &[i64]) -> i64 {
        values.iter().rev().nth(self.rest.len() - self.place).copied().unwrap_or(1)
    }

    /// Refuses `values` unless they can be put in the selection of a tensor of `dtype`.
    pub fn require_values(
        &self,
        dtype: DType,
        indices: &[Option<Meta>],
        values: &Meta,
        accumulate: bool,
    ) -> Result<()> {
        let tensors = indices.iter().flatten().count();
        // PyTorch does this with `masked_fill`, which asks less of the value.
        if self.masks == 1 && tensors == 1 && values.numel() == 1 && !accumulate {
            return Ok(());
        }
        ensure!(!self.axes.is_empty(), "A mask must have at least one dimension.");
        ensure!(values.dtype() == dtype, "The values must be {dtype}, not {}.", values.dtype());
        let mut batch = self.batch.clone();
        if let (1.., [.., length @ 1]) = (self.masks, &mut batch[..]) {
            *length = self.values_per_mask(values.sizes());
        }
        expanded(values, &self.arranged(&batch, &self.rest)).map(drop)
    }
}

fn require_mask_fits(mask: &Meta, sizes: &[i64]) -> Result<()> {
    if mask.sizes() == sizes {
        return Ok(());
    }
    Err(Error::OutOfRange(format!(
        "The mask {mask} must have the sizes that it indexes, {sizes:?}."
    )))
}

/// The sizes of `x[indices]`, even where an axis of `x` is empty.
pub fn indexed_sizes(x: &Meta, indices: &[Option<Tensor>]) -> Result<Vec<i64>> {
    let is_indexed = |axis: usize| indices.get(axis).is_some_and(Option::is_some);
    let sizes =
        x.sizes().iter().enumerate().map(|(axis, &size)| if is_indexed(axis) { 1 } else { size });
    let x = Meta::contiguous(x.dtype(), &sizes.collect::<Vec<_>>())?;
    let indices: Vec<_> =
        indices.iter().map(|slot| slot.as_ref().map(|x| x.meta().clone())).collect();
    Ok(Indexing::new(&x, &indices)?.output(&x, &indices)?.sizes().to_vec())
}

/// `indices`, each moved to the nearest that is in range for its axis of `x`.
pub fn clamped_indices<'a>(
    ops: &'a Decomposing,
    x: &Meta,
    indices: &[Option<Tensor>],
) -> Result<Vec<Option<&'a Tensor>>> {
    ensure!(indices.len() <= x.rank(), "There are more indices than dimensions.");
    let clamped = |(slot, &size): (&Option<Tensor>, &i64)| {
        let clamp = |index: &Tensor| {
            ops.tensor("aten::clamp", [index.into(), (-size).into(), (size - 1).into()])
        };
        slot.as_ref().map(clamp).transpose()
    };
    indices.iter().zip(x.sizes()).map(clamped).collect()
}

/// `x[indices]`, with no masks.
pub fn take_at(x: Value, indices: &[Option<Value>], indexing: &Indexing, out: &Meta) -> Value {
    if out.numel() == 0 {
        return zeros(out);
    }
    let places = wrapped(x, indexing, indices.iter().flatten().copied());
    transpose(gather(x, &indexing.axes, &places), &indexing.builder_axes())
}

fn wrapped(x: Value, indexing: &Indexing, indices: impl Iterator<Item = Value>) -> Vec<Value> {
    indices.zip(&indexing.axes).map(|(index, &axis)| wrap_index(index, x.sizes()[axis])).collect()
}

/// `x` after `x[indices] = values`, or `+=` for each time that an index occurs if `accumulate`.
pub fn put_at(
    x: Value,
    indices: &[Option<Value>],
    values: Value,
    accumulate: bool,
    indexing: &Indexing,
) -> Value {
    let combine = |old: Value, new: Value| if accumulate { old + new } else { new };
    let mut indices: Vec<Value> = indices.iter().flatten().copied().collect();
    indices.retain(|&index| indexing.axes.is_empty() || !is_mask_without_axes(index));
    let given = indexing.values_per_mask(&values.sizes());
    let (batch, places) = match indices[..] {
        [mask] if is_mask(mask) && given == 1 => {
            let mask = broadcast_along(cast(mask, DType::Bool), &x.sizes(), &indexing.axes);
            return select(mask, combine(x, same_for_all(values, x.dtype(), indexing)), x);
        }
        _ if indexing.masks > 0 => unmasked(x, &indices, given, indexing),
        _ if indexing.batch.contains(&0) || x.numel() == 0 => return x,
        _ => (indexing.batch.clone(), wrapped(x, indexing, indices.into_iter())),
    };
    let (sizes, axes) = ([&batch[..], &indexing.rest].concat(), indexing.builder_axes());
    let updates = |batch: &[i64], values| {
        let values = broadcast_to(values, &indexing.arranged(batch, &indexing.rest));
        broadcast_along(values, &[batch, &indexing.rest].concat(), &axes)
    };
    let count = sizes.iter().fold(1, |count: i64, &size| count.saturating_mul(size));
    if batch.is_empty() || count <= x.numel().max(values.numel()) {
        return scatter(x, &indexing.axes, &places, updates(&batch, values), combine);
    }
    // With repeated indices, the broadcast values can be far larger than any of the tensors.
    fold_blocks([batch[0], count / batch[0]], x, |x, block| {
        let part = |whole: Value, rank: usize, axis: usize| {
            let whole = reshape(whole, &with_leading_ones(&whole.sizes(), rank));
            if whole.sizes()[axis] > 1 { block.of(whole, axis) } else { whole }
        };
        let own = [&[block.length], &batch[1..]].concat();
        let places: Vec<_> =
            places.iter().map(|&each| broadcast_to(part(each, own.len(), 0), &own)).collect();
        scatter(
            x,
            &indexing.axes,
            &places,
            updates(&own, part(values, sizes.len(), indexing.place)),
            combine,
        )
    })
}

/// `values`, which are the same for all that one mask selects, with size 1 along the mask's axes.
fn same_for_all(values: Value, dtype: DType, indexing: &Indexing) -> Value {
    if values.numel() == 1 {
        return checked_cast(reshape(values, &[]), dtype);
    }
    let sizes = |ones| indexing.arranged(&vec![1; ones], &indexing.rest);
    reshape(broadcast_to(values, &sizes(1)), &sizes(indexing.axes.len()))
}

/// The batch's sizes and an index for each axis, once masks are turned into coordinates. The
/// batch's last axis has room for all that they can select, and what is spare is out of range.
fn unmasked(
    x: Value,
    indices: &[Value],
    given: i64,
    indexing: &Indexing,
) -> (Vec<i64>, Vec<Value>) {
    let masks =
        || indices.iter().filter(|&&index| is_mask(index)).map(|&mask| cast(mask, DType::Bool));
    let mut batch = indexing.batch.clone();
    let listed = batch.pop().unwrap_or(1);
    let stated = [listed, given].into_iter().find(|&length| length != 1);
    let slots = stated.or(masks().map(Value::numel).max()).unwrap_or(0);
    batch.push(slots);

    let counts: Vec<Value> = masks().map(true_count).chain([cast(listed, DType::I64)]).collect();
    let length = counts
        .iter()
        .fold(cast(1, DType::I64), |length, &count| select(eq(count, 1), length, count));
    let broadcasts = |count: Value| eq(count, 1) | eq(count, length);
    check(
        counts.into_iter().fold(broadcasts(given.into()), |all, count| all & broadcasts(count)),
        "The number of elements that a mask selects does not fit the values, or the other indices.",
    );

    let slot = iota(&[slots], 0);
    let is_used = lt(slot, length);
    let coordinates = |&index: &Value| {
        if !is_mask(index) {
            return vec![select(is_used, cast(index, DType::I64), 0)];
        }
        let mask = cast(index, DType::Bool);
        let turn = select(eq(true_count(mask), 1), 0, slot);
        true_coordinates(mask, slots)
            .into_iter()
            .map(|found| gather(found, &[0], &[turn]))
            .collect()
    };
    let places = indices.iter().flat_map(coordinates);
    if x.numel() == 0 {
        return (batch, places.collect());
    }
    let places = wrapped(x, indexing, places);
    (batch, places.into_iter().map(|place| select(is_used, place, -1)).collect())
}

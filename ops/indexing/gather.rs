//! Reads and writes by indices along one axis: of single elements, as `gather` and `scatter` do,
//! or of whole slices, as `index_select` and `index_add` do.

use crate::prelude::{
    axis, check_index, filled, raveled, require_indices, size, with_leading_ones, with_size,
};
use opwright_ir::{
    DType, Error, Meta, Result, Shaped, Span, Value, broadcast_along, broadcast_to, cast,
    checked_div, checked_rem, ensure, full, gather, highest, iota, lowest, lt, maximum, minimum,
    move_axis, other_axes, reshape, scatter, slice, transpose, zeros,
};

/// The sizes of `x`, which counts as a vector if it is 0-d.
fn vector_sizes(x: impl Shaped) -> Vec<i64> {
    with_leading_ones(&x.shape().1, 1)
}

fn as_vector(x: Value) -> Value {
    reshape(x, &vector_sizes(x))
}

/// The block of these sizes at the start of `x`.
fn corner(x: Value, sizes: &[i64]) -> Value {
    slice(x, &sizes.iter().map(|&size| Span::stepping(0, size, 1)).collect::<Vec<_>>())
}

/// How an `index` names elements: by its values along one axis, and by position along the others.
#[derive(Debug)]
pub struct GatherIndex {
    axis: usize,
    /// The axes that need an index. Along each other one, `index` is the same throughout the
    /// tensor's size, and so whole slices are moved at once.
    indexed: Vec<usize>,
}

impl GatherIndex {
    /// Refuses an `index` that does not fit within `x` on the other axes, or within `source`.
    pub fn new(x: &Meta, dim: i64, index: &Meta, source: Option<&Meta>) -> Result<Self> {
        let axis = axis(x, dim)?;
        if let Some(source) = source {
            ensure!(source.dtype() == x.dtype(), "{x} and {source} must have one dtype.");
        }
        if index.numel() == 0 {
            return Ok(Self { axis, indexed: Vec::new() });
        }
        require_indices(index)?;
        let (own, sizes) = (vector_sizes(index), vector_sizes(x));
        let fits = |room: &[i64], free: Option<usize>| {
            own.len() == room.len()
                && (0..own.len()).all(|at| Some(at) == free || own[at] <= room[at])
        };
        ensure!(
            fits(&sizes, Some(axis)),
            "The index {index} must fit within {x}, except in dimension {axis}."
        );
        if let Some(source) = source {
            ensure!(
                fits(&vector_sizes(source), None),
                "The index {index} must fit within {source}."
            );
        }
        let is_whole = |at: usize| {
            at != axis && own[at] == sizes[at] && (own[at] == 1 || index.strides()[at] == 0)
        };
        Ok(Self { axis, indexed: (0..own.len()).filter(|&at| !is_whole(at)).collect() })
    }

    /// An index for each of the indexed axes.
    fn coordinates(&self, index: Value) -> Vec<Value> {
        let mut sizes = vector_sizes(index);
        let batch: Vec<i64> = self.indexed.iter().map(|&axis| sizes[axis]).collect();
        other_axes(sizes.len(), &self.indexed).into_iter().for_each(|axis| sizes[axis] = 1);
        let index = reshape(corner(as_vector(index), &sizes), &batch);
        let along =
            |(at, &axis): (usize, &usize)| if axis == self.axis { index } else { iota(&batch, at) };
        self.indexed.iter().enumerate().map(along).collect()
    }

    fn checked_coordinates(&self, x: Value, index: Value) -> Vec<Value> {
        let coordinates = self.coordinates(index);
        let own = self.indexed.partition_point(|&axis| axis < self.axis);
        check_index(coordinates[own], vector_sizes(x)[self.axis]);
        coordinates
    }

    /// The axes in the builder's order, which has the indexed ones first.
    fn builder_order(&self, rank: usize) -> Vec<usize> {
        [self.indexed.clone(), other_axes(rank.max(1), &self.indexed)].concat()
    }
}

/// `torch.gather`.
pub fn pick(x: Value, index: Value, places: &GatherIndex) -> Value {
    if index.numel() == 0 {
        return filled(x.dtype(), &index.sizes(), 0);
    }
    let found = gather(as_vector(x), &places.indexed, &places.checked_coordinates(x, index));
    let found = broadcast_along(found, &vector_sizes(index), &places.builder_order(x.rank()));
    reshape(found, &index.sizes())
}

/// `torch.scatter`: each element that `index` names becomes `combine(old, new)`.
pub fn place(
    x: Value,
    index: Value,
    source: Value,
    places: &GatherIndex,
    combine: impl FnOnce(Value, Value) -> Value,
) -> Value {
    if index.numel() == 0 {
        return x;
    }
    let updates =
        transpose(corner(as_vector(source), &vector_sizes(index)), &places.builder_order(x.rank()));
    let coordinates = places.checked_coordinates(x, index);
    reshape(scatter(as_vector(x), &places.indexed, &coordinates, updates, combine), &x.sizes())
}

/// `torch.scatter_reduce`.
pub fn place_reduced(
    x: Value,
    index: Value,
    source: Value,
    places: &GatherIndex,
    how: &str,
    include_self: bool,
) -> Result<Value> {
    let (start, combine): (Value, fn(Value, Value) -> Value) = match how {
        "sum" | "mean" => (0.into(), |a, b| a + b),
        "prod" => (1.into(), |a, b| a * b),
        "amax" | "max" => (lowest(x.dtype()).into(), maximum),
        "amin" | "min" => (highest(x.dtype()).into(), minimum),
        _ => return Err(Error::Invalid(format!("There is no reduction '{how}'."))),
    };
    let fill = |x: Value, with: Value, combine: fn(Value, Value) -> Value| {
        place(x, index, broadcast_to(cast(with, x.dtype()), &index.sizes()), places, combine)
    };
    let base = if include_self { x } else { fill(x, start, |_, new| new) };
    let total = place(base, index, source, places, combine);
    if how != "mean" {
        return Ok(total);
    }
    let counts = fill(full(cast(zeros(x), DType::I64), include_self), 1.into(), |a, b| a + b);
    let counts = maximum(counts, 1);
    if !x.dtype().is_integral() {
        return Ok(total / cast(counts, x.dtype()));
    }
    // The mean of integers rounds down.
    let total = cast(total, DType::I64);
    let is_rounded_up = lt(checked_rem(total, counts), 0);
    Ok(cast(checked_div(total, counts) - cast(is_rounded_up, DType::I64), x.dtype()))
}

/// The sizes of the slices of `x` along `dim` that a vector of indices names.
pub fn slice_sizes(x: &Meta, dim: i64, index: &Meta) -> Result<Vec<i64>> {
    require_indices(index)?;
    ensure!(index.rank() <= 1, "The index must be a vector, but is {index}.");
    with_size(x, dim, index.numel())
}

/// Refuses a `source` that is not one slice of `x` along `dim` for each index.
pub fn require_slices(x: &Meta, dim: i64, index: &Meta, source: &Meta) -> Result<()> {
    let sizes = slice_sizes(x, dim, index)?;
    let wanted = if x.rank() == 0 { vec![index.numel()] } else { sizes };
    ensure!(
        source.dtype() == x.dtype() && vector_sizes(source) == wanted,
        "The source must be {}{wanted:?}, but is {source}.",
        x.dtype()
    );
    Ok(())
}

/// `torch.index_select`.
pub fn take_slices(x: Value, dim: i64, index: Value, out: &Meta) -> Result<Value> {
    let axis = axis(x, dim)?;
    check_index(index, size(x, dim)?);
    let slices = gather(as_vector(x), &[axis], &[raveled(index)]);
    Ok(reshape(move_axis(slices, 0, axis), out.sizes()))
}

/// `x`, with each slice along `dim` that `index` names replaced by `combine(old, new)`. `source`
/// has a slice for each index.
pub fn put_slices(
    x: Value,
    dim: i64,
    index: Value,
    source: Value,
    combine: impl FnOnce(Value, Value) -> Value,
) -> Result<Value> {
    if source.numel() == 0 {
        return Ok(x);
    }
    let axis = axis(x, dim)?;
    check_index(index, size(x, dim)?);
    let updates = move_axis(as_vector(source), axis, 0);
    Ok(reshape(scatter(as_vector(x), &[axis], &[raveled(index)], updates, combine), &x.sizes()))
}

//! Histograms of points, which are the rows of `[.., dimensions]`.

use crate::factory::evenly_spaced;
use crate::indexing::sorted_places;
use crate::prelude::{filled, fold_blocks, raveled};
use opwright_ir::{
    DType, Element, HostTensor, Meta, Result, Scalar, Value, broadcast_along, cast, check, ensure,
    eq, gather, ge, is_finite, le, lt, max_over, min_over, minimum, narrow, ne, other_axes,
    reshape, scatter, select, sum_over,
};
use std::ops::AddAssign;

/// About how many temporaries it takes to find the bin of one point.
const BINNING_WIDTH: i64 = 8;

/// One coordinate of every point.
fn coordinate(points: Value, dimension: usize) -> Value {
    let column = narrow(points, points.rank() - 1, dimension as i64, 1);
    reshape(column, &[column.numel()])
}

/// The edges of so many equal `bins` along each dimension.
pub fn edge_outputs(points: &Meta, bins: &[i64], range: Option<&[f64]>) -> Result<Vec<Meta>> {
    let fits = points.rank() >= 2 && points.sizes().last() == Some(&(bins.len() as i64));
    ensure!(fits && bins.iter().all(|&count| count > 0), "Each dimension needs at least one bin.");
    ensure!(
        range.is_none_or(|range| range.len() == 2 * bins.len()),
        "Each dimension needs two bounds."
    );
    bins.iter().map(|count| Meta::contiguous(points.dtype(), &[count.saturating_add(1)])).collect()
}

/// The values of [`edge_outputs`]. With no `range`, they span the points.
pub fn equal_edges(points: Value, bins: &[i64], range: Option<&[f64]>) -> Vec<Value> {
    let edges = |(dimension, &count): (usize, &i64)| {
        let x = coordinate(points, dimension);
        let [low, high] = match range {
            Some(range) => [0, 1].map(|end| cast(range[2 * dimension + end], x.dtype())),
            None if x.numel() == 0 => [0, 1].map(|end| cast(end, x.dtype())),
            None => [min_over(x, &[0]), max_over(x, &[0])],
        };
        check(
            is_finite(low) & is_finite(high) & le(low, high),
            "The range must be finite, and rise.",
        );
        let margin = cast(select(eq(low, high), 0.5, 0.0), x.dtype());
        evenly_spaced(low - margin, high + margin, count + 1)
    };
    bins.iter().enumerate().map(edges).collect()
}

/// How many bins lie between the `edges` of each dimension.
pub fn bin_counts(points: &Meta, edges: &[Meta], weight: Option<&Meta>) -> Result<Vec<i64>> {
    let fits = |x: &Meta| x.rank() == 1 && x.dtype() == points.dtype();
    ensure!(edges.iter().all(fits), "The edges must be vectors of the points' dtype.");
    let bins: Vec<i64> = edges.iter().map(|x| x.numel() - 1).collect();
    edge_outputs(points, &bins, None)?;
    let fits =
        |x: &Meta| x.dtype() == points.dtype() && x.sizes() == &points.sizes()[..points.rank() - 1];
    ensure!(
        !bins.is_empty() && weight.is_none_or(fits),
        "There must be one weight for each point."
    );
    Ok(bins)
}

/// The weight in each bin, or its density. The last bin along a dimension includes its far edge.
pub fn bin_totals(
    points: Value,
    edges: &[Value],
    weight: Option<Value>,
    is_density: bool,
    out: &Meta,
) -> Value {
    let (all, count) = (other_axes(out.rank(), &[]), points.numel() / edges.len() as i64);
    let (points, weight) = (reshape(points, &[count, edges.len() as i64]), weight.map(raveled));
    let totals = fold_blocks(
        [count, BINNING_WIDTH],
        filled(out.dtype(), out.sizes(), 0),
        |totals, block| {
            let bin = |(dimension, &edges): (usize, &Value)| {
                let (x, last) = (coordinate(block.of(points, 0), dimension), edges.numel() - 1);
                let edge = |at: i64| gather(edges, &[0], &[cast(at, DType::I64)]);
                let found = minimum(sorted_places(edges, x, true, None), last) - 1;
                select(ge(x, edge(0)) & le(x, edge(last)), found, -1)
            };
            let bins: Vec<_> = edges.iter().enumerate().map(bin).collect();
            scatter(
                totals,
                &all,
                &bins,
                weight.map_or(1.into(), |weight| block.of(weight, 0)),
                |a, b| a + b,
            )
        },
    );
    let per_width = |density: Value, (axis, &edges): (usize, &Value)| {
        let [near, far] = [0, 1].map(|start| narrow(edges, 0, start, edges.numel() - 1));
        density / broadcast_along(far - near, out.sizes(), &[axis])
    };
    if is_density {
        edges.iter().enumerate().fold(totals / sum_over(totals, &all), per_width)
    } else {
        totals
    }
}

/// `torch.histc`. Equal bounds stand for those of `x`.
pub fn equal_bin_counts(x: Value, bins: i64, low: Value, high: Value) -> Value {
    let dtype = if x.dtype().is_int() { DType::F64 } else { x.dtype().widened() };
    let ([x, low, high], given) = ([raveled(x), low, high].map(|x| cast(x, dtype)), x.dtype());
    let is_open = eq(low, high) & (x.numel() > 0);
    let (low, high) =
        (select(is_open, min_over(x, &[0]), low), select(is_open, max_over(x, &[0]), high));
    let is_range = ne(low, high);
    let (low, high) = (select(is_range, low, low - 1), select(is_range, high, high + 1));
    check(is_finite(low) & is_finite(high) & lt(low, high), "The range must be finite, and rise.");
    let counts =
        fold_blocks([x.numel(), BINNING_WIDTH], filled(DType::I64, &[bins], 0), |counts, block| {
            let x = block.of(x, 0);
            let bin = minimum(cast((x - low) * bins / (high - low), DType::I64), bins - 1);
            scatter(counts, &[0], &[select(ge(x, low) & le(x, high), bin, -1)], 1.into(), |a, b| {
                a + b
            })
        });
    cast(counts, given)
}

/// For each number from 0, how often it occurs, or the sum of its weights.
pub fn bincount(
    x: &HostTensor,
    weights: Option<&HostTensor>,
    minlength: i64,
) -> Result<HostTensor> {
    let bins = || x.scalars().map(Scalar::to_i64);
    ensure!(bins().all(|bin| bin >= 0), "The elements must not be negative.");
    let length = bins().map(|bin| bin.saturating_add(1)).fold(minlength, i64::max);
    match weights.filter(|_| bins().len() > 0) {
        None => totals(length, bins().map(|bin| (bin, 1_i64))),
        Some(weights) if weights.dtype() == DType::F32 => {
            totals(length, bins().zip(weights.as_slice::<f32>()?.iter().copied()))
        }
        Some(weights) => totals(length, bins().zip(weights.scalars().map(Scalar::to_f64))),
    }
}

fn totals<T: Element + AddAssign>(
    length: i64,
    terms: impl Iterator<Item = (i64, T)>,
) -> Result<HostTensor> {
    let mut totals = HostTensor::zeros(T::DTYPE, &[length])?;
    let sums = totals.as_mut_slice::<T>()?;
    terms.for_each(|(bin, term)| sums[bin as usize] += term);
    Ok(totals)
}

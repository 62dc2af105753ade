//! Host kernels that drop the elements or slices that repeat.

use crate::prelude::wrap_dim;
use opwright_ir::{DType, HostTensor, Result, Scalar, dense_strides, encode, ensure, try_vec};

type Runs = (HostTensor, HostTensor, HostTensor);

/// The key of every NaN, which comes last and repeats nothing.
const NAN: u64 = u64::MAX;

const SIGN: u64 = 1 << 63;

/// An integer that is ordered as `number` is.
fn key(number: Scalar) -> u64 {
    match number {
        Scalar::Float(float) if float.is_nan() => NAN,
        // Both zeros get the key of the positive one.
        Scalar::Float(float) => {
            if float < 0.0 {
                !float.to_bits()
            } else {
                float.to_bits() | SIGN
            }
        }
        _ => number.to_i64().cast_unsigned() ^ SIGN,
    }
}

/// Ids are the usual input, and for them a `Scalar` would cost as much as the sort does.
fn keys_of(x: &HostTensor) -> Result<Vec<u64>> {
    match x.dtype() {
        DType::I64 => try_vec(x.as_slice::<i64>()?.iter().map(|id| id.cast_unsigned() ^ SIGN)),
        _ => try_vec(x.scalars().map(key)),
    }
}

/// An element of `x` that has this key.
fn element_with(key: u64, x: &HostTensor) -> Scalar {
    match key {
        _ if !x.dtype().is_float() => Scalar::Int((key ^ SIGN).cast_signed()),
        SIGN => x.scalars().find(|number| number.to_f64() == 0.0).unwrap_or(Scalar::Float(0.0)),
        _ => Scalar::Float(f64::from_bits(if key > SIGN { key ^ SIGN } else { !key })),
    }
}

/// The distinct elements in rising order, the place of each element among them, and their counts.
pub fn unique(x: &HostTensor, return_inverse: bool, return_counts: bool) -> Result<Runs> {
    if return_inverse {
        return runs_of_elements(x, true, [true, return_counts]);
    }
    // Keys are sorted twice as fast without their indices.
    let (mut keys, dtype) = (keys_of(x)?, x.dtype());
    keys.sort_unstable();
    let runs = keys.chunk_by(|&a, &b| a == b && !(dtype.is_float() && a == NAN));
    let count = runs.clone().count() as i64;
    let mut values = HostTensor::zeros(dtype, &[count])?;
    let mut counts = HostTensor::zeros(DType::I64, &[if return_counts { count } else { 0 }])?;
    for (slot, run) in values.bytes_mut().chunks_exact_mut(dtype.bytes()).zip(runs.clone()) {
        match dtype {
            DType::I64 => slot[..8].copy_from_slice(&(run[0] ^ SIGN).to_le_bytes()),
            _ => slot.copy_from_slice(&encode(dtype, element_with(run[0], x))),
        }
    }
    counts.as_mut_slice()?.iter_mut().zip(runs).for_each(|(slot, run)| *slot = run.len() as i64);
    Ok((values, HostTensor::zeros(DType::I64, &[0])?, counts))
}

/// As [`unique`], but only neighbours count as repeats.
pub fn unique_consecutive(
    x: &HostTensor,
    return_inverse: bool,
    return_counts: bool,
    dim: Option<i64>,
) -> Result<Runs> {
    match dim {
        Some(dim) => consecutive_slices(x, dim),
        None => runs_of_elements(x, false, [return_inverse, return_counts]),
    }
}

/// As [`unique`], for whole slices along `dim`.
pub fn unique_slices(x: &HostTensor, dim: i64) -> Result<Runs> {
    runs_of_slices(x, dim, true)
}

/// As [`unique_consecutive`], for whole slices along `dim`.
pub fn consecutive_slices(x: &HostTensor, dim: i64) -> Result<Runs> {
    runs_of_slices(x, dim, false)
}

/// The inverse or the counts are empty if they are not wanted.
fn runs_of_elements(
    x: &HostTensor,
    sorts: bool,
    [wants_inverse, wants_counts]: [bool; 2],
) -> Result<Runs> {
    let mut items = try_vec(x.scalars().map(key).enumerate())?;
    if sorts {
        // Ties are quicker to leave in any order, and only that of the NaNs shows.
        items.sort_unstable_by_key(|&(_, key)| key);
        let numbers = items.partition_point(|&(_, key)| key != NAN);
        items[numbers..].sort_unstable();
    }
    let is_float = x.dtype().is_float();
    let runs = items.chunk_by(|a, b| a.1 == b.1 && !(is_float && a.1 == NAN));
    let inverse_sizes = if wants_inverse { x.sizes() } else { &[0] };
    let (firsts, inverse, counts) = summarized(runs, inverse_sizes, wants_counts)?;
    Ok((taken(x, &[items.len() as i64], 0, &firsts)?, inverse, counts))
}

fn runs_of_slices(x: &HostTensor, dim: i64, sorts: bool) -> Result<Runs> {
    let (sizes, axis) = (x.sizes(), wrap_dim(dim, x.sizes().len())?);
    ensure!((0..sizes.len()).all(|at| at == axis || sizes[at] > 0), "Only `dim` can be empty.");
    let (count, inner) = (sizes[axis] as usize, sizes[axis + 1..].iter().product::<i64>() as usize);
    let length = sizes[..axis].iter().product::<i64>() as usize * inner;
    let mut keys = try_vec(std::iter::repeat_n(0, count * length))?;
    for (place, number) in x.scalars().enumerate() {
        let (outer, slice) = (place / inner / count, place / inner % count);
        keys[slice * length + outer * inner + place % inner] = key(number);
    }
    let mut items = try_vec(keys.chunks(length).enumerate())?;
    if sorts {
        items.sort_unstable_by_key(|&(index, keys)| (keys, index));
    }
    let is_float = x.dtype().is_float();
    let runs = items.chunk_by(|a, b| a.1 == b.1 && !(is_float && a.1.contains(&NAN)));
    let (firsts, inverse, counts) = summarized(runs, &[count as i64], true)?;
    Ok((taken(x, sizes, axis, &firsts)?, inverse, counts))
}

/// For runs of items with their indices: the first index in each, the run of each index, and the
/// runs' lengths.
fn summarized<'a, K: 'a>(
    runs: impl Iterator<Item = &'a [(usize, K)]> + Clone,
    inverse_sizes: &[i64],
    wants_counts: bool,
) -> Result<(Vec<usize>, HostTensor, HostTensor)> {
    let count = runs.clone().count();
    let mut firsts = try_vec(std::iter::repeat_n(0, count))?;
    let mut inverse = HostTensor::zeros(DType::I64, inverse_sizes)?;
    let mut counts = HostTensor::zeros(DType::I64, &[if wants_counts { count as i64 } else { 0 }])?;
    let (places, lengths) = (inverse.as_mut_slice::<i64>()?, counts.as_mut_slice::<i64>()?);
    for (number, run) in runs.enumerate() {
        firsts[number] = run.iter().map(|item| item.0).min().unwrap_or(0);
        if wants_counts {
            lengths[number] = run.len() as i64;
        }
        if !places.is_empty() {
            run.iter().for_each(|item| places[item.0] = number as i64);
        }
    }
    Ok((firsts, inverse, counts))
}

/// The slices at `indices` along `axis`, of `x` when it is read with `sizes`.
fn taken(x: &HostTensor, sizes: &[i64], axis: usize, indices: &[usize]) -> Result<HostTensor> {
    let own = [&sizes[..axis], &[indices.len() as i64], &sizes[axis + 1..]].concat();
    let mut result = HostTensor::zeros(x.dtype(), &own)?;
    let width = sizes[axis + 1..].iter().product::<i64>() as usize * x.dtype().bytes();
    let blocks = x.bytes().chunks((sizes[axis] as usize * width).max(1));
    let sources =
        blocks.flat_map(|block| indices.iter().map(move |at| &block[at * width..][..width]));
    result
        .bytes_mut()
        .chunks_exact_mut(width)
        .zip(sources)
        .for_each(|(to, from)| to.copy_from_slice(from));
    Ok(result)
}

/// The strides of a tensor whose slices along `dim` are each contiguous.
pub fn outermost_strides(sizes: &[i64], dim: i64) -> Result<Vec<i64>> {
    let (first, mut order) = (wrap_dim(dim, sizes.len())?, Vec::from_iter(0..sizes.len()));
    order.sort_by_key(|&axis| axis != first);
    Ok(dense_strides(sizes, &order))
}

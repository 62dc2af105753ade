//! Host kernels that drop the elements or slices that repeat.

use crate::prelude::wrap_dim;
use opwright_ir::{DType, HostTensor, Result, Scalar, dense_strides, ensure};
use std::cmp::Ordering;

type Runs = (HostTensor, HostTensor, HostTensor);

/// The distinct elements in rising order, the place of each element among them, and their counts.
pub fn unique(x: &HostTensor, return_inverse: bool, return_counts: bool) -> Result<Runs> {
    let elements: Vec<Scalar> = x.scalars().collect();
    let mut order: Vec<usize> = (0..elements.len()).collect();
    order.sort_by(|&a, &b| rising(elements[a], elements[b]));
    runs(x, &order, return_inverse, return_counts)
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
        None => runs(x, &Vec::from_iter(0..x.scalars().len()), return_inverse, return_counts),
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

fn runs_of_slices(x: &HostTensor, dim: i64, sorts: bool) -> Result<Runs> {
    let (mut sizes, axis) = (x.sizes().to_vec(), wrap_dim(dim, x.sizes().len())?);
    ensure!((0..sizes.len()).all(|at| at == axis || sizes[at] > 0), "Only `dim` can be empty.");
    let (count, inner) = (sizes[axis] as usize, sizes[axis + 1..].iter().product::<i64>() as usize);
    let mut slices = vec![Vec::new(); count];
    x.scalars().enumerate().for_each(|(place, each)| slices[place / inner % count].push(each));
    let mut order = Vec::from_iter(0..count);
    if sorts {
        let first_difference = |a: usize, b: usize| {
            slices[a]
                .iter()
                .zip(&slices[b])
                .map(|(&a, &b)| rising(a, b))
                .find(|order| order.is_ne())
        };
        order.sort_by(|&a, &b| first_difference(a, b).unwrap_or(Ordering::Equal));
    }
    let are_equal =
        |&a: &usize, &b: &usize| slices[a].iter().zip(&slices[b]).all(|(&a, &b)| is_repeat(a, b));
    let (firsts, inverse, counts) = grouped(&order, are_equal);
    let blocks = 0..slices.first().map_or(0, |slice| slice.len() / inner);
    let block = |at: usize| {
        firsts
            .iter()
            .map(|&first| &slices[first])
            .flat_map(move |slice| &slice[at * inner..][..inner])
    };
    sizes[axis] = firsts.len() as i64;
    Ok((
        HostTensor::from_scalars(
            x.dtype(),
            &sizes,
            &blocks.flat_map(block).copied().collect::<Vec<_>>(),
        )?,
        HostTensor::from_slice(&[count as i64], &inverse)?,
        HostTensor::from_slice(&[sizes[axis]], &counts)?,
    ))
}

fn is_repeat(a: Scalar, b: Scalar) -> bool {
    rising(a, b).is_eq() && !a.to_f64().is_nan()
}

/// The first item of each run in `order`, the run of each item, and the runs' lengths.
fn grouped(
    order: &[usize],
    are_equal: impl FnMut(&usize, &usize) -> bool,
) -> (Vec<usize>, Vec<i64>, Vec<i64>) {
    let (mut firsts, mut inverse, mut counts) = (Vec::new(), vec![0; order.len()], Vec::new());
    for (number, run) in (0_i64..).zip(order.chunk_by(are_equal)) {
        firsts.push(run[0]);
        counts.push(run.len() as i64);
        run.iter().for_each(|&place| inverse[place] = number);
    }
    (firsts, inverse, counts)
}

/// NaN comes last.
fn rising(a: Scalar, b: Scalar) -> Ordering {
    match (a, b) {
        (Scalar::Float(a), Scalar::Float(b)) => {
            a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
        }
        _ => a.to_i64().cmp(&b.to_i64()),
    }
}

/// The runs of equal elements, when `x` is read in `order`. What is not wanted is empty.
fn runs(x: &HostTensor, order: &[usize], wants_inverse: bool, wants_counts: bool) -> Result<Runs> {
    let elements: Vec<Scalar> = x.scalars().collect();
    let (firsts, inverse, counts) = grouped(order, |&a, &b| is_repeat(elements[a], elements[b]));
    let values: Vec<Scalar> = firsts.into_iter().map(|first| elements[first]).collect();
    let (length, nothing) = ([values.len() as i64], || HostTensor::zeros(DType::I64, &[0]));
    Ok((
        HostTensor::from_scalars(x.dtype(), &length, &values)?,
        if wants_inverse { HostTensor::from_slice(x.sizes(), &inverse) } else { nothing() }?,
        if wants_counts { HostTensor::from_slice(&length, &counts) } else { nothing() }?,
    ))
}

/// The strides of a tensor whose slices along `dim` are each contiguous.
pub fn outermost_strides(sizes: &[i64], dim: i64) -> Result<Vec<i64>> {
    let (first, mut order) = (wrap_dim(dim, sizes.len())?, Vec::from_iter(0..sizes.len()));
    order.sort_by_key(|&axis| axis != first);
    Ok(dense_strides(sizes, &order))
}

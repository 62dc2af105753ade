//! Kernels that count values, or drop those that repeat.

use opwright_ir::{DType, HostTensor, Result, Scalar, ensure};
use std::cmp::Ordering;

/// For each number from 0, how often it occurs, or the sum of its weights.
pub fn bincount(
    x: &HostTensor,
    weights: Option<&HostTensor>,
    minlength: i64,
) -> Result<HostTensor> {
    let bins: Vec<i64> = x.scalars().map(Scalar::to_i64).collect();
    ensure!(bins.iter().all(|&bin| bin >= 0), "The elements must not be negative.");
    let length = bins.iter().map(|bin| bin.saturating_add(1)).fold(minlength, i64::max);
    let dtype = weights.filter(|_| !bins.is_empty()).map(HostTensor::dtype);
    let dtype =
        dtype.map_or(DType::I64, |dtype| if dtype == DType::F32 { dtype } else { DType::F64 });
    // This refuses a length for which there is no memory.
    let mut sums = vec![0.0; HostTensor::zeros(dtype, &[length])?.scalars().len()];
    let mut weights = weights.map(HostTensor::scalars);
    for bin in bins {
        sums[bin as usize] += weights.as_mut().and_then(Iterator::next).map_or(1.0, Scalar::to_f64);
    }
    HostTensor::from_scalars(
        dtype,
        &[length],
        &sums.into_iter().map(Scalar::Float).collect::<Vec<_>>(),
    )
}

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
    _dim: Option<i64>,
) -> Result<Runs> {
    runs(x, &Vec::from_iter(0..x.scalars().len()), return_inverse, return_counts)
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
    let (mut values, mut inverse, mut counts) = (Vec::new(), vec![0; order.len()], Vec::new());
    let are_equal = |&a: &usize, &b: &usize| {
        rising(elements[a], elements[b]).is_eq() && !elements[a].to_f64().is_nan()
    };
    for (number, run) in (0_i64..).zip(order.chunk_by(are_equal)) {
        values.push(elements[run[0]]);
        counts.push(run.len() as i64);
        run.iter().for_each(|&place| inverse[place] = number);
    }
    let (length, nothing) = ([values.len() as i64], || HostTensor::zeros(DType::I64, &[0]));
    Ok((
        HostTensor::from_scalars(x.dtype(), &length, &values)?,
        if wants_inverse { HostTensor::from_slice(x.sizes(), &inverse) } else { nothing() }?,
        if wants_counts { HostTensor::from_slice(&length, &counts) } else { nothing() }?,
    ))
}

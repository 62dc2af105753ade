//! Whether a tensor agrees with PyTorch's, and where it first does not.

use crate::outcome::{RecordedTensor, Values, magnitudes, sorted_parts, spell};
use anyhow::{Result, bail, ensure};
use opwright_ir::{DType, HostTensor, Meta, Scalar};

/// The Kolmogorov–Smirnov bound. Two samples of size n from one distribution are further apart than
/// this ÷ sqrt(n / 2) about once in 20,000.
const CRITICAL_DISTANCE: f64 = 2.3;

/// How far an element may lie from PyTorch's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    relative: f64,
    absolute: f64,
}

impl Tolerance {
    /// That of `torch.testing.assert_close`.
    pub fn of(dtype: DType) -> Self {
        let (relative, absolute) = match dtype.real() {
            DType::F16 => (1e-3, 1e-5),
            DType::BF16 => (1.6e-2, 1e-5),
            DType::F32 => (1.3e-6, 1e-5),
            DType::F64 => (1e-7, 1e-7),
            _ => (0.0, 0.0),
        };
        Self { relative, absolute }
    }

    /// The same bound, both relative and absolute.
    pub fn uniform(bound: f64) -> Self {
        Self { relative: bound, absolute: bound }
    }

    /// The looser of the two, in each bound.
    pub fn or(self, other: Self) -> Self {
        Self {
            relative: self.relative.max(other.relative),
            absolute: self.absolute.max(other.absolute),
        }
    }

    fn around(self, magnitude: f64) -> f64 {
        self.absolute + self.relative * magnitude
    }

    /// Integers, bools, NaN and the infinities are exact whatever the tolerance.
    fn allows(self, ours: Scalar, theirs: Scalar) -> bool {
        if ours.dtype().is_integral() {
            return ours == theirs;
        }
        let parts = [(ours.to_f64(), theirs.to_f64()), (ours.imaginary(), theirs.imaginary())];
        let finite = parts.map(|(_, theirs)| if theirs.is_finite() { theirs } else { 0.0 });
        let bound = self.around(finite[0].hypot(finite[1]));
        parts.into_iter().all(|(ours, theirs)| {
            ours == theirs || (ours.is_nan() && theirs.is_nan()) || (ours - theirs).abs() <= bound
        })
    }
}

/// Compares the dtype, the sizes and the strides, except those of empty tensors and of axes of size
/// 1.
pub fn metadata(ours: &Meta, theirs: &RecordedTensor) -> Result<()> {
    let RecordedTensor { dtype, sizes, strides, .. } = theirs;
    let same_shape = ours.dtype().name() == dtype && ours.sizes() == sizes;
    ensure!(same_shape, "it is {ours}, and PyTorch's is {dtype}{sizes:?}");
    let mut axes = itertools::izip!(sizes, ours.strides(), strides);
    ensure!(
        ours.numel() == 0 || axes.all(|(&size, ours, theirs)| size == 1 || ours == theirs),
        "the strides of {ours} are {:?}, and PyTorch's are {strides:?}",
        ours.strides()
    );
    Ok(())
}

/// Compares the elements, or their distribution.
pub fn values(ours: &HostTensor, theirs: &Values, tolerance: Tolerance) -> Result<()> {
    let numbers = theirs.numbers()?;
    let agree = |ours: &HostTensor| {
        elements(ours, &HostTensor::from_scalars(ours.dtype(), ours.sizes(), &numbers)?, tolerance)
    };
    match theirs {
        Values::Elements(_) => agree(ours),
        Values::Magnitudes(_) => agree(&magnitudes(ours)?),
        Values::Quantiles(_) => distribution(&sorted_parts(ours), &numbers, tolerance),
    }
}

/// Compares two tensors of one dtype and size, element by element.
pub fn elements(ours: &HostTensor, theirs: &HostTensor, tolerance: Tolerance) -> Result<()> {
    let pairs = ours.scalars().zip(theirs.scalars()).enumerate();
    let mut differing = pairs.filter(|&(_, (ours, theirs))| !tolerance.allows(ours, theirs));
    let Some((position, (our, their))) = differing.next() else { return Ok(()) };
    bail!(
        "element {:?} is {}, and PyTorch's is {} ({} of {} differ)",
        index_of(position, ours.sizes()),
        spell(our, ours.dtype()),
        spell(their, ours.dtype()),
        differing.count() + 1,
        ours.scalars().len()
    )
}

fn index_of(position: usize, sizes: &[i64]) -> Vec<i64> {
    let inner = |axis: usize| sizes[axis + 1..].iter().product::<i64>();
    (0..sizes.len()).map(|axis| position as i64 / inner(axis) % sizes[axis]).collect()
}

/// The two-sample test, taken at PyTorch's quantiles. A quantile that many elements equal covers
/// a range of levels, so that discrete distributions pass too.
fn distribution(sorted: &[f64], quantiles: &[Scalar], tolerance: Tolerance) -> Result<()> {
    if quantiles.iter().all(|quantile| quantile.to_f64().is_finite()) {
        ensure!(
            sorted.iter().all(|real| real.is_finite()),
            "an element is not finite, and PyTorch's all are"
        );
    }
    let count = sorted.len() as f64;
    let slack = CRITICAL_DISTANCE * (2.0 / count).sqrt();
    for (index, quantile) in quantiles.iter().map(|quantile| quantile.to_f64()).enumerate() {
        if !quantile.is_finite() {
            continue;
        }
        let level = index as f64 / (quantiles.len() - 1) as f64;
        let margin = tolerance.around(quantile.abs());
        let below = sorted.iter().filter(|&&real| real < quantile - margin).count() as f64 / count;
        let up_to = sorted.iter().filter(|&&real| real <= quantile + margin).count() as f64 / count;
        ensure!(
            (below - slack..=up_to + slack).contains(&level),
            "PyTorch's {level:.2} quantile is {quantile}, but {below:.2} of the elements are less \
            and {:.2} are greater",
            1.0 - up_to
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vector(elements: impl IntoIterator<Item = f32>) -> HostTensor {
        let elements: Vec<f32> = elements.into_iter().collect();
        HostTensor::from_slice(&[elements.len() as i64], &elements).unwrap()
    }

    fn agree(ours: &HostTensor, theirs: &Values) -> bool {
        values(ours, theirs, Tolerance::of(DType::F32)).is_ok()
    }

    #[test]
    fn what_is_not_finite_must_be_exact() {
        let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 0.0];
        for (ours, theirs) in itertools::iproduct!(special, special) {
            let same = ours.to_bits() == theirs.to_bits();
            assert_eq!(agree(&vector([ours]), &Values::elements(&vector([theirs]))), same);
        }
    }

    #[test]
    fn the_first_difference_is_named() {
        let ours = HostTensor::from_slice(&[2, 2], &[1.000001_f32, 2.0, 3.001, 5.0]).unwrap();
        let error =
            values(&ours, &Values::Elements("1 2 3 4".to_owned()), Tolerance::of(DType::F32));
        let message = "element [1, 0] is 3.001, and PyTorch's is 3.0 (2 of 4 differ)";
        assert_eq!(error.unwrap_err().to_string(), message);
    }

    #[test]
    fn integers_have_no_tolerance() {
        let ours = HostTensor::from_slice(&[1], &[i64::MAX - 1]).unwrap();
        let theirs = Values::Elements(i64::MAX.to_string());
        assert!(values(&ours, &theirs, Tolerance::uniform(0.5)).is_err());
    }

    #[test]
    fn recorded_text_gives_complex_elements_back() {
        let parts = [[0.1_f32, -1e-20], [f32::NAN, f32::NAN], [-0.0, f32::NEG_INFINITY]];
        let tensor = HostTensor::from_slice(&[3], &parts).unwrap();
        values(&tensor, &Values::elements(&tensor), Tolerance::uniform(0.0)).unwrap();
    }

    #[test]
    fn another_distribution_is_told_apart() {
        let drawn = |shape: fn(f32) -> f32| vector((0..4096).map(|at| shape(at as f32 / 4096.0)));
        let uniform = Values::quantiles(&drawn(|u| u));
        assert!(agree(&drawn(|u| 1.01 - u), &uniform));
        assert!(!agree(&drawn(|u| u * 1.2), &uniform));
        assert!(!agree(&drawn(|u| u.round()), &uniform));
        assert!(!agree(&drawn(|u| if u == 0.0 { f32::NAN } else { u }), &uniform));
        let coin = Values::quantiles(&drawn(|u| f32::from(u < 0.3)));
        assert!(agree(&drawn(|u| f32::from(u > 0.69)), &coin));
        assert!(!agree(&drawn(|u| f32::from(u > 0.3)), &coin));
    }

    #[test]
    fn only_strides_that_lead_somewhere_count() {
        let fits = |sizes: [i64; 2], strides: [i64; 2]| {
            let (sizes, strides, dtype) = (sizes.to_vec(), strides.to_vec(), "f32".to_owned());
            let ours = Meta::contiguous(DType::F32, &sizes).unwrap();
            metadata(&ours, &RecordedTensor { dtype, sizes, strides, alias: None, values: None })
                .is_ok()
        };
        assert!(fits([1, 3], [7, 1]) && fits([0, 3], [1, 5]));
        assert!(!fits([2, 3], [1, 2]));
    }
}

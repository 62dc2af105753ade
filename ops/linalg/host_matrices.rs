//! A host tensor as matrices in double precision, by columns, and back.

#![cfg(feature = "linalg")]

use super::matrices::matrix_sizes;
use opwright_ir::{DType, Error, HostTensor, Result, Scalar, contiguous_strides, element_count};
use opwright_linalg::{Lapack64, c64};

/// What a host kernel computes in.
pub(super) trait Double: Lapack64 + Copy + Default {
    fn from_scalar(x: Scalar) -> Self;
    fn to_scalar(self) -> Scalar;
}

impl Double for f64 {
    fn from_scalar(x: Scalar) -> Self {
        x.to_f64()
    }

    fn to_scalar(self) -> Scalar {
        Scalar::Float(self)
    }
}

impl Double for c64 {
    fn from_scalar(x: Scalar) -> Self {
        Self::new(x.to_f64(), x.imaginary())
    }

    fn to_scalar(self) -> Scalar {
        Scalar::Complex(self.re, self.im)
    }
}

/// A batch of matrices, each by columns.
pub(super) struct Matrices<T> {
    pub batch: Vec<i64>,
    pub rows: usize,
    pub columns: usize,
    elements: Vec<T>,
}

impl<T: Double> Matrices<T> {
    pub fn zeros(batch: &[i64], rows: usize, columns: usize) -> Result<Self> {
        let elements = zeros_for(&[batch, &[rows as i64, columns as i64]].concat())?;
        Ok(Self { batch: batch.to_vec(), rows, columns, elements })
    }

    pub fn of(x: &HostTensor) -> Result<Self> {
        let (batch, rows, columns) = matrix_sizes(x);
        Self::read(x, &batch, rows as usize, columns as usize)
    }

    /// `x` must have as many elements as these sizes.
    pub fn read(x: &HostTensor, batch: &[i64], rows: usize, columns: usize) -> Result<Self> {
        let mut own = Self::zeros(batch, rows, columns)?;
        for (place, x) in places(own.elements.len(), rows, columns).zip(x.scalars()) {
            own.elements[place] = T::from_scalar(x);
        }
        Ok(own)
    }

    pub fn matrix(&mut self, index: usize) -> &mut [T] {
        let length = self.rows * self.columns;
        &mut self.elements[index * length..][..length]
    }

    /// The matrices that have elements.
    pub fn each(&mut self) -> impl Iterator<Item = &mut [T]> {
        self.elements.chunks_mut((self.rows * self.columns).max(1))
    }

    /// A tensor with the sizes of the batch, and then `sizes`.
    pub fn to_tensor(&self, dtype: DType, sizes: &[usize]) -> Result<HostTensor> {
        let sizes =
            Vec::from_iter(self.batch.iter().copied().chain(sizes.iter().map(|&size| size as i64)));
        let mut tensor = HostTensor::zeros(dtype, &sizes)?;
        let sources = places(self.elements.len(), self.rows, self.columns);
        for (bytes, place) in tensor.bytes_mut().chunks_mut(dtype.bytes()).zip(sources) {
            bytes.copy_from_slice(&opwright_ir::encode(dtype, self.elements[place].to_scalar()));
        }
        Ok(tensor)
    }
}

/// Where each element of row-major matrices lies among those by columns.
fn places(count: usize, rows: usize, columns: usize) -> impl Iterator<Item = usize> {
    let starts =
        (0..count).step_by((rows * columns).max(1)).flat_map(move |start| start..start + rows);
    starts.flat_map(move |start| (0..columns).map(move |column| start + column * rows))
}

pub(super) fn zeros_for<T: Clone + Default>(sizes: &[i64]) -> Result<Vec<T>> {
    let (count, mut zeros) = (element_count(sizes)? as usize, Vec::new());
    zeros
        .try_reserve_exact(count)
        .map_err(|_| Error::Invalid(format!("There is no memory for the sizes {sizes:?}.")))?;
    zeros.resize(count, T::default());
    Ok(zeros)
}

/// For each matrix of `batch`, its index in the `own` batch that was broadcast to that.
pub(super) fn broadcast_indices(own: &[i64], batch: &[i64]) -> impl Iterator<Item = usize> + use<> {
    let axes = own.iter().copied().zip(contiguous_strides(own)).rev();
    let axes = Vec::from_iter(axes.zip(contiguous_strides(batch).into_iter().rev()));
    let index = move |at: i64| {
        axes.iter().map(|((size, own), all)| at / all % size * own).sum::<i64>() as usize
    };
    (0..batch.iter().product()).map(index)
}

pub(super) fn refusal(error: opwright_linalg::Error) -> Error {
    let kind =
        if error == opwright_linalg::Error::NoConvergence { Error::LinAlg } else { Error::Invalid };
    kind(format!("It cannot be completed: {error}."))
}

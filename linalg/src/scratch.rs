//! Scratch memory, whose lack is an error.

use crate::field::Field;
use crate::{Error, Result};
use faer::Mat;
use faer::dyn_stack::{MemBuffer, StackReq};

pub(crate) fn vector<T: Clone + Default>(length: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(length).map_err(|_| lacking::<T>(length, 1))?;
    vector.resize(length, T::default());
    Ok(vector)
}

/// Zeros, in aligned columns.
pub(crate) fn matrix<T: Field>(rows: usize, columns: usize) -> Result<Mat<T>> {
    let mut matrix = Mat::new();
    matrix.try_reserve(rows, columns).map_err(|_| lacking::<T>(rows, columns))?;
    matrix.resize_with(rows, columns, |_, _| T::zero());
    Ok(matrix)
}

/// What a function of `faer` asks for.
pub(crate) fn stack(needed: StackReq) -> Result<MemBuffer> {
    MemBuffer::try_new(needed).map_err(|_| Error::OutOfMemory(needed.size_bytes()))
}

fn lacking<T>(rows: usize, columns: usize) -> Error {
    Error::OutOfMemory(rows.saturating_mul(columns).saturating_mul(size_of::<T>()))
}

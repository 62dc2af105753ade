//! Kernels whose output's size depends on what they find.

use opwright_ir::{DType, Error, HostTensor, Result, contiguous_strides, ensure};

/// The coordinates of each element that is not zero, one row for each.
pub fn nonzero(x: &HostTensor) -> Result<HostTensor> {
    let (sizes, strides) = (x.sizes(), contiguous_strides(x.sizes()));
    let found: Vec<i64> = (0..)
        .zip(x.scalars())
        .filter(|(_, value)| value.to_bool())
        .map(|(place, _)| place)
        .collect();
    let coordinates = found.iter().flat_map(|place| {
        strides.iter().zip(sizes).map(move |(stride, size)| place / stride % size)
    });
    HostTensor::from_slice(
        &[found.len() as i64, sizes.len() as i64],
        &coordinates.collect::<Vec<_>>(),
    )
}

/// Each index of `repeats`, as often as its element says.
pub fn run_indices(repeats: &HostTensor, _output_size: Option<i64>) -> Result<HostTensor> {
    let counts = || repeats.scalars().map(|count| count.to_i64());
    ensure!(counts().all(|count| count >= 0), "The repeats must not be negative.");
    let mut indices = HostTensor::zeros(repeats.dtype(), &[counts().fold(0, i64::saturating_add)])?;
    let runs = (0_i64..).zip(counts()).flat_map(|(index, count)| (0..count).map(move |_| index));
    let width = repeats.dtype().bytes();
    for (slot, index) in indices.bytes_mut().chunks_exact_mut(width).zip(runs) {
        slot.copy_from_slice(&index.to_le_bytes()[..width]);
    }
    Ok(indices)
}

/// A new last axis with a 1 at each of `classes`. It is just long enough for the largest.
pub fn one_hot(classes: &HostTensor, _num_classes: i64) -> Result<HostTensor> {
    let found: &[i64] = classes.as_slice()?;
    if let Some(class) = found.iter().find(|&&class| class < 0) {
        return Err(Error::OutOfRange(format!("The class {class} is negative.")));
    }
    let count = found.iter().max().map_or(1, |largest| largest.saturating_add(1));
    let mut rows = HostTensor::zeros(DType::I64, &[classes.sizes(), &[count]].concat())?;
    let (elements, _) = rows.bytes_mut().as_chunks_mut();
    for (row, &class) in elements.chunks_exact_mut(count as usize).zip(found) {
        row[class as usize] = 1_i64.to_le_bytes();
    }
    Ok(rows)
}

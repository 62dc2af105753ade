//! Run-length decoding on the host, where the length need not be known.

use opwright_ir::{HostTensor, Result, ensure};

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

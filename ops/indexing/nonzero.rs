//! The host kernel of `nonzero`.

use opwright_ir::{HostTensor, Result, contiguous_strides};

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

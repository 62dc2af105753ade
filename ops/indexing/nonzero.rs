//! The host kernel of `nonzero`.

use opwright_ir::{DType, HostTensor, Result, contiguous_strides};

/// The coordinates of each element that is not zero, one row for each.
pub fn nonzero(x: &HostTensor) -> Result<HostTensor> {
    let (sizes, strides) = (x.sizes(), contiguous_strides(x.sizes()));
    let found = || (0..).zip(x.scalars()).filter(|(_, value)| value.to_bool());
    let mut rows = HostTensor::zeros(DType::I64, &[found().count() as i64, sizes.len() as i64])?;
    let slots = rows.as_mut_slice::<i64>()?.chunks_exact_mut(sizes.len().max(1));
    for (row, (place, _)) in slots.zip(found()) {
        let coordinates = strides.iter().zip(sizes).map(|(stride, size)| place / stride % size);
        row.iter_mut().zip(coordinates).for_each(|(slot, coordinate)| *slot = coordinate);
    }
    Ok(rows)
}

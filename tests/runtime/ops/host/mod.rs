//! The probes' kernels.

use opwright_ir::{HostTensor, Result};

/// The sum of all that it is given, and then `count` plus one.
pub fn tally(
    list: &[HostTensor],
    slots: &[Option<HostTensor>],
    extra: Option<&HostTensor>,
    count: &HostTensor,
) -> Result<(HostTensor, HostTensor)> {
    let tensors = list.iter().chain(slots.iter().flatten()).chain(extra);
    let total: i64 = tensors.flat_map(HostTensor::scalars).map(|number| number.to_i64()).sum();
    let counted: Vec<i64> = count.as_slice::<i64>()?.iter().map(|count| count + 1).collect();
    Ok((HostTensor::from_slice(&[], &[total])?, HostTensor::from_slice(count.sizes(), &counted)?))
}

pub fn identity(x: &HostTensor) -> HostTensor {
    x.clone()
}

//! Packs padded sequences, for recurrent layers.

use opwright_ir::{HostTensor, Result, ensure, try_vec};

/// The steps of `input` that lie within each sequence's length, and how many each time step has.
pub fn pack(
    input: &HostTensor,
    lengths: &HostTensor,
    batch_first: bool,
) -> Result<(HostTensor, HostTensor)> {
    let (sizes, lengths) = (input.sizes(), lengths.as_slice::<i64>()?);
    let (steps, longest) = (sizes[usize::from(batch_first)], lengths.first().copied().unwrap_or(0));
    ensure!(
        lengths.is_sorted_by(|a, b| a >= b) && lengths.last() > Some(&0) && longest <= steps,
        "The lengths must fall, be positive, and lie within the input."
    );
    let still_running = |step| lengths.partition_point(|&length| length > step) as i64;
    let batch_sizes = try_vec((0..longest as usize).map(|step| still_running(step as i64)))?;
    let (batch, row) =
        (lengths.len() as i64, sizes[2..].iter().product::<i64>() as usize * input.dtype().bytes());
    let packed_sizes = [&[batch_sizes.iter().sum()], &sizes[2..]].concat();
    let (mut packed, mut end) = (HostTensor::zeros(input.dtype(), &packed_sizes)?, 0);
    for (step, &count) in (0..).zip(&batch_sizes) {
        for item in 0..count {
            let place = if batch_first { item * steps + step } else { step * batch + item };
            packed.bytes_mut()[end..][..row]
                .copy_from_slice(&input.bytes()[place as usize * row..][..row]);
            end += row;
        }
    }
    Ok((packed, HostTensor::from_slice(&[longest], &batch_sizes)?))
}

use opwright::ir::{HostTensor, Result};

/// The length of each run of equal elements.
pub fn lengths(x: &HostTensor) -> Result<HostTensor> {
    let runs = x.as_slice::<f32>()?.chunk_by(|a, b| a == b);
    let lengths: Vec<i64> = runs.map(|run| run.len() as i64).collect();
    HostTensor::from_slice(&[lengths.len() as i64], &lengths)
}

//! The signature of the frozen registry's host kernel. It is read, and never compiled.

pub fn run_indices(repeats: &HostTensor, output_size: Option<i64>) -> Result<HostTensor> {}

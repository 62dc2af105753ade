//! The signatures of the frozen registry's own functions. They are read, and never compiled.

pub fn run_indices(repeats: Value, out: &Meta) -> Value {}

pub fn unbound(x: &Meta, dim: i64) -> Result<Vec<Meta>> {}

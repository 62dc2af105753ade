//! What backward ops ask of their arguments.

use opwright_ir::{Meta, Result, ensure};

/// Refuses a gradient that lacks the dtype or the sizes of the `output` that it belongs to.
pub fn require_gradient(gradient: &Meta, output: &Meta) -> Result<()> {
    let fits = gradient.dtype() == output.dtype() && gradient.sizes() == output.sizes();
    ensure!(fits, "The gradient must be {output}, but is {gradient}.");
    Ok(())
}

/// A contiguous gradient for each of `inputs`.
pub fn gradients_of<'a>(inputs: impl IntoIterator<Item = &'a Meta>) -> Result<Vec<Meta>> {
    inputs.into_iter().map(|x| Meta::contiguous(x.dtype(), x.sizes())).collect()
}

//! What backward ops ask of their arguments.

use opwright_ir::{Meta, Result, ensure};

/// Refuses a gradient that lacks the dtype or the sizes of the `output` that it belongs to.
pub fn require_gradient(gradient: &Meta, output: &Meta) -> Result<()> {
    let fits = gradient.dtype() == output.dtype() && gradient.sizes() == output.sizes();
    ensure!(fits, "The gradient must be {output}, but is {gradient}.");
    Ok(())
}

/// Refuses tensors that were saved for `gradient`, unless they have its dtype and its sizes.
pub fn require_alike(gradient: &Meta, saved: &[&Meta]) -> Result<()> {
    saved.iter().try_for_each(|saved| require_gradient(gradient, saved))
}

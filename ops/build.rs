//! Tells the generator, in a dependent's build script, where the registry and the builder are, and
//! which features are on.

use std::env::{VarError, var};

fn main() -> Result<(), VarError> {
    println!("cargo::rerun-if-changed=ops/build.rs");
    println!("cargo::metadata=IR={}", var("DEP_OPWRIGHT_IR_ROOT")?);
    println!("cargo::metadata=OPWRIGHT_REGISTRIES={}/ops.yaml", var("CARGO_MANIFEST_DIR")?);
    println!("cargo::metadata=FEATURES={}", var("CARGO_CFG_FEATURE")?);
    Ok(())
}

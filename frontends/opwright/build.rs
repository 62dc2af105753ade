//! Passes on where the builder and the default registries are, so that a crate with a registry of
//! its own needs no other dependency.

use std::env::{VarError, var, var_os};

fn main() -> Result<(), VarError> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=IR={}", var("DEP_OPWRIGHT_OPS_IR")?);
    println!("cargo::metadata=FEATURES={}", var("DEP_OPWRIGHT_OPS_FEATURES")?);
    let last = if var_os("CARGO_FEATURE_ALL_OPS").is_some() { "VISION" } else { "OPS" };
    let registries = var(format!("DEP_OPWRIGHT_{last}_OPWRIGHT_REGISTRIES"))?;
    println!("cargo::metadata=OPWRIGHT_REGISTRIES={registries}");

    // Cargo passes on no dependency's linker arguments, so the `xla` crate's rpath misses the command.
    if var_os("CARGO_FEATURE_XLA_RS").is_some() {
        println!("cargo::rerun-if-env-changed=XLA_EXTENSION_DIR");
        if let Ok(folder) = var("XLA_EXTENSION_DIR") {
            println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}/lib");
        }
    }
    Ok(())
}

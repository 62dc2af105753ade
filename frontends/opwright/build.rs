//! With xla-rs, records in the command where XLA's libraries are. Cargo passes on no dependency's
//! linker arguments, so the `xla` crate's own do not reach it.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_XLA_RS").is_some() {
        println!("cargo::rerun-if-env-changed=XLA_EXTENSION_DIR");
        if let Ok(folder) = env::var("XLA_EXTENSION_DIR") {
            println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}/lib");
        }
    }
}

//! Tells dependents' build scripts where these sources are, as `DEP_OPWRIGHT_IR_ROOT`. The
//! generator reads them to learn which names a formula may use.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=root={}", std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default());
}

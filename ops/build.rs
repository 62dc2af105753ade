//! Tells dependents' build scripts where the registry is, as `DEP_OPWRIGHT_OPS_ROOT`.

fn main() {
    println!("cargo::rerun-if-changed=ops/build.rs");
    println!("cargo::metadata=root={}", std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default());
}

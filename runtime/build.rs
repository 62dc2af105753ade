//! Builds the C++ bridge of the xla-rs backend. Without that feature there is nothing to do.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "xla-rs")]
    build_bridge();
}

#[cfg(feature = "xla-rs")]
fn build_bridge() {
    const BRIDGE: &str = "src/backend/xla_rs/bridge.cc";
    println!("cargo::rerun-if-changed={BRIDGE}");
    println!("cargo::rerun-if-env-changed=XLA_EXTENSION_DIR");
    let Some(folder) = std::env::var_os("XLA_EXTENSION_DIR") else {
        println!(
            "cargo::error=The feature xla-rs needs XLA. First run \
             `export XLA_EXTENSION_DIR=$(python3 tools/xla_extension.py)`."
        );
        return;
    };
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        // XLA's structs have more members in a debug build, and its library is not one.
        .define("NDEBUG", None)
        .flag("-w")
        .include(std::path::Path::new(&folder).join("include"))
        .file(BRIDGE)
        .compile("opwright_xla_bridge");
}

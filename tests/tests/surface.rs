//! The public items of the published crates, which are kept for good.

use serde_json::Value;
use std::path::Path;
use std::process::Command;
use std::{fs, os::unix::fs::PermissionsExt};

fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    cargo
}

/// Has rustdoc describe the crates in JSON. That is unstable, and `RUSTC_BOOTSTRAP` must reach only
/// rustdoc, since it would make Cargo build the dependencies again.
fn document() {
    let rustdoc = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rustdoc");
    fs::write(&rustdoc, "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc \"$@\"\n").unwrap();
    fs::set_permissions(&rustdoc, fs::Permissions::from_mode(0o755)).unwrap();
    let status = cargo(&["doc", "--workspace", "--no-deps", "--lib"])
        .env("RUSTDOC", rustdoc)
        .env("RUSTDOCFLAGS", "--deny warnings -Z unstable-options --output-format json")
        .status();
    assert!(status.unwrap().success());
}

#[test]
#[ignore = "rustdoc's JSON changes between versions of Rust, so only .ci/run asks for this"]
fn the_public_items_are_those_of_the_snapshots() {
    document();
    let metadata = cargo(&["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let documents = Path::new(metadata["target_directory"].as_str().unwrap()).join("doc");
    let packages = metadata["packages"].as_array().unwrap();
    for package in packages.iter().filter(|package| package["publish"].is_null()) {
        let name = package["name"].as_str().unwrap();
        let items = public_api::Builder::from_rustdoc_json(
            documents.join(name.replace('-', "_")).with_extension("json"),
        );
        let items = items.omit_blanket_impls(true).omit_auto_trait_impls(true).build().unwrap();
        insta::assert_snapshot!(name, items);
    }
}

//! A family has faults that can be shown, or becomes Rust. What follows a zero byte is its root.

#![no_main]

use opwright_codegen::{Registry, Vocabulary, generate};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use tempfile::TempDir;

/// It comes first in every root, so that no input can name other files.
const FAMILIES: &[u8] = b"families: [family.yaml]\n";
const USUAL_ROOT: &[u8] =
    b"version: 1\nignore: [device, layout, pin_memory, non_blocking, generator]\n";

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    Vocabulary::built_in(&workspace.join("ir"), &workspace).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut files = input.splitn(2, |&byte| byte == 0);
    let root = FOLDER.path().join("ops.yaml");
    fs::write(FOLDER.path().join("family.yaml"), files.next().unwrap_or_default()).unwrap();
    fs::write(&root, [FAMILIES, files.next().unwrap_or(USUAL_ROOT)].concat()).unwrap();
    match Registry::load(&root, &VOCABULARY) {
        Ok(registry) => drop(generate(&registry, &VOCABULARY).unwrap()),
        Err(faults) => assert!(!faults.to_string().is_empty()),
    }
});

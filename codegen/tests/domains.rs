//! What an entry can name, in a crate whose `ops/` has folders for its domains.

use opwright_codegen::{Registry, Vocabulary, generate};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

static BUILT_IN: LazyLock<Vocabulary> = LazyLock::new(|| {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    Vocabulary::built_in(&workspace.join("ir"), &workspace).unwrap()
});

const FILES: [(&str, &str); 8] = [
    ("ops.yaml", "version: 1\nfamilies: [ops/**/*.yaml]"),
    ("ops/rules/mod.rs", "pub use crate::image::sharpen;\npub fn halve(x: Value) -> Value {}"),
    ("ops/audio/mod.rs", "pub fn crop(x: Value) -> Value {}"),
    ("ops/audio/mel.yaml", "[]"),
    (
        "ops/audio/mel.rs",
        "pub fn to_mel(x: Value) -> Result<Value> {}\npub fn sin(a: Value, b: Value) -> Value {}",
    ),
    ("ops/image/mod.rs", "pub fn crop(x: Value) -> Value {}"),
    ("ops/image/blur.yaml", "[]"),
    (
        "ops/image/blur.rs",
        "pub fn blur(x: Value) -> Value {}\npub fn sharpen(x: Value) -> Value {}\nfn kernel() {}",
    ),
];

/// The Rust for one entry in the file `family`, or its faults.
fn compiled(family: &str, strategy: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let entry = format!(
        "- op: mylib::f\n  schema: f(Tensor x) -> Tensor\n  like: x\n  {strategy}\n  samples: ['f32[1]']"
    );
    for (file, text) in FILES.into_iter().chain([(family, entry.as_str())]) {
        let path = folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut vocabulary = BUILT_IN.clone();
    vocabulary.add_crate(folder.path(), "crate").unwrap();
    let registry = Registry::load(&folder.path().join("ops.yaml"), &vocabulary);
    Ok(generate(&registry.map_err(|faults| faults.to_string())?, &vocabulary).unwrap())
}

#[test]
fn an_entry_sees_its_domain_and_the_preludes_and_names_the_rest() {
    let formula = "lower: to_mel(image::blur(sharpen(halve(matrix_transpose(sin(x, x))))))";
    let rust = compiled("ops/audio/mel.yaml", formula).unwrap();
    assert!(rust.contains("vocabulary::audio::{sin, *};"), "{rust}");
    let rust = compiled("ops/flat.yaml", "lower: audio::to_mel(sin(x))").unwrap();
    assert!(rust.contains("audio::to_mel(sin(x))?"), "{rust}");
    let rust = compiled("ops/flat.yaml", "lower: to_mel(adjoint_of(x))").unwrap();
    assert!(rust.contains("audio::to_mel(linalg::adjoint_of(x))?"), "{rust}");
}

#[test]
fn a_kernel_is_named_by_its_file_and_from_elsewhere_by_its_domain_too() {
    for (family, kernel) in
        [("ops/image/blur.yaml", "blur::blur"), ("ops/flat.yaml", "image::blur::blur")]
    {
        let rust = compiled(family, &format!("host: {{kernel: {kernel}, reason: None.}}")).unwrap();
        assert!(rust.contains("crate::image::blur::blur(x)"), "{rust}");
    }
}

#[test]
fn a_name_out_of_scope_is_a_fault_that_says_where_it_lives() {
    for (family, strategy, help) in [
        ("ops/audio/mel.yaml", "lower: blur(x)", "it is defined in ops/image: write `image::blur`"),
        ("ops/flat.yaml", "lower: crop(x)", "write `audio::crop` or `image::crop`"),
        ("ops/flat.yaml", "lower: audio::blur(x)", "write `image::blur`"),
        ("ops/flat.yaml", "lower: audio::halve(x)", "write `halve`, with no domain before it"),
        ("ops/flat.yaml", "lower: image::blurr(x)", "did you mean `image::blur`?"),
        ("ops/flat.yaml", "lower: image::kernel()", "ops/image has no public `kernel`"),
        (
            "ops/audio/mel.yaml",
            "host: {kernel: blur::blur, reason: None.}",
            "write `image::blur::blur`",
        ),
    ] {
        let faults = compiled(family, strategy).unwrap_err();
        assert!(faults.contains(&format!("{family}:4:")) && faults.contains(help), "{faults}");
    }
}

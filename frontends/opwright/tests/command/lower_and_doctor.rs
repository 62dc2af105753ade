//! `opwright lower` and `opwright doctor`.

use crate::folder::Folder;
use safetensors::Dtype;

#[test]
fn lower_prints_stablehlo_alone_for_the_examples_sizes() {
    let text = Folder::new().succeeds(&["lower", "model.pt2"]);
    assert!(text.starts_with("module") && text.trim_end().ends_with('}'), "{text}");
    assert!(text.contains("stablehlo.") && text.contains("tensor<2x10xf32>"), "{text}");
}

#[test]
fn lower_follows_the_inputs_sizes() {
    let folder = Folder::new();
    folder.write_input("images", Dtype::F32, &[7, 1, 28, 28], &[0; 7 * 28 * 28 * 4]);
    let text = folder.succeeds(&["lower", "model.pt2", "--input", "in.safetensors"]);
    assert!(text.contains("tensor<7x10xf32>"), "{text}");
}

#[test]
fn doctor_describes_the_plugin_and_compiles() {
    let text = Folder::new().succeeds(&["doctor"]);
    for words in ["plugin", "PJRT C API", "StableHLO", "devices", "cache", "trial compile  ok"] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn doctor_fails_on_a_file_that_is_no_plugin() {
    let folder = Folder::new();
    let mut doctor = folder.command(&["doctor"]);
    folder.fails(doctor.env("OPWRIGHT_PJRT_PLUGIN", "model.pt2"), &["model.pt2", "not a library"]);
}

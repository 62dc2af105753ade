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
fn lower_shows_calls_of_kernels_only_if_asked() {
    let calls = |options: &[&str]| {
        let text = Folder::new().succeeds(&[&["lower", "model.pt2"], options].concat());
        (text.contains("stablehlo.convolution"), text.contains("stablehlo.custom_call"))
    };
    assert_eq!([calls(&[]), calls(&["--target", "kernels"])], [(true, false), (false, true)]);
}

#[test]
fn the_kernels_can_be_switched_off() {
    let folder = Folder::new();
    for (setting, shown) in [("", "own kernels    on"), ("0", "own kernels    off")] {
        let output = folder.command(&["doctor"]).env("OPWRIGHT_KERNELS", setting).output().unwrap();
        assert!(String::from_utf8(output.stdout).unwrap().contains(shown));
        assert_eq!(output.stderr, b"", "starting the plugin logs nothing");
    }
    let mut doctor = folder.command(&["doctor"]);
    folder.fails(doctor.env("OPWRIGHT_KERNELS", "off"), &["OPWRIGHT_KERNELS", "0 or 1"]);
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
    for words in [
        "plugin",
        "PJRT C API",
        "StableHLO",
        "devices",
        "cache",
        "trial compile  ok",
        "denormals      kept",
    ] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn doctor_fails_on_a_file_that_is_no_plugin() {
    let folder = Folder::new();
    let mut doctor = folder.command(&["doctor"]);
    folder.fails(doctor.env("OPWRIGHT_PJRT_PLUGIN", "model.pt2"), &["model.pt2", "not a library"]);
}

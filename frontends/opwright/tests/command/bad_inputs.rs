//! Inputs that do not fit the model, and outputs that cannot be written.

use crate::folder::{Folder, MODEL, RUN};
use safetensors::Dtype;

#[test]
fn an_input_of_the_wrong_name_shape_or_dtype() {
    let folder = Folder::new();
    let cases: [(_, _, &[usize], &[&str]); 6] = [
        ("image", Dtype::F32, &[2, 1, 28, 28], &["`images` is missing", "`image` is not"]),
        ("images", Dtype::F32, &[2, 1, 28, 27], &["shape", "f32[2, 1, 28, 27]", "[?, 1, 28, 28]"]),
        ("images", Dtype::F32, &[2, 1, 28], &["shape", "f32[2, 1, 28]"]),
        ("images", Dtype::F32, &[1025, 1, 28, 28], &["size 1025 on axis 0", "no more than 1024"]),
        ("images", Dtype::F64, &[2, 1, 28, 28], &["dtype", "f64", "f32"]),
        ("images", Dtype::F8_E5M2, &[2, 1, 28, 28], &["`images`", "dtype F8_E5M2"]),
    ];
    for (name, dtype, sizes, words) in cases {
        let bytes = vec![0; sizes.iter().product::<usize>() * dtype.bitsize() / 8];
        folder.write_input(name, dtype, sizes, &bytes);
        folder.is_refused(&[&["in.safetensors"], words].concat());
    }
}

#[test]
fn an_input_file_that_is_truncated_or_absent() {
    let folder = Folder::new();
    folder.write("in.safetensors", &folder.read("in.safetensors")[..1000]);
    folder.is_refused(&["in.safetensors", "not a whole safetensors file"]);
    std::fs::remove_file(folder.path("in.safetensors")).unwrap();
    folder.is_refused(&["in.safetensors", "cannot read"]);
}

#[test]
fn no_input_for_a_model_that_takes_one() {
    let folder = Folder::new();
    let mut run = folder.command(&["run", "model.pt2", "--output", "out.safetensors"]);
    folder.fails(&mut run, &["model.pt2", "images: f32[?, 1, 28, 28]", "--input"]);
}

#[test]
fn a_guard_that_cannot_be_read_allows_only_the_examples_sizes() {
    let folder = Folder::new();
    folder.edit_json(MODEL, |program| {
        program["guards_code"] = serde_json::json!(["unheard_of(L['images'].size()[0])"]);
    });
    folder.succeeds(RUN);
    folder.write_input("images", Dtype::F32, &[3, 1, 28, 28], &[0; 3 * 28 * 28 * 4]);
    folder.is_refused(&["in.safetensors", "unheard_of", "cannot evaluate"]);
}

#[test]
fn a_bad_output_path_is_found_before_the_run() {
    let folder = Folder::new();
    let sources = || [folder.read("model.pt2"), folder.read("in.safetensors")];
    let before = sources();
    for (output, words) in [
        ("./model.pt2", "would replace model.pt2"),
        ("in.safetensors", "would replace in.safetensors"),
        ("absent/out.safetensors", "no folder absent"),
        ("absent/", "is a folder"),
        (".", "is a folder"),
    ] {
        let mut run = folder.command(&[&RUN[..5], &[output]].concat());
        folder.fails(run.env("OPWRIGHT_PJRT_PLUGIN", "absent.so"), &[output, words]);
    }
    assert!(sources() == before);
}

//! `opwright export`: its files and its refusals. tests/python/test_modules.py runs the modules.

use crate::folder::Folder;
use opwright::pt2::{ArgumentKind, Manifest, OutputKind};
use safetensors::Dtype;
use serde_json::json;
use std::fs;

const EXPORT: &[&str] = &["export", "model.pt2", "--output", "deep/module"];

fn manifest(folder: &Folder) -> Manifest {
    opwright::read_manifest(folder.path("deep/module/manifest.json")).unwrap()
}

fn files(folder: &Folder) -> Vec<Vec<u8>> {
    assert_eq!(folder.path("deep/module").read_dir().unwrap().count(), 3);
    let names = ["model.mlir", "weights.safetensors", "manifest.json"];
    names.iter().map(|name| folder.read(&format!("deep/module/{name}"))).collect()
}

#[test]
fn it_needs_no_xla_and_writes_the_same_each_time() {
    let folder = Folder::new();
    let output = folder.command(EXPORT).env("OPWRIGHT_PJRT_PLUGIN", "absent.so").output().unwrap();
    let summary = String::from_utf8(output.stdout).unwrap();
    assert!(summary.contains("takes images: float32[2, 1, 28, 28]\n  gives output_0"), "{summary}");
    let first = files(&folder);
    folder.succeeds(EXPORT);
    assert!(files(&folder) == first);

    let (module, Manifest { arguments, .. }) =
        (String::from_utf8_lossy(&first[0]), manifest(&folder));
    let named = module.split("opwright.name = \"").skip(1).flat_map(|rest| rest.split('"').next());
    assert!(named.eq(arguments.iter().map(|each| &*each.name).chain(["output_0"])), "{module}");
    assert!(!module.contains("custom_call"));
}

#[test]
fn the_sizes_are_the_inputs() {
    let folder = Folder::new();
    let export = [EXPORT, &["--input", "in.safetensors"]].concat();
    folder.write_input("images", Dtype::F32, &[7, 1, 28, 28], &[0; 7 * 28 * 28 * 4]);
    folder.succeeds(&export);
    assert_eq!(manifest(&folder).results[0].shape, [7, 10]);
    folder.write_input("images", Dtype::F32, &[1], &[0; 4]);
    folder.fails(&mut folder.command(&export), &["in.safetensors does not fit"]);
}

#[test]
fn a_failure_leaves_the_earlier_export() {
    let folder = Folder::new();
    folder.succeeds(EXPORT);
    let earlier = files(&folder);

    let mut on_a_small_disk = std::process::Command::new("sh");
    on_a_small_disk.args(["-c", r#"ulimit -f 1 && trap '' XFSZ && exec "$0" "$@""#]);
    on_a_small_disk.arg(env!("CARGO_BIN_EXE_opwright")).args(EXPORT).current_dir(folder.path("."));
    folder.fails(&mut on_a_small_disk, &["deep/module: cannot write the export", "too large"]);

    folder.edit_nodes(|nodes| nodes[1]["target"] = json!("torch.ops.aten.nonzero.default"));
    let words = ["aten::nonzero needs the host", "depends on the values", "called from"];
    folder.fails(&mut folder.command(EXPORT), &words);
    assert!(files(&folder) == earlier);
}

#[test]
fn it_replaces_no_file_that_it_reads() {
    let folder = Folder::new();
    let mut onto_a_file = folder.command(&["export", "model.pt2", "--output", "model.pt2"]);
    folder.fails(&mut onto_a_file, &["it is a file"]);
    fs::rename(folder.path("in.safetensors"), folder.path("weights.safetensors")).unwrap();
    let arguments = ["export", "model.pt2", "--output=.", "--input=weights.safetensors"];
    folder.fails(&mut folder.command(&arguments), &["it would replace weights.safetensors"]);
}

/// The kept file is never written again: it stands for the manifests that users have.
#[test]
fn a_manifest_of_the_first_format_opens_and_a_newer_one_does_not() {
    let (folder, kept) = (Folder::new(), include_str!("frozen_manifest.json"));
    let read = |text: &str| {
        folder.write("manifest.json", text);
        opwright::read_manifest(folder.path("manifest.json")).map_err(|error| error.to_string())
    };
    let manifest = read(kept).unwrap();
    for kind in [ArgumentKind::Input, ArgumentKind::Weight, ArgumentKind::Seed] {
        assert!(manifest.arguments.iter().any(|each| each.kind == kind));
    }
    let kinds: Vec<_> = manifest.results.iter().map(|each| each.kind).collect();
    assert_eq!(kinds, [OutputKind::Output, OutputKind::Weight, OutputKind::Check]);
    assert_eq!(serde_json::to_string_pretty(&manifest).unwrap(), kept.trim_end());

    assert!(read(r#"{"format_version": 2}"#).unwrap_err().contains("newer than the format 1"));
    assert!(read(&kept[..99]).unwrap_err().contains("not the manifest of an export"));
}

//! `opwright run`, when all is well.

use crate::folder::{Entries, Folder, MODEL, RUN, example};
use safetensors::Dtype;
use serde_json::json;

#[test]
fn the_example_gives_pytorchs_output_and_a_plain_summary() {
    let folder = Folder::new();
    folder.write("out.safetensors", "earlier");
    let summary = folder.succeeds(&[RUN, &["--strict", "--backend", "pjrt"]].concat());
    folder.assert_output(2);
    for words in ["output_0: f32[2, 10]", "out.safetensors", "No op ran on the host"] {
        assert!(summary.contains(words), "{summary}");
    }
    assert!(!summary.contains('\x1b'));
    assert_eq!(folder.path(".").read_dir().unwrap().count(), 3, "a temporary file is left");
}

#[test]
fn a_dynamic_size_is_taken_from_the_input() {
    let folder = Folder::new();
    let inputs = opwright::read_tensors(example("lenet.in.safetensors")).unwrap();
    let first = &inputs["images"].bytes()[..28 * 28 * 4];
    folder.write_input("images", Dtype::F32, &[1, 1, 28, 28], first);
    folder.succeeds(RUN);
    folder.assert_output(1);
}

#[test]
fn an_archive_opens_however_it_was_zipped_again() {
    fn rename(entries: &mut Entries, change: fn(&str) -> String) {
        *entries = entries.iter().map(|(name, bytes)| (change(name), bytes.clone())).collect();
    }
    let ways: [fn(&mut Entries); 4] = [
        |entries| rename(entries, |name| name.replace("lenet/", "")),
        |entries| rename(entries, |name| format!("Downloads/modèle 2/{name}")),
        |entries| rename(entries, |name| name.replace('/', "\\")),
        |entries| {
            let folders = ["lenet/", "lenet/models/", "__MACOSX/"];
            let files =
                ["__MACOSX/lenet/._archive_format", "lenet/models/._model.json", ".DS_Store"];
            entries.extend(folders.iter().chain(&files).map(|&name| (name.into(), Vec::new())));
        },
    ];
    for way in ways {
        let folder = Folder::new();
        folder.rezip(way);
        folder.succeeds(RUN);
        folder.assert_output(2);
    }
}

#[test]
fn a_newer_minor_schema_runs_if_it_only_adds_fields() {
    let folder = Folder::new();
    folder.edit_json(MODEL, |program| {
        program["schema_version"]["minor"] = json!(99);
        program["added_later"] = json!([]);
    });
    folder.succeeds(RUN);
    folder.assert_output(2);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::new();
    for arguments in [RUN, &["lower", "model.pt2"], &["doctor"]] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = folder.command(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
    }
    folder.assert_output(2);
}

#[cfg(unix)]
#[test]
fn an_earlier_output_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    folder.write("real", "earlier");
    std::fs::set_permissions(folder.path("real"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real", folder.path("out.safetensors")).unwrap();
    folder.succeeds(RUN);
    folder.assert_output(2);
    assert!(folder.path("out.safetensors").is_symlink());
    assert_eq!(folder.path("real").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_seed_decides_the_random_numbers() {
    let folder = Folder::new();
    folder.edit_nodes(|nodes| nodes[1]["target"] = json!("torch.ops.aten.rand_like.default"));
    let output = |options: &[&str]| {
        folder.succeeds(&[RUN, options].concat());
        folder.read("out.safetensors")
    };
    assert_eq!(output(&[]), output(&["--seed", "0"]));
    assert_eq!(output(&["--seed", "7"]), output(&["--seed", "7"]));
    assert_ne!(output(&["--seed", "7"]), output(&[]));
}

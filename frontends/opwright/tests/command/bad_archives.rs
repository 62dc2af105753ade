//! Files that are no archive, damaged archives, and models that cannot run.

use crate::folder::{Entries, Folder, MODEL, RUN, WEIGHTS, node, tensor};
use serde_json::json;

#[test]
fn a_file_that_is_no_archive() {
    let folder = Folder::new();
    let (whole, tensors) = (folder.read("model.pt2"), folder.read("in.safetensors"));
    for (bytes, words) in [
        (&b"Some text."[..], "not a zip file"),
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (&tensors, "safetensors file"),
        (&whole[..whole.len() / 2], "truncated"),
        // These still hold the example inputs, which are a whole zip file.
        (&whole[..whole.len() - 1000], "truncated"),
        (&whole[..whole.len() - 1], "truncated"),
    ] {
        folder.write("model.pt2", bytes);
        folder.is_refused(&["model.pt2", words]);
    }
    std::fs::remove_file(folder.path("model.pt2")).unwrap();
    folder.is_refused(&["model.pt2", "cannot read"]);
}

#[test]
fn a_zip_file_of_another_kind() {
    for (entry, words) in [
        ("archive/data.pkl", ["state dict", "torch.export"]),
        ("archive/constants.pkl", ["TorchScript", "torch.export"]),
        ("serialized_exported_program.json", ["older PyTorch", "Export it again"]),
        ("inner.pt2", ["inner.pt2", "Unzip"]),
    ] {
        let folder = Folder::new();
        folder.rezip(|entries| *entries = Entries::from([(entry.into(), Vec::new())]));
        folder.is_refused(&["model.pt2", words[0], words[1]]);
    }
}

#[test]
fn a_newer_schema() {
    let folder = Folder::new();
    folder.edit_json(MODEL, |program| program["schema_version"]["major"] = json!(9));
    folder.is_refused(&["model.pt2", "schema version 9.20", "newer"]);
}

#[test]
fn a_newer_minor_schema_with_an_unknown_kind_of_argument() {
    let folder = Folder::new();
    folder.edit_json(MODEL, |program| program["schema_version"]["minor"] = json!(21));
    folder.edit_nodes(|nodes| nodes[0]["inputs"][0]["arg"] = json!({"as_added_later": 1}));
    folder.is_refused(&["model.pt2", "schema version 8.21", "newer"]);
}

#[test]
fn missing_ops_are_all_listed_before_any_weight_is_looked_at() {
    let folder = Folder::new();
    folder.edit_nodes(|nodes| {
        nodes[0]["target"] = json!("torch.ops.elsewhere.first.default");
        nodes[1]["target"] = json!("torch.ops.elsewhere.second.Tensor");
        nodes[2]["target"] = json!("torch.ops.elsewhere.second.Tensor");
    });
    folder.rezip(|entries| entries.retain(|name, _| !name.contains("weight")));
    let ops = ["elsewhere::first (1 call)", "elsewhere::second.Tensor (2 calls)"];
    folder.is_refused(&["model.pt2", ops[0], ops[1]]);
}

#[test]
fn a_weight_that_is_short_or_absent() {
    let folder = Folder::new();
    let entry = "lenet/data/weights/weight_0";
    folder.rezip(|entries| entries.get_mut(entry).unwrap().truncate(100));
    folder.is_refused(&["model.pt2", "`conv1.weight` needs 600 bytes", "has 100"]);
    folder.rezip(|entries| drop(entries.remove(entry)));
    folder.is_refused(&["model.pt2", "has no `data/weights/weight_0`"]);
}

#[test]
fn a_name_in_an_archive_is_never_a_path_on_disk() {
    let folder = Folder::new();
    let outside = folder.path("outside").display().to_string();
    folder.rezip(|entries| folder.write("outside", &entries["lenet/data/weights/weight_0"]));
    let weight = folder.read("outside");
    let name_the_weight = |path: &str| {
        folder.edit_json(WEIGHTS, |weights| {
            weights["config"]["conv1.weight"]["path_name"] = json!(path);
        });
    };
    std::fs::create_dir_all(folder.path("data/weights")).unwrap();
    for path in [&outside, "outside", "../../outside"] {
        name_the_weight(path);
        folder.is_refused(&["model.pt2", "has no", path]);
    }

    name_the_weight("../../outside");
    folder.write("outside", "mine");
    folder.rezip(|entries| {
        let names = ["lenet/data/weights/../../outside", "lenet/../outside", "outside", &outside];
        entries.extend(names.map(|name| (name.into(), weight.clone())));
    });
    folder.succeeds(RUN);
    folder.assert_output(2);
    assert_eq!(folder.read("outside"), b"mine");
}

#[test]
fn a_weight_with_a_flipped_bit() {
    let folder = Folder::new();
    let mut bytes = folder.read("model.pt2");
    let within_the_largest_weight = bytes.len() / 3;
    bytes[within_the_largest_weight] ^= 1;
    folder.write("model.pt2", bytes);
    folder.fails(&mut folder.command(RUN), &["model.pt2", "damaged", "checksum"]);
}

#[test]
fn a_weight_that_is_pickled_or_impossible() {
    for (field, value, words) in [
        ("/use_pickle", json!(true), "`fc1.bias` is stored as a pickle"),
        ("/tensor_meta/sizes/0/as_int", json!(i64::MAX), "`fc1.bias` has impossible sizes"),
        ("/tensor_meta/storage_offset/as_int", json!(1), "`fc1.bias` needs 484 bytes"),
        ("/tensor_meta/storage_offset/as_int", json!(i64::MAX - 119), "`fc1.bias` has impossible"),
        ("/tensor_meta/dtype", json!(29), "float8"),
    ] {
        let folder = Folder::new();
        folder.edit_json(WEIGHTS, |weights| {
            *weights["config"]["fc1.bias"].pointer_mut(field).unwrap() = value;
        });
        folder.is_refused(&["model.pt2", words]);
    }
}

#[test]
fn a_graph_that_reads_a_value_before_it_is_defined() {
    let folder = Folder::new();
    folder.edit_nodes(|nodes| drop(nodes.remove(0)));
    folder.is_refused(&["model.pt2", "damaged", "`conv2d` is never defined"]);
}

#[test]
fn a_graph_that_writes_a_weight_which_it_lacks() {
    let folder = Folder::new();
    folder.edit_json(MODEL, |program| {
        program["graph_module"]["signature"]["output_specs"][0] =
            json!({"buffer_mutation": {"buffer_name": "mean"}});
    });
    folder.is_refused(&["model.pt2", "damaged", "writes `mean`"]);
}

#[test]
fn arithmetic_on_tensors_is_not_taken_for_arithmetic_on_sizes() {
    let folder = Folder::new();
    folder.edit_nodes(|nodes| {
        nodes[1] = node("", &[tensor("conv2d")], &[tensor("relu")]);
        nodes[1]["target"] = json!("_operator.neg");
    });
    folder.is_refused(&["model.pt2", "_operator.neg (1 call)"]);
}

#[test]
fn an_op_that_fails_is_traced_to_its_module_and_its_line() {
    let folder = Folder::new();
    folder.edit_nodes(|nodes| nodes[3]["inputs"][1] = nodes[0]["inputs"][1].clone());
    let origin = "module `conv2` (Conv2d), node `conv2d_1`";
    folder
        .fails(&mut folder.command(RUN), &["model.pt2", "aten::conv", "make_example.py:", origin]);
}

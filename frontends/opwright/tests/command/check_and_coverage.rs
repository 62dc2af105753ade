//! `check` and `coverage`.

use crate::folder::Folder;
use serde_json::{Value, json};
use std::fs;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../ops.yaml");

fn with_registry(family: &str) -> Folder {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("ops/rules")).unwrap();
    folder.write("ops.yaml", "\u{feff}---\r\nversion: 1\r\nfamilies: [ops/*.yaml]\r\n");
    folder.write("ops/mine.yaml", family);
    folder
}

#[test]
fn the_built_in_registry_has_no_faults() {
    assert!(Folder::new().succeeds(&["check", ROOT]).contains("no faults"));
}

#[test]
fn check_shows_each_slip_at_its_line_with_no_compiler_at_hand() {
    let folder = with_registry(
        "- op: sin\r\n  kind: pointwise\r\n  lower: sine(self)\r\n  samples: ['f32[2]']\r\n- op: coss\r\n",
    );
    let words = [
        "ops/mine.yaml:3:10",
        "unknown function `sine`",
        "ops/mine.yaml:5:7",
        "`aten::cos`",
        "has 2 faults",
    ];
    folder.fails(folder.command(&["check"]).env("PATH", ""), &words);
    folder.fails(&mut folder.command(&["check", "absent.yaml"]), &["absent.yaml: No such file"]);
}

#[test]
fn check_knows_the_rules_beside_the_registry() {
    let folder =
        with_registry("- {op: sin, kind: pointwise, lower: sine(self), samples: ['f32[2]']}");
    folder.write("ops/rules/mod.rs", "pub fn sine(x: Value) -> Value { sin(x) }");
    assert!(folder.succeeds(&["check"]).starts_with("ops.yaml: no faults (entries: 1,"));
}

#[test]
fn coverage_gives_every_schema_a_status() {
    let folder = Folder::new();
    let report: Value =
        serde_json::from_str(&folder.succeeds(&["coverage", "--format", "json"])).unwrap();
    let ops = report["ops"].as_object().unwrap();
    assert_eq!(ops.keys().filter(|op| op.starts_with("aten::")).count(), 3129);
    let statuses = [
        "add_.Tensor",
        "reshape",
        "view",
        "sym_size.int",
        "repeat_interleave.Tensor",
        "nonzero",
        "cudnn_convolution",
    ]
    .map(|op| ops[&format!("aten::{op}")]["status"].as_str().unwrap());
    assert_eq!(statuses, ["lowered", "decomposed", "view", "read", "partial", "host", "excluded"]);

    let text = folder.succeeds(&["coverage"]);
    let totals = text.lines().find(|line| line.starts_with("total")).unwrap();
    assert!(totals.contains(" 193 ") && totals.ends_with(" 3129"), "{totals}");
    assert!(
        text.contains("  aten::nonzero (host)\n    The output's size depends on the values."),
        "{text}"
    );
}

#[test]
fn coverage_of_a_model_lists_its_ops_even_if_it_cannot_run() {
    let folder = Folder::new();
    folder.edit_nodes(|nodes| {
        nodes[0]["target"] = json!("torch.ops.mylib.thing.default");
        nodes[1]["target"] = json!("torch.ops.aten.nonzero.default");
    });
    let text = folder.succeeds(&["coverage", "model.pt2"]);
    assert!(text.contains("     1  missing     mylib::thing\n"), "{text}");
    assert!(text.ends_with("That can reach the host: 1. With no entry: 1.\n"), "{text}");
    let report: Value =
        serde_json::from_str(&folder.succeeds(&["coverage", "model.pt2", "--format=json"]))
            .unwrap();
    assert_eq!(
        (&report["calls"]["aten::nonzero"], &report["ops"]["aten::nonzero"]["status"]),
        (&json!(1), &json!("host"))
    );
}

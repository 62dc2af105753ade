//! `check`.

use crate::folder::Folder;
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
        "- op: sin\r\n  replaces: true\r\n  kind: pointwise\r\n  lower: sine(self)\r\n  samples: ['f32[2]']\r\n- op: coss\r\n",
    );
    let words = [
        "ops/mine.yaml:4:10",
        "unknown function `sine`",
        "ops/mine.yaml:6:7",
        "`aten::cos`",
        "has 2 faults",
    ];
    folder.fails(folder.command(&["check"]).env("PATH", ""), &words);
    folder.fails(&mut folder.command(&["check", "absent.yaml"]), &["absent.yaml: No such file"]);
}

#[test]
fn check_knows_the_rules_beside_the_registry() {
    let folder = with_registry(
        "- {op: sin, replaces: true, kind: pointwise, lower: sine(self), samples: ['f32[2]']}",
    );
    folder.write("ops/rules/mod.rs", "pub fn sine(x: Value) -> Value { sin(x) }");
    assert!(folder.succeeds(&["check"]).starts_with("ops.yaml: no faults (entries: 1,"));
}

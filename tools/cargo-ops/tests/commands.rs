//! `cargo ops`, on a registry outside the workspace.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use tempfile::TempDir;

fn registry(family: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("ops")).unwrap();
    fs::write(folder.path().join("ops.yaml"), "version: 1\nfamilies: [ops/*.yaml]\n").unwrap();
    fs::write(folder.path().join("ops/mine.yaml"), family).unwrap();
    folder
}

/// Whether the command succeeded, and all that it wrote.
fn ops(folder: &TempDir, arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-ops"));
    let output = command.arg("ops").args(arguments).arg("--registry").arg(folder.path()).output();
    let output = output.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

const COMMANDS: [&str; 6] = ["new", "check", "test", "explore", "functions", "diff"];

#[test]
fn the_help_is_as_in_the_snapshot() {
    let help = |name| ops(&registry(""), &[name, "-h"]).1;
    insta::assert_snapshot!(COMMANDS.map(help).join("\n"));
}

const BROKEN: &str =
    "- op: mylib::twice\n  schema: twice(Tensor x) -> Tensor\n  kind: pointwise\n  lowr: x + x\n";

#[test]
fn new_starts_an_entry_in_a_broken_registry_and_check_finds_both() {
    let folder = registry(BROKEN);
    let (succeeded, said) = ops(&folder, &["new", "_standard_gamma_grad"]);
    assert!(
        succeeded && said.contains("aten::_standard_gamma_grad(Tensor self, Tensor output)"),
        "{said}"
    );
    let family = fs::read_to_string(folder.path().join("ops/mine.yaml")).unwrap();
    assert!(
        family.starts_with(BROKEN) && family.contains("- op: _standard_gamma_grad"),
        "{family}"
    );

    let (succeeded, said) = ops(&folder, &["check"]);
    assert!(!succeeded && said.contains("did you mean `lower`"), "{said}");
    assert!(said.contains("mine.yaml:4:3") && said.contains("still to be written"), "{said}");
}

#[test]
fn a_misspelt_op_gets_a_suggestion_and_changes_nothing() {
    let folder = registry(BROKEN);
    let (succeeded, said) = ops(&folder, &["new", "linalg_matrx_exp"]);
    assert!(!succeeded && said.contains("linalg_matrix_exp"), "{said}");
    assert_eq!(fs::read_to_string(folder.path().join("ops/mine.yaml")).unwrap(), BROKEN);
}

#[test]
fn new_keeps_a_familys_link_permissions_mark_line_ends_and_indentation() {
    let folder = registry("");
    let (link, real) = (folder.path().join("ops/mine.yaml"), folder.path().join("real"));
    let saved = "\u{feff}  - op: mylib::twice\r\n    schema: twice(Tensor x) -> Tensor";
    fs::write(&real, saved).unwrap();
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    fs::remove_file(&link).unwrap();
    symlink(&real, &link).unwrap();
    assert!(ops(&folder, &["new", "sin"]).0);
    let family = fs::read_to_string(&real).unwrap();
    assert!(family.starts_with(&format!("{saved}\r\n\r\n  - op: sin\r\n    kind")), "{family:?}");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn new_leaves_a_family_as_it_was_if_it_cannot_be_written_whole() {
    // The limit of one block is passed in the middle of the new entry.
    let family = format!("{BROKEN}{}\n", "#".repeat(500 - BROKEN.len()));
    let folder = registry(&family);
    let script = r#"trap '' XFSZ; ulimit -f 1; exec "$0" ops new sin"#;
    let mut command = Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_cargo-ops")]).current_dir(&folder);
    let said = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(said.contains("mine.yaml: File too large"), "{said}");
    assert_eq!(fs::read_to_string(folder.path().join("ops/mine.yaml")).unwrap(), family);
    assert_eq!(fs::read_dir(folder.path().join("ops")).unwrap().count(), 1);
}

#[test]
fn new_refuses_a_family_whose_list_has_ended() {
    for family in [&format!("{BROKEN}---\n"), &format!("---\n{BROKEN}...\n# End."), "[]"] {
        let (succeeded, said) = ops(&registry(family), &["new", "sin"]);
        assert!(!succeeded && said.contains("mine.yaml: its list"), "{said}");
    }
}

#[test]
fn new_puts_a_new_family_in_its_domain_or_beside_the_most_similar_entry() {
    let folder = registry("[]");
    let root = "version: 1\nfamilies: [ops/*.yaml, ops/waves/*.yaml, ops/rounding/*.yaml]\n";
    fs::write(folder.path().join("ops.yaml"), root).unwrap();
    for (op, family, file) in [
        ("sin", "waves/sine", "ops/waves/sine.yaml"),
        ("floor", "rounding/floor", "ops/rounding/floor.yaml"),
        ("sinh", "hyperbolic", "ops/waves/hyperbolic.yaml"),
    ] {
        let (succeeded, said) = ops(&folder, &["new", op, "--family", family]);
        assert!(succeeded && folder.path().join(file).is_file(), "{said}");
    }
    for (family, fault) in [("waves/floor", "floor.yaml already"), ("other/cos", "list it in")] {
        let (succeeded, said) = ops(&folder, &["new", "cos", "--family", family]);
        assert!(!succeeded && said.contains(fault), "{said}");
    }
}

#[test]
fn new_takes_the_domain_from_the_tags_or_asks() {
    let folder = registry("[]");
    let root = "version: 1\nfamilies: [ops/pointwise/*.yaml, ops/random/*.yaml]\n";
    fs::write(folder.path().join("ops.yaml"), root).unwrap();
    for (op, family) in [("gcd", "pointwise/whole"), ("normal_", "random/draws")] {
        let (succeeded, said) = ops(&folder, &["new", op, "--family", family]);
        assert!(succeeded, "{said}");
    }
    for (op, file) in [("binomial", "random/draws.yaml"), ("erf", "pointwise/whole.yaml")] {
        let (succeeded, said) = ops(&folder, &["new", op]);
        assert!(succeeded && said.contains(&format!("ops/{file}:")), "{said}");
    }
    let unclear = "mylib::normal_erf(Tensor x) -> Tensor";
    let (succeeded, said) = ops(&folder, &["new", unclear]);
    assert!(!succeeded && said.contains("--family random/draws"), "{said}");
    assert!(said.contains("--family pointwise/whole"), "{said}");
    assert!(ops(&folder, &["new", unclear, "--family", "draws"]).0);
}

#[test]
fn the_reference_has_the_builders_functions_and_a_crates_own() {
    let folder = registry(BROKEN);
    fs::create_dir(folder.path().join("ops/rules")).unwrap();
    let rust = "/// A steeper sigmoid.\npub fn steep(x: Value) -> Value {}\nfn sigmoid_of() {}";
    fs::write(folder.path().join("ops/rules/mod.rs"), rust).unwrap();
    let (succeeded, said) = ops(&folder, &["functions", "sigmoid"]);
    let own = "# ops/rules/mod.rs\n\n## `steep`, line 2\n\n```rust\nfn steep(x: Value) -> Value\n```\n\nA steeper";
    assert!(succeeded && said.contains(own) && said.contains("## `logistic`"), "{said}");
    assert!(!said.contains("sigmoid_of") && !said.contains("`concatenate`"), "{said}");
}

const DUMP: &str = include_str!("../../../codegen/data/aten.tsv");

fn diff(folder: &TempDir, dump: &str) -> (bool, String) {
    let file = folder.path().join("other.tsv");
    fs::write(&file, dump).unwrap();
    ops(folder, &["diff", file.to_str().unwrap()])
}

#[test]
fn diff_lists_each_change_with_the_entries_that_it_affects() {
    let folder = registry(
        "- {op: sin, replaces: true, kind: pointwise, lower: sin(self), samples: ['f32[2]']}
- {op: 'mylib::wave', schema: 'wave(Tensor x) -> Tensor', decompose: sin(cos(x)), samples: ['f32[2]']}",
    );
    let is_gone = |line: &&str| line.starts_with("aten::cos(") || line.starts_with("aten::sin_(");
    let kept: Vec<_> = DUMP.lines().skip(1).filter(|line| !is_gone(line)).collect();
    let kept = kept
        .join("\r\n")
        .replace("aten::sin(Tensor self)", "aten::sin(Tensor self, bool fast=False)")
        .replace("aten::dot(Tensor self, Tensor tensor)", "aten::dot(Tensor tensor, Tensor self)")
        .replace(
            "aten::tan(Tensor self) -> Tensor\tcore,",
            "aten::tan(Tensor self) -> Tensor\tnew,",
        );
    let new = "aten::sin.turns(Tensor self, Turns unit) -> Tensor\t-\t0\t1\t-\t-";
    let (succeeded, said) = diff(&folder, &format!("pytorch\t9.0\n{kept}\n{new}\n"));
    assert!(succeeded, "{said}");
    insta::assert_snapshot!(said.split_once(" to ").unwrap().1);
}

#[test]
fn diff_refuses_what_is_no_dump() {
    let header = DUMP.split("aten::").next().unwrap();
    for (dump, fault) in [
        ("", "names no version"),
        (header, "no schemas"),
        (&format!("{header}aten::sin(Tensor self) -> Tensor\t-"), "line 3 has not 6 columns"),
        ("pytorch\t9.0\nschema\naten::f() -> ()", "its columns are not"),
    ] {
        let (succeeded, said) = diff(&registry(""), dump);
        assert!(!succeeded && said.contains(fault), "{said}");
    }
}

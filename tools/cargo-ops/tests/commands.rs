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

#[test]
fn the_help_is_as_in_the_snapshot() {
    let help = |name| ops(&registry(""), &[name, "-h"]).1;
    insta::assert_snapshot!(["new", "check", "test", "explore"].map(help).join("\n"));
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

//! `cargo ops`, on a registry outside the workspace.

use std::fs;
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

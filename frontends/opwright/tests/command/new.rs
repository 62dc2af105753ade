//! `opwright new`. `tests/outside.rs` builds what it writes.

use crate::folder::{Folder, example};
use std::fs;

fn text(folder: &Folder, file: &str) -> String {
    fs::read_to_string(folder.path(file)).unwrap()
}

#[test]
fn the_started_crate_is_a_part_of_the_example() {
    let folder = Folder::new();
    folder.succeeds(&["new", "mylib"]);
    let same = "ops.yaml ops/mylib.yaml pyproject.toml python/mylib/__init__.py \
                python/mylib_core/__init__.py src/lib.rs tests/samples.rs";
    for file in same.split(' ') {
        let started = text(&folder, &format!("mylib/{file}"));
        let started = started.lines().filter(|line| !line.starts_with("//!"));
        let whole = fs::read_to_string(example("custom-ops").join(file)).unwrap();
        let part = started.collect::<Vec<_>>().join("\n");
        assert!(whole.replace("custom_ops", "mylib").contains(&part), "{file}");
    }
    let checkout = example("..").canonicalize().unwrap();
    let dependency =
        format!("opwright = {{ path = \"{}/frontends/opwright\" }}", checkout.display());
    assert!(text(&folder, "mylib/Cargo.toml").contains(&dependency));
}

#[test]
fn it_takes_opwright_from_the_named_repository_or_from_the_installed_commit() {
    let folder = Folder::new();
    let dependency = "opwright-codegen = { git = \"file:///repository\", rev = \"abc\" }";
    folder.succeeds(&["new", "my-ops", "--git", "file:///repository", "--rev", "abc"]);
    assert!(text(&folder, "my-ops/Cargo.toml").contains(dependency));
    assert!(text(&folder, "my-ops/ops/my_ops.yaml").starts_with("- op: my_ops::"));

    let version = env!("CARGO_PKG_VERSION");
    let line =
        format!("\"opwright {version} (git+file:///repository?tag=v#abc)\" = [\"opwright\"]");
    folder.write(".crates.toml", format!("[v1]\n{line}\n"));
    fs::create_dir(folder.path("bin")).unwrap();
    // Another test's child could inherit a file that this process has open, and so make it busy.
    let script = "cp \"$0\" bin/opwright && bin/opwright new by-cargo";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_opwright")]).current_dir(folder.path(""));
    assert!(shell.output().unwrap().status.success());
    assert!(text(&folder, "by-cargo/Cargo.toml").contains(dependency));

    let record = r#"{"url": "file:///repository", "vcs_info": {"commit_id": "abc", "vcs": "git"}}"#;
    let arguments = ["opwright".into(), "new".into(), folder.path("by-pip").into()];
    assert_eq!(opwright::command::run_with(arguments, &[], Some(record)), 0);
    assert!(text(&folder, "by-pip/Cargo.toml").contains(dependency));
}

#[test]
fn it_refuses_a_bad_name_or_source_and_overwrites_nothing() {
    let folder = Folder::new();
    let refuses = |arguments: &[&str], words: &str| {
        folder.fails(folder.command(&["new"]).args(arguments), &[words]);
    };
    for name in ["My", "2d", "a b", "a__b", "a-", "é", ".", "a.b", "{{name}}"] {
        refuses(&[name], "cannot name a crate");
    }
    for name in ["fn", "lambda", "torch", "aten", "test", "opwright-core"] {
        refuses(&[name], "has a use for the name");
    }
    refuses(&["mine", "--path", "."], "no checkout of opwright");
    refuses(&["mine", "--git", "repository"], "no URL");
    refuses(&["absent/mine"], "cannot make the crate");
    assert!(!folder.path("mine").exists());

    fs::create_dir(folder.path("mine")).unwrap();
    folder.write("mine/Cargo.toml", "earlier");
    refuses(&["mine"], "exists already");
    assert_eq!(text(&folder, "mine/Cargo.toml"), "earlier");
}

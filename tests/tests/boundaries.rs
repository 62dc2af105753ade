//! The boundaries between the crates, which are what keep a lowering away from storage.

use opwright_codegen::{Registry, Vocabulary, generate};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn cargo(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO"))
        .args(arguments)
        .arg("--offline")
        .current_dir(folder)
        .output()
        .unwrap()
}

/// Each crate of ours, with those of ours that it depends on. One that only builds it is marked.
fn edges() -> BTreeMap<String, BTreeSet<String>> {
    let output = cargo(&workspace(), &["metadata", "--no-deps", "--format-version=1"]);
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let short = |name: &serde_json::Value| {
        name.as_str().unwrap().trim_start_matches("opwright-").to_owned()
    };
    let package = |package: &serde_json::Value| {
        let ours = package["dependencies"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|dependency| dependency["path"].is_string());
        let edge = |dependency: &serde_json::Value| match dependency["kind"].as_str() {
            Some(kind) => format!("{} ({kind})", short(&dependency["name"])),
            None => short(&dependency["name"]),
        };
        (short(&package["name"]), ours.map(edge).collect())
    };
    metadata["packages"].as_array().unwrap().iter().map(package).collect()
}

#[test]
fn the_crate_graph_has_only_the_edges_of_the_architecture() {
    let edges = edges();
    let of = |name: &str| edges[name].iter().map(String::as_str).collect::<Vec<_>>();
    assert_eq!(of("ir"), [""; 0]);
    assert_eq!(of("codegen"), [""; 0]);
    assert_eq!(of("ops"), ["ir", "linalg"]);
    assert_eq!(of("linalg"), [""; 0]);
    assert_eq!(of("kernels"), ["linalg"]);
    assert_eq!(of("interpreter"), ["ir", "kernels"]);
    assert_eq!(of("runtime"), ["interpreter", "ir", "kernels"]);
    assert_eq!(of("generated"), ["codegen (build)", "ops"]);
    assert_eq!(of("vision"), ["codegen (build)", "generated (dev)", "ops", "samples (dev)"]);
    assert_eq!(of("pt2"), ["ir", "runtime"]);
}

#[test]
fn no_phase_of_the_generator_imports_a_later_one() {
    let phases = ["load", "formula", "check", "emit"];
    for (position, phase) in phases.iter().enumerate() {
        for file in fs::read_dir(workspace().join("codegen/src").join(phase)).unwrap() {
            let path = file.unwrap().path();
            let text = fs::read_to_string(&path).unwrap();
            // What follows each `crate::`: a module's name, or a group of them in braces.
            let imported = text.split("crate::").skip(1).flat_map(|rest| {
                let end = if rest.starts_with('{') { '}' } else { ':' };
                rest.split([end, ';']).next().unwrap().split([' ', '\n', ',', '{', ':'])
            });
            let later: Vec<_> =
                imported.filter(|name| phases[position + 1..].contains(name)).collect();
            assert_eq!(later, [""; 0], "{}", path.display());
        }
    }
}

/// What the generator or rustc says of a crate whose one entry has this strategy.
fn compile(strategy: &str) -> Result<(), String> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("storage");
    let root = workspace().canonicalize().unwrap();
    let manifest = format!(
        "[package]\nname = 'storage'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n[dependencies]\n\
         opwright-ir.path = {:?}\nopwright-ops.path = {root:?}\n",
        root.join("ir")
    );
    let entry = format!("- op: neg\n  kind: pointwise\n  samples: ['f32[2]']\n  {strategy}\n");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    for (name, text) in [
        ("Cargo.toml", &*manifest),
        ("ops.yaml", "version: 1\nfamilies: [neg.yaml]"),
        ("neg.yaml", &entry),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    let vocabulary = Vocabulary::built_in(&root.join("ir"), &root).unwrap();
    let registry = Registry::load(&folder.join("ops.yaml"), &vocabulary)
        .map_err(|faults| faults.to_string())?;
    fs::write(folder.join("lib.rs"), generate(&registry, &vocabulary).unwrap()).unwrap();
    let output = cargo(&folder, &["check", "--color=never", "--target-dir=target"]);
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

#[test]
fn a_lowering_that_reaches_for_storage_does_not_compile() {
    compile("lower: -self").unwrap();
    let attempts = [
        (
            "lower: self.storage()",
            "no method named `storage` found for struct `opwright_ops::opwright_ir::Value`",
        ),
        (
            "lower: self.as_slice::<f32>()",
            "no method named `as_slice` found for struct `opwright_ops::opwright_ir::Value`",
        ),
        (
            "lower: self + out.storage()",
            "no method named `storage` found for reference `&opwright_ops::opwright_ir::Meta`",
        ),
        ("lower: HostTensor::bytes(&self)", "expected `&HostTensor`, found `&Value`"),
        ("lower: item(self)", "unknown function `item`"),
        ("lower: host.fetch(self)", "unknown name `host`"),
        (
            "decompose: self.storage().downcast_ref::<opwright_runtime::Storage>()",
            "unlinked crate `opwright_runtime`",
        ),
    ];
    for (strategy, expected) in attempts {
        let message = compile(strategy).expect_err(strategy);
        assert!(message.contains(expected), "{strategy}: {message}");
    }
}

#[test]
fn no_built_in_lowering_asks_for_the_target() {
    let sources = glob::glob(&format!("{}/ops/**/*.*", workspace().display())).unwrap().flatten();
    let sources: Vec<_> =
        sources.filter_map(|path| Some((fs::read_to_string(&path).ok()?, path))).collect();
    let asking: Vec<_> = sources
        .iter()
        .filter(|(text, _)| text.contains("target()"))
        .map(|(_, path)| path)
        .collect();
    assert!(sources.len() > 100 && asking.is_empty(), "{asking:?}");
}

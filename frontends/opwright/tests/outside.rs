//! Builds a copy of `examples/custom-ops` outside the workspace, and runs its ops on XLA.
//!
//! Another workspace would compile all of opwright again. So Cargo is handed the libraries that are
//! built already, and the `links` metadata that goes with them.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const COPIED: &str =
    "build.rs ops.yaml ops/mylib.yaml ops/host/mod.rs ops/host/runs.rs src/lib.rs src/main.rs";

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// What rustc needs to find `opwright` and `opwright_codegen` as this test was built with them.
fn library_flags() -> Vec<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--offline", "--no-run", "--test=outside", "--message-format=json"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    let output = cargo.current_dir(workspace()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (mut folders, mut libraries) = (BTreeSet::new(), BTreeMap::new());
    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let message = message.unwrap();
        let Some(file) = message["filenames"][0].as_str() else { continue };
        if message["target"]["kind"][0] == "lib" {
            folders.insert(format!("-Ldependency={}", Path::new(file).parent().unwrap().display()));
            libraries
                .insert(message["target"]["name"].as_str().unwrap().to_owned(), file.to_owned());
        }
    }
    let named = ["opwright", "opwright_codegen"];
    named
        .iter()
        .map(|&name| format!("--extern={name}={}", libraries[name]))
        .chain(folders)
        .collect()
}

struct Crate {
    folder: TempDir,
    flags: String,
}

impl Crate {
    fn copy_of_example() -> Self {
        let copy = Self { folder: TempDir::new().unwrap(), flags: library_flags().join("\x1f") };
        for file in COPIED.split(' ') {
            copy.write(file, fs::read(workspace().join("examples/custom-ops").join(file)).unwrap());
        }
        copy.write("Cargo.toml", "[package]\nname = 'custom-ops'\nedition = '2024'\n[workspace]\n");
        copy
    }

    fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        let path = self.folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// What `cargo run` wrote to standard output and standard error.
    fn run(&self) -> (String, String) {
        self.cargo(&["run"])
    }

    fn cargo(&self, arguments: &[&str]) -> (String, String) {
        let roots = ["ops.yaml", "ops/vision/ops.yaml"].map(|root| workspace().join(root));
        let output = Command::new(env!("CARGO"))
            .args(["--offline", "--color=never"])
            .args(arguments)
            .env("CARGO_TARGET_DIR", "target")
            .env("CARGO_ENCODED_RUSTFLAGS", &self.flags)
            .env("DEP_OPWRIGHT_IR", workspace().join("ir"))
            .env("DEP_OPWRIGHT_OPWRIGHT_REGISTRIES", std::env::join_paths(roots).unwrap())
            .current_dir(&self.folder)
            .output()
            .unwrap();
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()).into()
    }
}

fn lenets_report() -> Vec<u8> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_opwright"));
    command.args(["coverage", "examples/lenet.pt2", "--format=json"]);
    command.current_dir(workspace()).output().unwrap().stdout
}

#[test]
fn an_outside_crate_adds_replaces_and_requires_ops() {
    let outside = Crate::copy_of_example();
    let (printed, log) = outside.run();
    let expected = "feed_forward: [9.0, 0.0, 0.0]\nrun_lengths: [1, 2]\n\
                    on the host: [\"mylib::run_lengths\"]\n";
    assert_eq!(printed, expected, "{log}");
    let (_, log) = outside.run();
    assert!(!log.contains("Compiling"), "a build with no change did something: {log}");

    // A new file is noticed, and its entry serves the decomposition that called the original.
    // The crate's own rule hides the builder's function of that name.
    outside.write(
        "ops/rules/mod.rs",
        "use opwright::ir::Value;\npub fn sin(x: Value) -> Value { -x }",
    );
    let lib = fs::read_to_string(outside.folder.path().join("src/lib.rs")).unwrap();
    outside.write("src/lib.rs", lib + "#[path = \"../ops/rules/mod.rs\"]\nmod rules;");
    outside.write(
        "ops/replacements.yaml",
        "- op: linear
  replaces: true
  ignore: [bias]
  decompose: mylib::negate(mv(weight, input))
  samples: ['f32[2], f32[3,2]']
- op: mylib::negate
  schema: negate(Tensor x) -> Tensor
  kind: pointwise
  lower: sin(x)
  samples: ['f32[2]']
- op: mylib::best_boxes
  schema: best_boxes(Tensor boxes, Tensor scores) -> Tensor
  decompose: index_select(boxes, 0, torchvision::nms(boxes, scores, 0.5))
  samples: ['f32[2,4], f32[2]']
",
    );
    let (printed, log) = outside.run();
    assert!(printed.starts_with("feed_forward: [0.0, 1.0, 16.0]\n"), "{printed}{log}");

    // A domain's function hides the prelude's, and checks under a name that is not the builder's.
    outside.write("ops.yaml", "version: 1\nfamilies: [ops/*.yaml, ops/signs/*.yaml]");
    outside.write("ops/signs/mod.rs", "pub mod flip;\npub use flip::*;");
    outside.write(
        "ops/signs/flip.rs",
        "use opwright::ir::{Value, check as demand, is_finite};
pub fn sin(x: Value) -> Value { demand(is_finite(x), \"It must be finite.\"); x * -2 }",
    );
    let lib = fs::read_to_string(outside.folder.path().join("src/lib.rs")).unwrap();
    outside.write("src/lib.rs", lib + "\n#[path = \"../ops/signs/mod.rs\"]\nmod signs;");
    let flat = outside.folder.path().join("ops/replacements.yaml");
    fs::rename(flat, outside.folder.path().join("ops/signs/flip.yaml")).unwrap();
    let (printed, log) = outside.run();
    assert!(printed.starts_with("feed_forward: [0.0, 4.0, 64.0]\n"), "{printed}{log}");

    outside.write("ops/signs/flip.yaml", "[]");
    outside.write("lenet.json", lenets_report());
    outside.write(
        "ops/replacements.yaml",
        "- op: linear
  replaces: true
  ignore: [weight, bias]
  decompose: torchvision::nms(input, input, 0.5)
  samples: ['f32[2], f32[3,2]']
",
    );
    outside.write(
        "build.rs",
        r#"fn main() -> Result<(), opwright_codegen::Error> {
            let config = opwright_codegen::Config::new().registry("ops.yaml");
            let ops = ["mylib::squared_relu", "torchvision::roi_align", "mylib::absent"];
            config.require_lowered(ops).require_lowered_in("lenet.json").compile()
        }"#,
    );
    let (printed, log) = outside.run();
    assert_eq!(printed, "");
    let (_, listed) = log.split_once("requires these ops to be lowered\n").expect(&log);
    let expected = [
        "aten::linear falls back to the host, through torchvision::nms (ops/replacements.yaml:1)",
        "The output's size depends on the values.",
        "mylib::absent is missing",
        "Neither ATen nor a registry declares it: give it an entry with its `schema`",
    ];
    assert_eq!(listed.trim().lines().map(str::trim).collect::<Vec<_>>(), expected);
}

#[test]
fn a_started_crate_passes_its_test_and_has_the_command() {
    let started = Crate { folder: TempDir::new().unwrap(), flags: library_flags().join("\x1f") };
    let parent = TempDir::new().unwrap();
    let mut new = Command::new(env!("CARGO_BIN_EXE_opwright"));
    assert!(new.args(["new", "my-ops"]).current_dir(&parent).output().unwrap().status.success());
    fs::rename(parent.path().join("my-ops"), &started.folder).unwrap();
    started.write("Cargo.toml", "[package]\nname = 'my-ops'\nedition = '2024'\n[workspace]\n");

    let (printed, log) = started.cargo(&["test", "--test=ops"]);
    assert!(printed.contains("test result: ok. 1 passed"), "{printed}{log}");
    let (printed, log) = started.cargo(&["run", "explain", "squared_relu"]);
    assert!(printed.contains("ops/my_ops.yaml:1"), "{printed}{log}");
}

#[test]
fn a_build_keeps_the_built_in_ops_that_its_own_reach() {
    let outside = Crate::copy_of_example();
    let keep = |ops: &str| {
        let config = "opwright_codegen::Config::new().registry(\"ops.yaml\")";
        let body = format!("{config}.keep_only([{ops}]).compile()");
        let main = "fn main() -> Result<(), opwright_codegen::Error>";
        outside.write("build.rs", format!("{main} {{ {body} }}"));
        outside.run()
    };
    let main = fs::read_to_string(outside.folder.path().join("src/main.rs")).unwrap();
    let kept = "{
        let kept = opwright::OpTable::new(custom_ops::built_in::OPS);
        println!(\"{:?}\", [\"aten::linear\", \"aten::sin\", \"aten::cos\"].map(|op| kept.get(op).is_some()));
        kept
    }";
    outside.write("src/main.rs", main.replace("opwright::default_ops()", kept));

    let (printed, log) = keep(r#""mylib::feed_forward", "sin_""#);
    assert!(
        printed.starts_with("[true, true, false]\nfeed_forward: [9.0, 0.0, 0.0]\n"),
        "{printed}{log}"
    );

    let (_, log) = keep(r#""aten::sin", "aten::sine""#);
    assert!(log.contains("which have no entry") && log.contains("aten::sine is missing"), "{log}");

    // Nothing here says that the feature is on.
    let (_, log) = keep(r#""linalg_det""#);
    assert!(log.contains("needs opwright's feature `linalg`"), "{log}");
}

/// The snapshot of the public surface has only the names of what the prelude takes from a domain.
#[test]
fn the_preludes_re_exports_keep_their_signatures() {
    use opwright::ir::{Meta, Result, Rng, Value};
    use opwright::rules::*;

    type Binary = fn(Value, Value) -> Value;
    let _: [f64; 2] = [E, PI];
    let _: [fn(Value) -> Value; 3] = [any_element, is_infinite, matrix_transpose];
    let _: [Binary; 4] = [divide, matrix_product, power, scale];
    let _: [fn(Value, &[usize]) -> Value; 4] =
        [log_softmax_over, log_sum_exp_over, mean_over, softmax_over];
    let _: fn(&Meta, &Meta) -> Result<Meta> = product_output;
    let _: fn(Rng, Value, &[i64]) -> Value = coin_flips;
    let _: fn(Rng, Value) -> Value = standard_normal;
    let _: fn(Value, &[usize]) -> Result<()> = require_elements_along;
    let _: fn(Value, usize, i64, Binary) -> Value = scan_along;
    let _: fn(Value, i64, bool) -> Result<[Value; 2]> = sort_along;
    let _: fn(Value, Value, &[usize]) -> Value = spread_over;
}

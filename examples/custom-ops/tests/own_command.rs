//! The command of this crate has its ops. `tools/make_example.py` writes the archive.

use std::path::Path;
use std::process::Command;

fn mylib(arguments: &[&str]) -> String {
    // `cargo test` builds the examples too, unless it is given `--test`.
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_custom-ops"));
    let mut command = Command::new(binary.with_file_name("examples/mylib"));
    let output = command.args(arguments).current_dir("tests").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn it_runs_and_exports_an_archive_that_calls_them() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("feed_forward");
    mylib(&["export", "feed_forward.pt2", "--output", folder.to_str().unwrap()]);
    let module = std::fs::read_to_string(folder.join("model.mlir")).unwrap();
    assert!(module.contains("mylib::squared_relu"), "{module}");

    let output = folder.join("out.safetensors");
    mylib(&["run", "feed_forward.pt2", "--strict", "--output", output.to_str().unwrap()]);
    let outputs = opwright::read_tensors(output).unwrap();
    assert_eq!(outputs["output_0"].as_slice::<f32>().unwrap(), [9.0, 0.0, 0.0]);
}

#[test]
fn it_reports_and_explains_them_beside_the_default_ones() {
    assert!(
        mylib(&["coverage", "feed_forward.pt2", "--strict"]).contains("Every call stays on XLA.")
    );
    let on_host = mylib(&["coverage", "--status", "host"]);
    assert!(on_host.contains("mylib::run_lengths") && on_host.contains("aten::nonzero"));
    let explained = mylib(&["explain", "squared_relu"]);
    assert!(
        explained.contains("ops/mylib.yaml:1") && explained.contains("fn lower("),
        "{explained}"
    );
    assert!(mylib(&["completions", "bash"]).contains("_mylib()"));
}

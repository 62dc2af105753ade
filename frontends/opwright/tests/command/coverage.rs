//! `coverage` and `explain` on the built-in registry, and every subcommand on a closed pipe.

use crate::check::capped;
use crate::folder::{Folder, RUN};
use serde_json::{Value, json};
use std::process::Output;

fn json_of(folder: &Folder, arguments: &[&str]) -> Value {
    serde_json::from_str(&folder.succeeds(&[&["coverage", "--format=json"], arguments].concat()))
        .unwrap()
}

fn op<'a>(report: &'a mut Value, name: &str) -> &'a mut Value {
    report["ops"].as_array_mut().unwrap().iter_mut().find(|op| op["name"] == name).unwrap()
}

fn into_closed_pipe(folder: &Folder, arguments: &[&str]) -> Output {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    folder.command(arguments).stdout(writer).output().unwrap()
}

#[test]
fn every_op_that_the_runtime_has_is_reported_with_its_source_and_its_rust() {
    let (report, ops) = (opwright::coverage::built_in(), opwright::default_ops());
    for op in report.ops() {
        assert_eq!(op.source.as_deref(), ops.get(&op.name).map(|op| op.source), "{}", op.name);
    }
    assert_eq!(report.ops().filter(|op| op.source.is_some()).count(), ops.iter().count());

    let page = report.render(opwright::coverage::Format::Html);
    let (_, data) = page.split_once(r#"type="application/json">"#).unwrap();
    let data: Value = serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
    for op in report.ops().filter(|op| op.entry.is_some()) {
        let [yaml, rust] =
            ["yaml", "rust"].map(|key| data["entries"][&op.name][key].as_str().expect(&op.name));
        assert_eq!(yaml.lines().filter(|line| line.starts_with("- op: ")).count(), 1, "{yaml}");
        assert!(yaml.contains(op.name.trim_start_matches("aten::")), "{yaml}");
        assert!(rust.contains(&format!("{:?}", op.name)) && rust.ends_with("\n}"), "{rust}");
    }
}

#[test]
fn each_status_is_found_in_the_built_in_registry() {
    let mut report = json_of(&Folder::new(), &[]);
    let expected = [
        ("add_.Tensor", "lowered"),
        ("reshape", "decomposed"),
        ("view", "view"),
        ("sym_size.int", "read"),
        ("repeat_interleave.Tensor", "partial"),
        ("nonzero", "host"),
        ("set_.source_Tensor", "python"),
        ("cudnn_convolution", "excluded"),
    ];
    for (name, status) in expected {
        assert_eq!(op(&mut report, &format!("aten::{name}"))["status"], status, "{name}");
    }
}

#[test]
fn a_model_that_cannot_run_is_reported_with_modules_and_lines_and_no_xla() {
    let folder = Folder::new();
    folder.edit_nodes(|nodes| {
        nodes[0]["target"] = json!("torch.ops.mylib.thing.default");
        nodes[0]["metadata"] = json!({
            "nn_module_stack": "L__self__,,net.Net;L__self__stem,stem.0,torch.nn.Conv2d",
            "stack_trace": "File \"C:\\models\\net.py\", line 12, in forward\n    x = self.stem(x)",
        });
        nodes[1]["target"] = json!("torch.ops.aten.nonzero.default");
    });
    let mut command = folder.command(&["coverage", "model.pt2"]);
    let output = command.env("OPWRIGHT_PJRT_PLUGIN", "absent.so").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        text.contains("mylib::thing (missing)\n    1 call from net.py:12 in stem.0 (Conv2d)\n"),
        "{text}"
    );
    let verdict = "11 will stay on XLA, 1 will fall back to the host, 1 will find no entry.";
    assert!(text.lines().nth(1).unwrap().ends_with(verdict), "{text}");
    assert_eq!(op(&mut json_of(&folder, &["model.pt2"]), "aten::nonzero")["calls"], 1);
}

#[test]
fn strict_fails_a_model_whose_op_falls_back_or_is_missing() {
    let (folder, arguments) = (Folder::new(), ["coverage", "model.pt2", "--strict"]);
    folder.succeeds(&arguments);
    for (target, name) in [("aten.nonzero", "aten::nonzero"), ("mylib.thing", "mylib::thing")] {
        folder
            .edit_nodes(|nodes| nodes[1]["target"] = json!(format!("torch.ops.{target}.default")));
        // A filter hides nothing from it.
        folder.fails(folder.command(&arguments).arg("--filter=conv"), &["--strict", name]);
        assert_eq!(into_closed_pipe(&folder, &arguments).status.code(), Some(1));
    }
    assert_eq!(folder.command(&["coverage", "--strict"]).output().unwrap().status.code(), Some(2));
}

#[test]
fn every_overload_has_an_entry_or_a_reason() {
    let folder = Folder::new();
    let report = json_of(&folder, &[]);
    let ops = report["ops"].as_array().unwrap();
    assert!(ops.len() > 3000);
    let missing: Vec<_> =
        ops.iter().filter(|op| op["status"] == "missing").map(|op| &op["name"]).collect();
    assert!(missing.is_empty(), "enter these, or exclude them in ops.yaml: {missing:?}");

    let text = folder.succeeds(&["coverage"]);
    assert!(text.starts_with("Coverage of PyTorch") && !text.contains("Missing, "), "{text}");
}

#[test]
fn the_text_can_be_filtered() {
    let folder = Folder::new();
    let text = folder.succeeds(&["coverage", "--status=host,partial", "--filter=aten.NONZERO"]);
    let (_, table) = text.split_once("Every op that matches\n").unwrap();
    let listed: Vec<_> =
        table.lines().skip(1).flat_map(|row| row.split_whitespace().next()).collect();
    assert!(
        listed.contains(&"aten::nonzero") && !listed.contains(&"aten::nonzero_static"),
        "{text}"
    );
    assert!(listed.iter().all(|op| op.contains("nonzero")) && !text.contains("Missing"), "{text}");
    assert!(folder.succeeds(&["coverage", "--filter=?"]).contains("matches 0 of"));
    folder
        .fails(&mut folder.command(&["coverage", "--filter=add", "--format=json"]), &["for text"]);
}

#[test]
fn an_op_that_got_worse_fails_the_command_even_if_nobody_reads() {
    let folder = Folder::new();
    let arguments = ["coverage", "--baseline", "old.json"];
    let mut old = json_of(&folder, &[]);
    op(&mut old, "aten::view")["status"] = json!("missing");
    folder.write("old.json", old.to_string());
    assert!(folder.succeeds(&arguments).ends_with("Better\n  aten::view: missing -> view\n"));

    op(&mut old, "aten::nonzero")["status"] = json!("lowered");
    folder.write("old.json", old.to_string());
    folder.fails(&mut folder.command(&arguments), &["1 op is worse than in the baseline"]);
    assert_eq!(into_closed_pipe(&folder, &arguments).status.code(), Some(1));
    folder.fails(
        &mut folder.command(&["coverage", "--baseline=absent.json"]),
        &["absent.json: No such file"],
    );
}

#[test]
fn a_baseline_past_the_limits_is_refused_under_a_cap() {
    let folder = Folder::new();
    let mut command = capped(&folder, &["coverage", "--baseline=old.json"]);
    folder.write("old.json", format!(r#"{{"format_version": 1, "ops": {}"#, "[".repeat(1 << 20)));
    folder.fails(&mut command, &["old.json: the coverage report is cut short"]);
    std::fs::File::create(folder.path("old.json")).unwrap().set_len(1 << 33).unwrap();
    folder.fails(&mut command, &["old.json: the file is larger than the limit of 64 MiB"]);
}

#[test]
fn explain_shows_an_op_or_suggests_one() {
    let folder = Folder::new();
    let text = folder.succeeds(&["explain", "torch.ops.aten.add.Tensor"]);
    assert!(
        text.starts_with("aten::add.Tensor(Tensor self, ") && text.contains("fn lower("),
        "{text}"
    );
    folder.fails(
        &mut folder.command(&["explain", "convolutoin"]),
        &["Did you mean `aten::convolution`"],
    );
}

#[test]
fn a_pipe_gets_no_colour_and_can_be_closed() {
    let folder = Folder::new();
    let registry = concat!(env!("CARGO_MANIFEST_DIR"), "/../../ops.yaml");
    let commands: [&[&str]; 9] = [
        &["coverage"],
        &["coverage", "model.pt2", "--format=json"],
        &["coverage", "model.pt2", "--format=html"],
        &["explain", "add"],
        &["check", registry],
        &["lower", "model.pt2"],
        &["doctor"],
        &["--help"],
        RUN,
    ];
    for arguments in commands {
        assert!(!folder.succeeds(arguments).contains('\x1b'), "{arguments:?}");
        let output = into_closed_pipe(&folder, arguments);
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]), "{arguments:?}");
    }
}

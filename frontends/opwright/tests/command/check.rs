//! `check`.

use crate::folder::Folder;
use std::fs;
use std::process::Command;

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

/// The command, with 1 GB of memory and a minute of CPU time.
pub fn capped(folder: &Folder, arguments: &[&str]) -> Command {
    let mut command = Command::new("sh");
    let script = r#"ulimit -v 1000000 && ulimit -t 60 && exec "$@""#;
    command.args(["-c", script, "sh", env!("CARGO_BIN_EXE_opwright")]).args(arguments);
    command.current_dir(folder.path(""));
    command
}

/// A few lines whose aliases stand for 10³⁰ copies of `text`.
fn multiplying(text: &str) -> String {
    let level = |at: usize| format!("- &n{} [{}]\n", at + 1, format!("*n{at},").repeat(10));
    format!("- &n0 {text}\n{}", (0..30).map(level).collect::<String>())
}

#[test]
fn a_registry_past_the_limits_is_refused_under_a_cap() {
    let lower = |formula: String| format!("- op: sin\n  lower: '{formula}'");
    let lines = |text: &str| format!("{text}\n    ").repeat(50_000);
    let folder = with_registry("");
    let mut command = capped(&folder, &["check"]);
    for (family, limit) in [
        ("#".repeat(1 << 17), "line 1: a line has at most 64 KiB"),
        ("- ".repeat(30_000), "YAML can nest at most 32 deep"),
        (multiplying("x"), "an entry has at most 5000 keys and values"),
        (multiplying(&"x".repeat(60_000)), "a file has at most 4 MiB, with its aliases"),
        (format!("- &n {:?}\n{}", [0; 4000], "- *n\n".repeat(99_999)), "at most 500000 keys"),
        ("- &n [*n, *n]".to_owned(), "within its own anchor"),
        (format!("- op: my::f\n  schema: f({})", lines("int x,")), "a schema has at most 8 KiB"),
        (format!("- op: sin\n  samples: ['{}']", lines("1,")), "a sample has at most 64 KiB"),
        (lower(lines("self;")), "a formula has at most 8 KiB"),
        (lower("(".repeat(4000) + &")".repeat(4000)), "at most 128 operators"),
        (lower("1+".repeat(4000) + "1"), "at most 128 operators"),
        ("- 1\n".repeat(20_000), "has 1000 faults"),
    ] {
        folder.write("ops/mine.yaml", family);
        folder.fails(&mut command, &["mine.yaml", limit]);
    }
    fs::File::create(folder.path("ops/mine.yaml")).unwrap().set_len(1 << 33).unwrap();
    folder.fails(&mut command, &["mine.yaml: the file is larger than the limit of 4 MiB"]);
}

//! Each family in `pass/` must compile, and each in `fail/` must not. Their output and their
//! messages are snapshots, which `INSTA_UPDATE=always` refreshes.

use opwright_codegen::{Coverage, Error, Registry, Status, Vocabulary, generate};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

const ROOT: &str = "version: 1\nfamilies: [family.yaml]\nignore: [device, layout, pin_memory]\n";

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    Vocabulary::built_in(&workspace.join("ir"), &workspace).unwrap()
});

/// The registry, or its messages with the temporary folder taken out.
fn load(root: impl AsRef<[u8]>, family: impl AsRef<[u8]>) -> Result<Registry, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ops.yaml"), root).unwrap();
    fs::write(folder.path().join("family.yaml"), family).unwrap();
    let relative =
        |error: Error| error.to_string().replace(&format!("{}/", folder.path().display()), "");
    Registry::load(&folder.path().join("ops.yaml"), &VOCABULARY).map_err(relative)
}

fn generated(root: impl AsRef<[u8]>, family: impl AsRef<[u8]>) -> Result<String, String> {
    load(root, family).map(|registry| generate(&registry, &VOCABULARY).unwrap())
}

/// Each op that is not missing, on a line.
fn statuses(registry: &Registry) -> String {
    let ops = Coverage::of(registry).ops.into_iter().filter(|(_, op)| op.status != Status::Missing);
    let line = |(name, op): (String, opwright_codegen::OpCoverage)| {
        let chain: String = op.chain.iter().map(|step| format!(" -> {step}")).collect();
        format!(
            "{:10} {name}{chain}{}\n",
            op.status,
            if op.needs_python { " (needs Python)" } else { "" }
        )
    };
    ops.map(line).collect()
}

#[test]
fn families_that_must_pass() {
    insta::glob!("pass/*.yaml", |path| {
        let registry =
            load(ROOT, fs::read(path).unwrap()).unwrap_or_else(|faults| panic!("{faults}"));
        insta::assert_snapshot!("rust", generate(&registry, &VOCABULARY).unwrap());
        insta::assert_snapshot!("status", statuses(&registry));
    });
}

#[test]
fn families_that_must_fail() {
    insta::glob!("fail/*.yaml", |path| {
        insta::assert_snapshot!(
            "faults",
            load(ROOT, fs::read(path).unwrap()).map(drop).unwrap_err()
        );
    });
}

#[test]
fn roots_that_must_fail() {
    insta::glob!("fail/roots/*.yaml", |path| {
        insta::assert_snapshot!("root", load(fs::read(path).unwrap(), "").map(drop).unwrap_err());
    });
}

#[test]
fn every_schema_has_a_status_and_an_entry_overrides_an_exclusion() {
    let root = format!(
        "{ROOT}excluded: [{{reason: No sines., ops: [sin*]}}]\npython: [{{reason: Easy., ops: [sinc]}}]"
    );
    let family = "- {op: sin, kind: pointwise, lower: sin(self), samples: ['f32[2]']}";
    let ops = Coverage::of(&load(root, family).unwrap()).ops;
    assert_eq!(ops.len(), 3129);
    let statuses = ["aten::sin", "aten::sin_", "aten::sinh", "aten::cos"].map(|op| ops[op].status);
    assert_eq!(statuses, [Status::Lowered, Status::Lowered, Status::Excluded, Status::Missing]);
    assert_eq!(ops["aten::sinh"].reason.as_deref(), Some("No sines."));
    assert_eq!((ops["aten::sinc"].status, ops["aten::sinc"].needs_python), (Status::Python, true));
}

#[test]
fn what_the_frontends_need_reaches_the_table_and_the_coverage() {
    let root = format!("{ROOT}python: [{{reason: Easy., bridge: set_empty, ops: [set_]}}]");
    let family = "
- {op: sym_storage_offset, reads_offset: true, bridge: bookkeeping, read: self.offset(), samples: ['f32[2]']}
- op: mylib::pick
  schema: pick(Tensor x, int storage_offset, bool noisy) -> int
  random_if: noisy
  read: x.numel() + storage_offset + noisy as i64
  samples: ['f32[2], 0, True']";
    let registry = load(root, family).unwrap();
    let rust = generate(&registry, &VOCABULARY).unwrap().replace([' ', '\n'], "");
    for (name, kind, role) in [
        ("self", "Tensor", "Addressed"),
        ("x", "Tensor", "Addressed"),
        ("storage_offset", "Int", "StorageOffset"),
        ("noisy", "Bool", "RandomIf"),
    ] {
        let param = format!("({name:?},ParamKind::{kind}).with_role(ParamRole::{role})");
        assert!(rust.contains(&param), "{param}");
    }
    let ops = Coverage::of(&registry).ops;
    let kernels =
        ["aten::set_", "aten::sym_storage_offset", "mylib::pick"].map(|op| ops[op].bridge);
    assert_eq!(format!("{kernels:?}"), "[Some(SetEmpty), Some(Bookkeeping), None]");
}

#[test]
fn the_first_releases_registry_opens_whole() {
    let registry = load(include_str!("frozen/ops.yaml"), include_str!("frozen/family.yaml"));
    let registry = registry.unwrap_or_else(|faults| panic!("{faults}"));
    assert_eq!(registry.entries.len(), 11);
    generate(&registry, &VOCABULARY).unwrap();
}

/// A text as editors and shells save it, with its lines where they were.
fn as_saved(text: &str) -> [Vec<u8>; 6] {
    let (_, after_comment) = text.split_once('\n').unwrap();
    let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        text.replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").into(),
        from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("---\n{after_comment}...\n").into(),
        format!("\u{feff}--- # é\r\n{}---\r\n", after_comment.replace('\n', "\r\n")).into(),
        text.trim_end().into(),
    ]
}

#[test]
fn an_empty_document_does_not_hide_the_entries_after_it() {
    let family =
        "---\n# A licence.\n---\n- {op: neg, like: self, lower: -self, samples: ['f32[2]']}";
    assert_eq!(load(ROOT, family).unwrap().entries.len(), 1);
}

#[test]
fn files_as_editors_save_them_give_the_same_code_and_the_same_faults() {
    let root = format!("# A comment.\n{ROOT}");
    for family in [include_str!("pass/lower.yaml"), include_str!("fail/names.yaml")] {
        let clean = generated(&root, family);
        for (root, family) in as_saved(&root).iter().zip(as_saved(family)) {
            assert_eq!(generated(root, family), clean);
        }
    }
}

#[test]
fn a_file_that_is_not_utf8_is_named() {
    let message = load(ROOT, b"\n# Caf\xe9\n").map(drop).unwrap_err();
    assert!(message.starts_with("family.yaml: line 2: this is not UTF-8"), "{message}");
}

#[test]
fn a_no_break_space_is_named() {
    let message = load(ROOT, "- op:\u{a0}neg\n  kind: pointwise\n").map(drop).unwrap_err();
    assert!(message.contains("line 1 has a no-break space"), "{message}");
}

#[test]
fn a_family_cut_or_changed_anywhere_gives_code_or_faults() {
    let family = [include_str!("pass/lower.yaml"), include_str!("pass/outputs.yaml")].concat();
    let mut refused = 0;
    for (step, place) in (0..family.len()).step_by(23).enumerate() {
        let slip = ["", "é", ": ", "(", "\"", "\n", "!", " - ", "{", "'a", "\t"][step % 11];
        let (before, after) = family.split_at(place);
        for changed in [before.to_owned(), format!("{before}{slip}{}", &after[1..])] {
            let result = generated(ROOT, &changed);
            assert!(
                result.as_ref().err().is_none_or(|faults| faults.contains("--> family.yaml:")),
                "{result:?}"
            );
            refused += usize::from(result.is_err());
        }
    }
    assert!(refused > 50, "only {refused} were refused");
}

#[test]
fn an_outputs_condition_can_hold_braces() {
    let family = "- op: neg
  returns: {result: {like: self, when: 'self == Meta { ..self }'}}
  lower: -self
  samples: ['f32[2]']";
    let rust = generated(ROOT, family).unwrap();
    assert!(rust.contains("(Meta { ..self_ })"), "{rust}");
}

#[test]
fn each_definition_gives_the_line_of_its_name_and_its_comment() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let definitions = VOCABULARY.definitions();
    for each in &definitions {
        let text = fs::read_to_string(workspace.join(&each.file)).unwrap();
        let name = each.name.rsplit("::").next().unwrap();
        let line = text.lines().nth(each.line - 1).unwrap();
        assert!(line.contains(&format!("fn {name}")), "{}: {line}", each.source());
    }
    let logistic = definitions.iter().find(|each| each.name == "logistic").unwrap();
    assert_eq!(logistic.signature, "fn logistic(x: impl Into<Value>) -> Value");
    assert_eq!(logistic.doc, "`1 / (1 + exp(-x))`.");
    assert_eq!(logistic.aliases, ["sigmoid"]);
}

//! A registry that builds on another: what it can call, and what it must say to replace an op.

use opwright_codegen::{Error, Registry, Vocabulary};
use std::fs;

const BASE: &str = "
- {op: neg, kind: pointwise, lower: -self, samples: ['f32[2]']}
- {op: abs, decompose: neg(self), samples: ['f32[2]']}
- {op: sin_, decompose: neg_(self), samples: ['f32[2]']}
- {op: lib::flip, schema: 'flip(Tensor x) -> Tensor', decompose: neg(x), samples: ['f32[2]']}
";

fn load(root: &str, family: &str, vocabulary: &Vocabulary) -> Result<Registry, Error> {
    let folder = tempfile::tempdir().unwrap();
    let root = format!("version: 1\nfamilies: [family.yaml]\n{root}");
    fs::write(folder.path().join("ops.yaml"), root).unwrap();
    fs::write(folder.path().join("family.yaml"), family).unwrap();
    Registry::load(&folder.path().join("ops.yaml"), vocabulary)
}

fn over_base(root: &str, family: &str) -> Result<Registry, Error> {
    let mut vocabulary = Vocabulary::default();
    vocabulary.add_base(&load("name: base", BASE, &vocabulary).unwrap());
    load(root, family, &vocabulary)
}

fn entry(keys: &str) -> Result<Registry, Error> {
    over_base("", &format!("- {{{keys}, samples: ['f32[2]']}}"))
}

fn faults(keys: &str) -> Vec<String> {
    match entry(keys) {
        Err(Error::Faults(faults)) => faults.into_iter().map(|fault| fault.message).collect(),
        other => panic!("{keys}: {other:?}"),
    }
}

#[test]
fn a_decomposition_can_call_only_the_ops_that_have_entries() {
    entry("op: cos, decompose: 'lib::flip(neg_(abs(self)))'").unwrap();
    assert_eq!(faults("op: cos, decompose: tan(self)"), ["`aten::tan` has no entry"]);
}

#[test]
fn replacing_an_op_must_be_stated() {
    assert_eq!(
        faults("op: abs, decompose: neg(self)"),
        ["`aten::abs` has an entry already, at family.yaml:3 of base"]
    );
    assert_eq!(
        faults("op: negative, also: [neg], kind: pointwise, lower: -self"),
        ["`aten::neg` has an entry already, at family.yaml:2 of base"]
    );
    entry("op: abs, replaces: true, decompose: neg(self)").unwrap();
    assert_eq!(
        faults("op: cos, replaces: true, decompose: neg(self)"),
        ["`aten::cos` has no other entry to replace"]
    );
}

#[test]
fn a_replacement_keeps_the_schema_and_makes_no_cycle() {
    let keys =
        "op: lib::flip, replaces: true, schema: 'flip(Tensor y) -> Tensor', decompose: neg(y)";
    assert_eq!(faults(keys), ["a replacement must keep the op's schema"]);
    assert_eq!(
        faults("op: neg, replaces: true, decompose: abs_(self)"),
        ["the decompositions go round: aten::neg -> aten::abs_ -> aten::abs -> aten::neg"]
    );
}

#[test]
fn a_derived_form_never_takes_the_place_of_a_bases_op() {
    let registry = entry("op: sin, decompose: neg(self)").unwrap();
    let forms: Vec<_> =
        registry.entries[0].forms.iter().map(|form| form.schema.name.to_string()).collect();
    assert!(forms.contains(&"aten::sin.out".into()) && !forms.contains(&"aten::sin_".into()));
}

#[test]
fn a_registry_is_not_its_own_base() {
    over_base("name: base", BASE).unwrap();
    over_base("name: other", BASE).unwrap_err();
}

//! Tables of several registries.

use opwright_ir::{OpDef, Strategy};
use opwright_runtime::OpTable;
use opwright_runtime_tests::OPS;

/// A second registry's `probe::add`.
const fn other_add(replaces: bool) -> OpDef {
    OpDef {
        name: "probe::add",
        source: "other.yaml:1",
        replaces,
        autocast: [None; 2],
        params: &[],
        rule: None,
        strategy: Strategy::Host,
        fallback: None,
        mutates: &[],
        itemwise_writes: &[],
        returns: &[],
    }
}

static UNSTATED: OpDef = other_add(false);
static STATED: OpDef = other_add(true);

#[test]
fn an_op_is_replaced_only_by_an_entry_that_says_so() {
    let error = OpTable::new(OPS).with(&[&UNSTATED]).unwrap_err().to_string();
    let expected = "probe::add is defined at ops/probes.yaml:3, and again at other.yaml:1\n";
    assert!(error.starts_with(expected), "{error}");
    let table = OpTable::new(OPS).with(&[&STATED]).unwrap();
    assert_eq!(table.get("probe::add").unwrap().source, "other.yaml:1");
}

#[test]
fn a_registry_can_be_added_twice() {
    assert_eq!(OpTable::new(OPS).with(OPS).unwrap().iter().count(), OPS.len());
}

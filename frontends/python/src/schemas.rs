//! How the ops of the running PyTorch compare with those that the registry was written for.
//!
//! A call's arguments reach an entry by position. Another version of PyTorch or of a library may
//! define an op otherwise, so the bridge shows each schema here as the op is defined.

use crate::registry::REGISTRY;
use opwright_codegen::schema::{Argument, BaseType, Schema};
use parking_lot::RwLock;
use std::collections::{BTreeMap, BTreeSet};

/// Each op of ATen that PyTorch has, and whether it is composite.
static IN_ATEN: RwLock<BTreeMap<String, bool>> = RwLock::new(BTreeMap::new());

/// The ops whose entries were written for another schema.
static DIFFERING: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

pub fn note(schema: &str, is_composite: bool) {
    let name = schema.split('(').next().unwrap_or_default();
    if name.starts_with("aten::") {
        IN_ATEN.write().insert(name.into(), is_composite);
    }
    match REGISTRY.schemas.get(name) {
        Some(known) if !are_alike(known, schema) => DIFFERING.write().insert(name.into()),
        _ => DIFFERING.write().remove(name),
    };
}

pub fn differs(op: &str) -> bool {
    DIFFERING.read().contains(op)
}

/// Whether this is an op of ATen that the running PyTorch does not have. An outside crate's core
/// is asked before it has been shown any.
pub fn is_absent(op: &str) -> bool {
    let shown = IN_ATEN.read();
    op.starts_with("aten::") && !shown.is_empty() && !shown.contains_key(op)
}

/// Whether all that the op's entry says holds in this process.
pub fn is_as_registered(op: &str) -> bool {
    !is_absent(op) && !differs(op)
}

/// Whether PyTorch has this op of ATen, and does not expand it.
pub fn reaches_device(op: &str) -> bool {
    IN_ATEN.read().get(op) == Some(&false)
}

/// Defaults and the names of results do not count.
fn are_alike(known: &str, defined: &str) -> bool {
    // PyTorch prints `Tensor!` as `Tensor($0! -> )`, which not even it can read.
    let defined = defined.replace("($", "(_").replace("! -> )", "!)");
    let (Ok(known), Ok(defined)) = (Schema::parse(known), Schema::parse(&defined)) else {
        return false;
    };
    let [known, defined] = [known, defined].map(|schema| {
        let args: Vec<_> = schema.args.iter().map(|arg| (arg.name.clone(), kind(arg))).collect();
        (args, schema.returns.iter().map(kind).collect::<Vec<_>>())
    });
    known == defined
}

/// What a value is by the time that a kernel sees it.
fn kind(value: &Argument) -> impl PartialEq + use<> {
    let base = match value.ty.base {
        BaseType::SymInt => BaseType::Int,
        BaseType::SymBool => BaseType::Bool,
        base => base,
    };
    let list = value.ty.list.map(|list| list.optional_items);
    (base, list, value.ty.optional, value.alias.as_ref().map(|alias| alias.writes))
}

//! The ops that a runtime can call, by name.

use opwright_ir::OpDef;
use rustc_hash::FxHashMap;

/// The rows of one or more generated registries.
#[derive(Clone, Debug, Default)]
pub struct OpTable(FxHashMap<&'static str, &'static OpDef>);

/// Ops that two registries define, although the later does not say that it replaces them.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}\nAn entry that takes the place of another must say `replaces: true`.", .0.join("\n"))]
pub struct DuplicateOps(Vec<String>);

impl OpTable {
    /// The table of one registry, from its generated `OPS`.
    pub fn new(ops: &[&'static OpDef]) -> Self {
        Self(ops.iter().map(|&op| (op.name, op)).collect())
    }

    /// This table and another registry's `OPS`. Ops call each other by name, so a replacement also
    /// serves every decomposition and derived form that called the original.
    pub fn with(mut self, ops: &[&'static OpDef]) -> Result<Self, DuplicateOps> {
        let mut duplicates = Vec::new();
        for &op in ops {
            let old = self.0.insert(op.name, op);
            let is_unstated = |old: &&OpDef| !op.replaces && !std::ptr::eq(*old, op);
            duplicates.extend(old.filter(is_unstated).map(|old| {
                format!("{} is defined at {}, and again at {}", op.name, old.source, op.source)
            }));
        }
        if duplicates.is_empty() { Ok(self) } else { Err(DuplicateOps(duplicates)) }
    }

    /// The op with this full name, such as `aten::add.Tensor`.
    pub fn get(&self, name: &str) -> Option<&'static OpDef> {
        self.0.get(name).copied()
    }

    /// Every op, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &'static OpDef> {
        self.0.values().copied()
    }
}

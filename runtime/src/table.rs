//! The ops that a runtime can call, by name.

use opwright_ir::OpDef;
use rustc_hash::FxHashMap;

/// The rows of one or more generated registries.
#[derive(Clone, Debug, Default)]
pub struct OpTable(FxHashMap<&'static str, &'static OpDef>);

impl OpTable {
    /// A table of these ops. Of two with one name, the later is kept.
    pub fn new(ops: impl IntoIterator<Item = &'static &'static OpDef>) -> Self {
        Self(ops.into_iter().map(|&op| (op.name, op)).collect())
    }

    /// The op with this full name, such as `aten::add.Tensor`.
    pub fn get(&self, name: &str) -> Option<&'static OpDef> {
        self.0.get(name).copied()
    }
}

//! What a node calls. This, `effects`, `vmap` and `arithmetic` are all that the reader knows by name.

use crate::arithmetic::NumberFunction;
use crate::schema::{ExportedArgument, ExportedNode};
use crate::vmap::VmapStep;

pub(crate) enum NodeTarget {
    /// An op of the registry, by its full name. An unknown target is one too, and is reported
    /// as missing.
    Op(String),
    Arithmetic(NumberFunction),
    /// Runs one subgraph on the arguments after it. The arguments before it set a mode that makes
    /// no difference here.
    Block,
    /// A block whose mode is that of `torch.autocast`.
    Autocast,
    Cond,
    WhileLoop,
    Scan,
    Map,
    AssociativeScan,
    Vmap(VmapStep),
}

impl NodeTarget {
    pub fn of(node: &ExportedNode) -> Self {
        match node.target.strip_prefix("torch.ops.higher_order.") {
            Some("cond") => Self::Cond,
            Some("while_loop") => Self::WhileLoop,
            Some("scan") => Self::Scan,
            Some("map_impl") => Self::Map,
            Some("associative_scan") => Self::AssociativeScan,
            None if let Some(step) = VmapStep::named(&node.target) => Self::Vmap(step),
            Some("wrap_with_set_grad_enabled") => Self::Block,
            Some("wrap_with_autocast") => Self::Autocast,
            // A graph that was edited by hand can apply Python's operators to tensors.
            _ => NumberFunction::named(&node.target)
                .filter(|_| !matches!(node.outputs[..], [ExportedArgument::AsTensor(_)]))
                .map_or_else(|| Self::Op(op_name(&node.target)), Self::Arithmetic),
        }
    }
}

/// From `torch.ops.aten.add.Tensor` to `aten::add.Tensor`.
pub(crate) fn op_name(target: &str) -> String {
    match target.strip_prefix("torch.ops.") {
        Some(name) => name.strip_suffix(".default").unwrap_or(name).replacen('.', "::", 1),
        None => target.into(),
    }
}

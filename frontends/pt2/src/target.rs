//! What a node calls. This, `effects` and `arithmetic` are all that the reader knows by name.

use crate::arithmetic::Function;
use crate::schema::{Argument, Node};

pub(crate) enum Target {
    /// An op for the registry, by its full name. So is all else that the reader does not know,
    /// which is then found to be missing.
    Op(String),
    Arithmetic(Function),
    /// Runs one subgraph on the arguments after it. The arguments before it set a mode that makes
    /// no difference here.
    Block,
    /// A block whose mode is that of `torch.autocast`.
    Autocast,
    Cond,
    WhileLoop,
}

impl Target {
    pub fn of(node: &Node) -> Self {
        match node.target.strip_prefix("torch.ops.higher_order.") {
            Some("cond") => Self::Cond,
            Some("while_loop") => Self::WhileLoop,
            Some("wrap_with_set_grad_enabled") => Self::Block,
            Some("wrap_with_autocast") => Self::Autocast,
            // A graph that was edited by hand can apply Python's operators to tensors.
            _ => Function::named(&node.target)
                .filter(|_| !matches!(node.outputs[..], [Argument::AsTensor(_)]))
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

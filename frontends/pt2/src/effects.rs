//! After `run_decompositions()`, an op that only raises is wrapped with a token that keeps its place.
//! Nodes run in order anyway, so the wrapper is taken off.

use crate::schema::{ExportedArgument, ExportedNode};
use serde::{Deserialize, Deserializer};

pub(crate) fn plain_nodes<'de, D: Deserializer<'de>>(
    written: D,
) -> Result<Vec<ExportedNode>, D::Error> {
    Ok(Vec::deserialize(written)?.into_iter().map(unwrapped).collect())
}

fn unwrapped(mut node: ExportedNode) -> ExportedNode {
    if node.target == "torch.ops.higher_order.with_effects"
        && let ([_, wrapped, ..], [token, ..]) = (&node.inputs[..], &node.outputs[..])
        && let ExportedArgument::AsOperator(op) = &wrapped.arg
    {
        (node.target, node.token) = (op.clone(), token.name().map(str::to_owned));
        node.inputs.drain(..2);
        node.outputs.remove(0);
    }
    node
}

//! The calls of ops that an archive holds, in its graph and in every graph within it.

use crate::origin;
use crate::schema::{ExportedArgument, ExportedGraph, ExportedNode};
use crate::target::{NodeTarget, op_name};

/// One node that calls an op.
pub struct Call<'a> {
    op: String,
    pub(crate) node: &'a ExportedNode,
    pub(crate) graph: &'a ExportedGraph,
}

impl Call<'_> {
    /// The op's full name, such as `aten::add.Tensor`.
    pub fn op(&self) -> &str {
        &self.op
    }

    /// The innermost module that makes the call, such as `layer1.conv (Conv2d)`.
    pub fn module(&self) -> Option<String> {
        origin::module(self.node).map(|(path, class)| format!("{path} ({class})"))
    }

    /// The innermost line outside PyTorch that makes the call, such as `resnet.py:88`.
    pub fn line(&self) -> Option<String> {
        origin::line(self.node)
    }
}

pub(crate) fn gather<'a>(graph: &'a ExportedGraph, calls: &mut Vec<Call<'a>>) {
    for node in &graph.nodes {
        if let NodeTarget::Op(op) = NodeTarget::of(node) {
            calls.push(Call { op, node, graph });
        }
        for input in &node.inputs {
            match &input.arg {
                ExportedArgument::AsGraph(inner) => gather(&inner.graph, calls),
                // A wrapper such as `auto_functionalized` takes the op that it calls.
                ExportedArgument::AsOperator(op) => {
                    calls.push(Call { op: op_name(op), node, graph })
                }
                _ => {}
            }
        }
    }
}

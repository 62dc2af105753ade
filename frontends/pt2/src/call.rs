//! The calls of ops that an archive holds, in its graph and in every graph within it.

use crate::origin;
use crate::schema::{Argument, Graph, Node};
use crate::target::{Target, op_name};

/// One node that calls an op.
pub struct Call<'a> {
    op: String,
    pub(crate) node: &'a Node,
    pub(crate) graph: &'a Graph,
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

pub(crate) fn gather<'a>(graph: &'a Graph, calls: &mut Vec<Call<'a>>) {
    for node in &graph.nodes {
        if let Target::Op(op) = Target::of(node) {
            calls.push(Call { op, node, graph });
        }
        for input in &node.inputs {
            match &input.arg {
                Argument::AsGraph(inner) => gather(&inner.graph, calls),
                // A wrapper such as `auto_functionalized` takes the op that it calls.
                Argument::AsOperator(op) => calls.push(Call { op: op_name(op), node, graph }),
                _ => {}
            }
        }
    }
}

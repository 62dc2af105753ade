//! Turns a graph of the schema into one that can be run, once, when an archive is opened.

use crate::graph::{NodeInput, NodeKind, ResolvedGraph, ResolvedNode, ValueSlot};
use crate::scan::Scan;
use crate::schema::{ExportedArgument, ExportedGraph, ExportedNode};
use crate::slices::AxisOrder;
use crate::target::NodeTarget;
use crate::{Cause, autocast, origin};
use itertools::Itertools;
use opwright_ir::{Arg, OpDef, Scalar, memory_order};
use opwright_runtime::OpTable;
use std::collections::HashMap;

pub(crate) fn resolve(source: &ExportedGraph, ops: &OpTable) -> Result<ResolvedGraph, Cause> {
    let mut resolver = GraphResolver { source, ops, names: HashMap::new(), slots: 0 };
    let inputs = source.inputs.iter().map(|input| resolver.define(input.name())).collect();
    let nodes: Vec<_> = source.nodes.iter().map(|node| resolver.node(node)).try_collect()?;
    let outputs = source.outputs.iter().map(|output| resolver.operand(output)).try_collect()?;
    let has_vmap = nodes.iter().any(|node| matches!(node.kind, NodeKind::Vmap(..)));
    let mut graph = ResolvedGraph { slots: resolver.slots, inputs, nodes, outputs, has_vmap };
    graph.mark_last_uses();
    Ok(graph)
}

/// The operands of one node, apart from its graph, with the name of the value in each slot.
pub(crate) fn by_itself<'a>(
    op: &OpDef,
    node: &'a ExportedNode,
    source: &'a ExportedGraph,
    ops: &'a OpTable,
) -> Result<(Vec<&'a str>, Vec<NodeInput>), Cause> {
    let names = node.inputs.iter().flat_map(|input| input.arg.names()).unique().collect_vec();
    let slots = names.iter().copied().zip(0..).collect();
    let resolver = GraphResolver { source, ops, names: slots, slots: names.len() };
    Ok((names, resolver.in_schema_order(op, node)?))
}

fn order_of(value: &ExportedArgument, graph: &ExportedGraph) -> AxisOrder {
    Some(memory_order(graph.tensor_values.get(value.name()?)?.example()?.strides()))
}

struct GraphResolver<'a> {
    source: &'a ExportedGraph,
    ops: &'a OpTable,
    names: HashMap<&'a str, ValueSlot>,
    slots: usize,
}

impl<'a> GraphResolver<'a> {
    fn define(&mut self, name: Option<&'a str>) -> Option<ValueSlot> {
        self.names.insert(name?, self.slots);
        self.slots += 1;
        Some(self.slots - 1)
    }

    fn node(&mut self, node: &'a ExportedNode) -> Result<ResolvedNode, Cause> {
        let origin = origin::describe(node);
        let (kind, operands) = self.call(node).map_err(|cause| cause.at(&origin))?;
        let names = node.outputs.iter().flat_map(|output| match output {
            ExportedArgument::AsTensors(list) => {
                list.iter().map(|item| Some(&*item.name)).collect()
            }
            single => vec![single.name()],
        });
        let names = names.collect_vec();
        let first = names.first().and_then(|&name| self.source.tensor_values.get(name?));
        let dtype = first.map(|meta| meta.dtype.dtype()).transpose();
        let dtype = dtype.map_err(|cause| cause.at(&origin))?;
        self.define(node.token.as_deref());
        let results = names.into_iter().map(|name| self.define(name)).collect();
        Ok(ResolvedNode {
            kind,
            operands,
            last_uses: Vec::new(),
            results,
            dtype,
            origin: origin.into(),
        })
    }

    fn call(&self, node: &ExportedNode) -> Result<(NodeKind, Vec<NodeInput>), Cause> {
        // A loop's body writes to its arguments in place, so the list of those is not needed.
        let arguments = node.inputs.iter().filter(|input| input.name != "mutated_arg_indices");
        let arguments = arguments.map(|input| &input.arg);
        let values = arguments.clone().filter(|argument| argument.graph().is_none());
        let after_graph = arguments.clone().skip_while(|mode| mode.graph().is_none()).skip(1);
        let subgraph = |position| {
            let found = arguments.clone().filter_map(ExportedArgument::graph).nth(position);
            found.ok_or_else(|| Cause::Damaged("a subgraph is absent".into()))
        };
        let graph = |position| resolve(subgraph(position)?, self.ops);
        Ok(match NodeTarget::of(node) {
            NodeTarget::Op(name) => {
                let op = self.ops.get(&name);
                let op = op.ok_or_else(|| Cause::Unsupported(format!("{name} is missing.")))?;
                (NodeKind::Op(op), self.in_schema_order(op, node)?)
            }
            NodeTarget::Arithmetic(function) => {
                (NodeKind::Arithmetic(function), self.flatten(values)?)
            }
            NodeTarget::Block => (NodeKind::Block(graph(0)?), self.flatten(after_graph)?),
            NodeTarget::Autocast => {
                let block = autocast::block(&self.flatten(values)?, subgraph(0)?, graph(0)?)?;
                (block, self.flatten(after_graph)?)
            }
            NodeTarget::Cond => {
                (NodeKind::Cond { then: graph(0)?, otherwise: graph(1)? }, self.flatten(values)?)
            }
            NodeTarget::WhileLoop => (
                NodeKind::WhileLoop { condition: graph(0)?, body: graph(1)? },
                self.flatten(values)?,
            ),
            target @ (NodeTarget::Scan | NodeTarget::Map) => {
                let lists = usize::from(matches!(target, NodeTarget::Scan));
                let carried = self.flatten(values.clone().take(lists))?.len();
                let sliced = self.flatten(values.clone().skip(lists).take(1))?.len();
                let (source, body) = (subgraph(0)?, graph(0)?);
                let orders = source.inputs.iter().map(|input| order_of(input, source)).collect();
                (NodeKind::Scan(Scan { body, carried, sliced, orders }), self.flatten(values)?)
            }
            NodeTarget::AssociativeScan => {
                (NodeKind::AssociativeScan(graph(0)?), self.flatten(values)?)
            }
            NodeTarget::Vmap(step) => {
                let order = node.outputs.first().and_then(|result| order_of(result, self.source));
                (NodeKind::Vmap(step, order), self.flatten(values)?)
            }
        })
    }

    fn in_schema_order(&self, op: &OpDef, node: &ExportedNode) -> Result<Vec<NodeInput>, Cause> {
        let mut operands =
            op.params.iter().map(|_| NodeInput::Constant(Arg::Default)).collect_vec();
        for (place, input) in node.inputs.iter().enumerate() {
            // Only the positional arguments of a wrapped op have no names.
            let name = op.params.get(place).filter(|_| input.name.is_empty());
            let name = name.map_or(&*input.name, |param| param.name);
            let Some(position) = op.params.iter().position(|param| param.name == name) else {
                return Err(Cause::Version(format!(
                    "{} has no argument `{}` in the PyTorch that opwright follows.",
                    op.name, input.name
                )));
            };
            operands[position] = self.operand(&input.arg)?;
        }
        Ok(operands)
    }

    /// The operands with each list replaced by its items, as a subgraph takes them.
    fn flatten<'b>(
        &self,
        arguments: impl Iterator<Item = &'b ExportedArgument>,
    ) -> Result<Vec<NodeInput>, Cause> {
        let mut operands = Vec::new();
        for argument in arguments {
            match self.operand(argument)? {
                NodeInput::List(items) => operands.extend(items),
                NodeInput::Constant(Arg::Ints(ints)) => {
                    operands.extend(ints.into_iter().map(|int| NodeInput::Constant(int.into())));
                }
                single => operands.push(single),
            }
        }
        Ok(operands)
    }

    fn value(&self, name: &str) -> Result<NodeInput, Cause> {
        let slot = self.names.get(name).copied().map(NodeInput::Value);
        slot.ok_or_else(|| Cause::Damaged(format!("the value `{name}` is never defined")))
    }

    fn operand(&self, argument: &ExportedArgument) -> Result<NodeInput, Cause> {
        Ok(NodeInput::Constant(match argument {
            ExportedArgument::AsName(name) => return self.value(name),
            ExportedArgument::AsTensor(tensor) => return self.value(&tensor.name),
            ExportedArgument::AsSymbolic(inner) => return self.operand(inner),
            // Despite its tag, this list can name sizes too.
            ExportedArgument::AsTensors(items) => {
                let items = items.iter().map(|item| self.value(&item.name));
                return items.try_collect().map(NodeInput::List);
            }
            ExportedArgument::AsList(items) => {
                let items = items.iter().map(|item| self.operand(item));
                return items.try_collect().map(NodeInput::List);
            }
            ExportedArgument::AsNone(_) | ExportedArgument::AsDevice(_) => Arg::None,
            ExportedArgument::AsLayout(layout) => layout.require_strided().map(|()| Arg::None)?,
            ExportedArgument::AsBool(flag) => (*flag).into(),
            ExportedArgument::AsBools(flags) => flags.into(),
            ExportedArgument::AsInt(int) => i64::try_from(*int).map(Arg::from).map_err(|_| {
                Cause::Unsupported(format!("The integer {int} does not fit in an int64."))
            })?,
            ExportedArgument::AsInts(ints) => ints.into(),
            ExportedArgument::AsFloat(float) => float.0.into(),
            ExportedArgument::AsFloats(floats) => {
                Arg::Floats(floats.iter().map(|float| float.0).collect())
            }
            ExportedArgument::AsComplex { real, imag } => Scalar::Complex(real.0, imag.0).into(),
            ExportedArgument::AsString(text) => text.as_str().into(),
            ExportedArgument::AsScalarType(code) => code.dtype()?.into(),
            ExportedArgument::AsMemoryFormat(code) => code.format()?.into(),
            ExportedArgument::AsGraph(_)
            | ExportedArgument::AsOperator(_)
            | ExportedArgument::AsOther(_) => {
                let reason = "An argument is a Python object, which no op here can take.";
                return Err(Cause::Unsupported(reason.into()));
            }
        }))
    }
}

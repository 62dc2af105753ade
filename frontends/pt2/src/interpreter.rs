//! Walks a graph, and hands each op to the runtime.

use crate::autocast::AutocastMode;
use crate::graph::{NodeInput, NodeKind, ResolvedGraph, ResolvedNode};
use crate::repacked::{self, Repacked};
use crate::{Cause, limits};
use itertools::Itertools;
use opwright_ir::{Arg, Scalar, Tensor};
use opwright_runtime::Runtime;

#[derive(Clone, Copy)]
pub(crate) struct Interpreter<'a> {
    runtime: &'a Runtime,
    repacked: &'a [Repacked<'a>],
    autocast: Option<AutocastMode>,
}

impl<'a> Interpreter<'a> {
    pub fn new(runtime: &'a Runtime, repacked: &'a [Repacked<'a>]) -> Self {
        Self { runtime, repacked, autocast: None }
    }

    /// Records the graph's ops. Nothing is computed, unless a node needs a tensor's value.
    pub fn run(self, graph: &ResolvedGraph, inputs: Vec<Arg>) -> Result<Vec<Arg>, Cause> {
        let mut values = vec![Arg::None; graph.slots];
        store(&mut values, &graph.inputs, inputs)?;
        for node in &graph.nodes {
            self.advance(node, &mut values).map_err(|cause| cause.at(&node.origin))?;
        }
        graph.outputs.iter().map(|output| read(output, &values)).collect()
    }

    fn advance(self, node: &ResolvedNode, values: &mut [Arg]) -> Result<(), Cause> {
        let operands = node.operands.iter().map(|operand| read(operand, values)).try_collect()?;
        for &slot in &node.last_uses {
            values[slot] = Arg::None;
        }
        let mut results = Vec::with_capacity(node.results.len());
        for result in self.perform(node, operands)? {
            match result {
                Arg::Tensors(list) => results.extend(list.into_iter().map(Arg::Tensor)),
                single => results.push(single),
            }
        }
        check_dtype(node, results.first())?;
        for tensor in results.iter().flat_map(Arg::tensors) {
            limits::AXES.check("a result", tensor.rank() as u64)?;
        }
        // A node with nothing to return is written with no output or with `None`, by its kind.
        if node.results.iter().all(Option::is_none) {
            return Ok(());
        }
        store(values, &node.results, results)
    }

    fn perform(self, node: &ResolvedNode, mut operands: Vec<Arg>) -> Result<Vec<Arg>, Cause> {
        let runtime = self.runtime;
        match &node.kind {
            NodeKind::Op(op) => {
                repacked::check(self.repacked, op, &operands)?;
                if let Some(autocast) = self.autocast {
                    autocast.apply(op, &mut operands, runtime)?;
                }
                Ok(runtime.call_at(op, operands, Some(node.origin.clone()))?)
            }
            NodeKind::Arithmetic(function) => {
                let numbers: Vec<_> =
                    operands.iter().map(|arg| number(runtime, arg)).try_collect()?;
                let result = function.apply(&numbers);
                Ok(vec![result.map_err(|fault| Cause::Arithmetic(fault.into()))?.into()])
            }
            NodeKind::Block(body) => self.run(body, operands),
            NodeKind::Autocast(body, autocast) => {
                Self { autocast: *autocast, ..self }.run(body, operands)
            }
            NodeKind::Cond { then, otherwise } => {
                let inputs = operands.split_off(operands.len().min(1));
                self.run(if holds(runtime, operands)? { then } else { otherwise }, inputs)
            }
            NodeKind::WhileLoop { condition, body } => self.repeat(condition, body, operands),
        }
    }

    fn repeat(
        self,
        condition: &ResolvedGraph,
        body: &ResolvedGraph,
        mut carried: Vec<Arg>,
    ) -> Result<Vec<Arg>, Cause> {
        let fixed = carried.split_off(body.outputs.len().min(carried.len()));
        let goes_on =
            |carried: &[Arg]| holds(self.runtime, self.run(condition, [carried, &fixed].concat())?);
        if !goes_on(&carried)? {
            // A later write to the results must not reach the loop's arguments.
            let copy = |tensor: &Tensor| self.runtime.cast(tensor, tensor.dtype());
            return Ok(carried.iter().map(|arg| arg.try_map(copy)).try_collect()?);
        }
        loop {
            carried.extend_from_slice(&fixed);
            carried = self.run(body, carried)?;
            if !goes_on(&carried)? {
                return Ok(carried);
            }
        }
    }
}

/// Computes a predicate, which is a bool or a tensor of one element.
fn holds(runtime: &Runtime, predicate: Vec<Arg>) -> Result<bool, Cause> {
    Ok(number(runtime, predicate.first().unwrap_or(&Arg::None))?.to_bool())
}

fn number(runtime: &Runtime, arg: &Arg) -> Result<Scalar, Cause> {
    match arg {
        Arg::Scalar(scalar) => Ok(*scalar),
        Arg::Tensor(tensor) => Ok(runtime.item(tensor)?),
        _ => Err(Cause::Damaged("a node is given no number where it needs one".into())),
    }
}

/// An export does not record the modes that change a dtype. Without this check, a model that was
/// exported under one would quietly run at another precision.
fn check_dtype(node: &ResolvedNode, result: Option<&Arg>) -> Result<(), Cause> {
    match (result, node.dtype) {
        (Some(Arg::Tensor(tensor)), Some(recorded)) if tensor.dtype() != recorded => {
            Err(Cause::Unsupported(format!(
                "The result is {}, but was {recorded} in the export. Export the model without \
                 `torch.autocast` or `torch.set_default_dtype`, or after `run_decompositions()`.",
                tensor.dtype()
            )))
        }
        _ => Ok(()),
    }
}

fn store(values: &mut [Arg], slots: &[Option<usize>], given: Vec<Arg>) -> Result<(), Cause> {
    if given.len() != slots.len() {
        let (given, expected) = (given.len(), slots.len());
        return Err(Cause::Damaged(format!("there are {given} values where it names {expected}")));
    }
    for (slot, value) in slots.iter().zip(given) {
        if let Some(slot) = *slot {
            values[slot] = value;
        }
    }
    Ok(())
}

pub(crate) fn read(operand: &NodeInput, values: &[Arg]) -> Result<Arg, Cause> {
    match operand {
        NodeInput::Constant(arg) => Ok(arg.clone()),
        NodeInput::Value(slot) => Ok(values[*slot].clone()),
        NodeInput::List(items) => {
            let items = items.iter().map(|item| read(item, values)).try_collect()?;
            list(items).ok_or_else(|| Cause::Damaged("a list mixes tensors and numbers".into()))
        }
    }
}

/// A list of `items`. The runtime converts it to the kind that the op takes.
fn list(items: Vec<Arg>) -> Option<Arg> {
    if items.iter().all(|item| matches!(item, Arg::Tensor(_))) {
        return Some(Arg::Tensors(items.into_iter().filter_map(Arg::into_tensor).collect()));
    }
    if items.iter().all(|item| matches!(item, Arg::Tensor(_) | Arg::None)) {
        return Some(Arg::OptionalTensors(items.into_iter().map(Arg::into_tensor).collect()));
    }
    let number = |item: &Arg| if let Arg::Scalar(scalar) = item { Some(*scalar) } else { None };
    items.iter().map(number).collect::<Option<_>>().map(Arg::Scalars)
}

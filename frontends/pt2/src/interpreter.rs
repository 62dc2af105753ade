//! Walks a graph, and hands each op to the runtime.

use crate::autocast::AutocastMode;
use crate::graph::{NodeInput, NodeKind, ResolvedGraph, ResolvedNode, ValueSlot};
use crate::repacked::{self, Repacked};
use crate::{Cause, limits, regions, scan, vmap};
use itertools::Itertools;
use opwright_ir::{Arg, Scalar, Tensor};
use opwright_runtime::{RandomState, Runtime, Tracer};

#[derive(Clone, Copy)]
pub(crate) struct Interpreter<'a> {
    pub runtime: &'a Runtime,
    repacked: &'a [Repacked<'a>],
    autocast: Option<AutocastMode>,
    /// In an export, where no value can be read.
    tracer: Option<&'a Tracer>,
    /// Within a `vmap`, what random ops draw from in place of the runtime's stream.
    draw: Option<&'a dyn Fn() -> RandomState>,
}

impl<'a> Interpreter<'a> {
    pub fn new(runtime: &'a Runtime, repacked: &'a [Repacked<'a>]) -> Self {
        Self { runtime, repacked, autocast: None, tracer: None, draw: None }
    }

    pub fn tracing(tracer: &'a Tracer, repacked: &'a [Repacked<'a>]) -> Self {
        Self { tracer: Some(tracer), ..Self::new(&tracer.runtime, repacked) }
    }

    pub fn drawing(self, draw: &'a dyn Fn() -> RandomState) -> Self {
        Self { draw: Some(draw), ..self }
    }

    /// The state for the next random op.
    pub fn draw(self) -> RandomState {
        self.draw.map_or_else(|| self.runtime.take_random_state(), |draw| draw())
    }

    /// Records the graph's ops. Nothing is computed, unless a node needs a tensor's value.
    pub fn run(self, graph: &ResolvedGraph, inputs: Vec<Arg>) -> Result<Vec<Arg>, Cause> {
        if graph.has_vmap {
            return vmap::run(self, graph, inputs);
        }
        let mut values = vec![Arg::None; graph.slots];
        store(&mut values, &graph.inputs, inputs)?;
        for node in &graph.nodes {
            self.advance(node, &mut values).map_err(|cause| cause.at(&node.origin))?;
        }
        read_all(&graph.outputs, &values)
    }

    fn advance(self, node: &ResolvedNode, values: &mut [Arg]) -> Result<(), Cause> {
        let operands = read_all(&node.operands, values)?;
        for &slot in &node.last_uses {
            values[slot] = Arg::None;
        }
        let results = self.evaluate(node, operands)?;
        // A node with nothing to return is written with no output or with `None`, by its kind.
        if node.results.iter().all(Option::is_none) {
            return Ok(());
        }
        store(values, &node.results, results)
    }

    /// The results of `node`, with lists flattened.
    pub fn evaluate(self, node: &ResolvedNode, operands: Vec<Arg>) -> Result<Vec<Arg>, Cause> {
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
        Ok(results)
    }

    fn perform(self, node: &ResolvedNode, mut operands: Vec<Arg>) -> Result<Vec<Arg>, Cause> {
        let runtime = self.runtime;
        match &node.kind {
            NodeKind::Op(op) => {
                repacked::check(self.repacked, op, &operands)?;
                let call = |operands| {
                    let origin = Some(node.origin.clone());
                    let results = runtime.call_drawing_at(op, operands, origin, self.draw);
                    results.map_err(|error| match self.tracer {
                        Some(_) => Cause::in_export(op.name, error),
                        None => error.into(),
                    })
                };
                match self.autocast {
                    Some(autocast) => autocast.call(op, operands, runtime, call),
                    None => call(operands),
                }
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
                let branch =
                    |is_taken, inputs| self.run(if is_taken { then } else { otherwise }, inputs);
                match (self.tracer, &operands[..]) {
                    (Some(tracer), [Arg::Tensor(predicate)]) => {
                        regions::cond(tracer, predicate, &inputs, branch)
                    }
                    _ => branch(holds(runtime, operands)?, inputs),
                }
            }
            NodeKind::WhileLoop { condition, body } => self.repeat(condition, body, operands),
            NodeKind::Scan(scan) => scan.run(self, &operands),
            NodeKind::AssociativeScan(body) => scan::associative(self, body, &operands),
            NodeKind::Vmap(..) => Err(Cause::Damaged("a `vmap` stands outside its graph".into())),
        }
    }

    fn repeat(
        self,
        condition: &ResolvedGraph,
        body: &ResolvedGraph,
        mut carried: Vec<Arg>,
    ) -> Result<Vec<Arg>, Cause> {
        let fixed = carried.split_off(body.outputs.len().min(carried.len()));
        let apply = |graph, carried: &[Arg]| self.run(graph, [carried, &fixed].concat());
        for round in 0.. {
            let goes_on = apply(condition, &carried)?;
            if let Some(tracer) = self.tracer {
                if let [Arg::Tensor(flag)] = &goes_on[..] {
                    let (condition, body) =
                        (|all: &_| apply(condition, all), |all: &_| apply(body, all));
                    return regions::while_loop(tracer, flag, &carried, &fixed, condition, body);
                }
                limits::UNROLLED_ROUNDS.check("a loop on a Python number, in a module,", round)?;
            }
            match (holds(self.runtime, goes_on)?, round) {
                (true, _) => carried.extend_from_slice(&fixed),
                // A later write to the results must not reach the loop's arguments.
                (false, 0) => return self.copies(&carried),
                (false, _) => break,
            }
            carried = self.run(body, carried)?;
        }
        Ok(carried)
    }

    pub fn copies(self, values: &[Arg]) -> Result<Vec<Arg>, Cause> {
        let copy = |tensor: &Tensor| self.runtime.cast(tensor, tensor.dtype());
        Ok(values.iter().map(|arg| arg.try_map(copy)).try_collect()?)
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

pub(crate) fn store<T>(
    values: &mut [T],
    slots: &[Option<usize>],
    given: Vec<T>,
) -> Result<(), Cause> {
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

pub(crate) fn read_all(operands: &[NodeInput], values: &[Arg]) -> Result<Vec<Arg>, Cause> {
    operands.iter().map(|operand| read(operand, &mut |slot| Ok(values[slot].clone()))).collect()
}

pub(crate) fn read(
    operand: &NodeInput,
    value: &mut impl FnMut(ValueSlot) -> Result<Arg, Cause>,
) -> Result<Arg, Cause> {
    match operand {
        NodeInput::Constant(arg) => Ok(arg.clone()),
        NodeInput::Value(slot) => value(*slot),
        NodeInput::List(items) => {
            let items = items.iter().map(|item| read(item, value)).try_collect()?;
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

//! Turns a plan into one StableHLO module, by running the lowering of each step.

use super::Action;
use super::node::OpCall;
use super::walk::{Number, Plan, PlannedStep, Source};
use crate::{Result, view};
use opwright_ir::{
    self as ir, Arg, Graph, Lowering, Module, Output, Rng, Target, Value, broadcast_to, cast,
    narrow, reshape,
};

/// The module, and the step that made each of its checks. A parameter's `input` counts the plan's
/// inputs and then its packs.
pub(super) fn lower_plan(plan: &Plan, target: Target) -> Result<(Module, Vec<usize>)> {
    let mut emitter =
        Emitter { graph: Graph::open(target), inputs: Vec::new(), outputs: Vec::new(), plan };
    for (node, held) in &plan.inputs {
        emitter.add_input(node.dtype, &node.sizes, held.is_weight)?;
    }
    for (dtype, numbers) in &plan.packs {
        emitter.add_input(*dtype, &[numbers.len() as i64], false)?;
    }
    let mut checking_steps = Vec::new();
    for (place, planned) in plan.steps.iter().enumerate() {
        let outputs = emitter.step(planned)?;
        emitter.outputs.push(outputs);
        checking_steps.resize(emitter.graph.check_count(), place);
    }
    let outputs = emitter.values(plan.outputs.iter().map(|(_, source)| source))?;
    Ok((emitter.graph.finish(&outputs)?, checking_steps))
}

struct Emitter<'a> {
    graph: Graph,
    plan: &'a Plan,
    inputs: Vec<Value>,
    outputs: Vec<Vec<Option<Value>>>,
}

impl Emitter<'_> {
    fn add_input(&mut self, dtype: ir::DType, sizes: &[i64], is_weight: bool) -> ir::Result<()> {
        self.inputs.push(self.graph.parameter(self.inputs.len(), dtype, sizes, is_weight)?);
        Ok(())
    }

    fn values<'a>(&self, sources: impl IntoIterator<Item = &'a Source>) -> ir::Result<Vec<Value>> {
        let value = |source: &Source| match *source {
            Source::Input(input) => Ok(self.inputs[input]),
            Source::Output { step, output } => {
                self.outputs[step][output].ok_or_else(|| fault("an output is absent"))
            }
        };
        sources.into_iter().map(value).collect()
    }

    fn number(&self, number: Number) -> Value {
        match number {
            Number::Constant(scalar) => scalar.into(),
            Number::Packed { pack, index } => {
                let pack = self.inputs[self.plan.inputs.len() + pack];
                self.graph.weaken(reshape(narrow(pack, 0, index as i64, 1), &[]))
            }
        }
    }

    fn step(&self, planned: &PlannedStep) -> Result<Vec<Option<Value>>> {
        let inputs = self.values(&planned.inputs)?;
        let numbers: Vec<Value> =
            planned.numbers.iter().map(|&number| self.number(number)).collect();
        let single = |origin, emit: &dyn Fn() -> ir::Result<Value>| {
            Ok(vec![Some(self.graph.lower(origin, emit)?)])
        };
        match &planned.step.action {
            Action::Op(call) => self
                .graph
                .lower(call.op.name, || self.op(call, &inputs, &numbers))
                .map_err(|cause| call.origin.blame(call.op, &call.args, cause)),
            Action::Number => single("number", &|| Ok(strong(numbers[0]))),
            Action::Convert(to) => {
                single("copy", &|| Ok(broadcast_to(cast(inputs[0], to.dtype()), to.sizes())))
            }
            Action::Read { layout, view } => {
                single("view", &|| view::read(inputs[0], layout, view))
            }
            Action::Write { layout, view } => {
                single("write", &|| view::write(inputs[0], layout, view, inputs[1]))
            }
        }
    }

    fn op(
        &self,
        call: &OpCall,
        inputs: &[Value],
        numbers: &[Value],
    ) -> ir::Result<Vec<Option<Value>>> {
        let (mut inputs, mut numbers) = (inputs.iter().copied(), numbers.iter().copied());
        let mut values = vec![Arg::None; call.args.len()];
        for &position in call.lower.operands {
            values[position] = match &call.args[position] {
                Arg::Scalar(_) => numbers.next().map_or(Arg::None, Arg::Tensor),
                tensors => {
                    tensors.try_map(|_| inputs.next().ok_or_else(|| fault("an input is absent")))?
                }
            };
        }
        let rng = numbers.next().zip(numbers.next()).map(|(seed, counter)| Rng::new(seed, counter));
        let checks_before = self.graph.check_count();
        let lowering = Lowering::new(&call.args, &values, &call.outputs, rng);
        let results = (call.lower.function)(&lowering)?;
        if self.graph.check_count() > checks_before && !call.lower.may_check {
            return Err(fault("it makes a check in a function that the generator cannot see"));
        }
        confirmed(results, call)
    }
}

/// Compares a lowering's results with what the rule gave. One that the rule leaves out is dropped.
fn confirmed(results: Vec<Option<Value>>, call: &OpCall) -> ir::Result<Vec<Option<Value>>> {
    let (given, predicted) = (results.len(), call.outputs.len());
    if given != predicted {
        return Err(fault(&format!(
            "the lowering gives {given} results, but the rule gives {predicted}"
        )));
    }
    let confirm = |(result, meta): (Option<Value>, &Option<ir::Meta>)| {
        let Some(meta) = meta else { return Ok(None) };
        let value =
            result.ok_or_else(|| fault("the lowering leaves out a result that the rule gives"))?;
        Output::from(meta.clone()).confirm(value.dtype(), &value.sizes())?;
        Ok(Some(strong(value)))
    };
    results.into_iter().zip(&call.outputs).map(confirm).collect()
}

/// A tensor keeps its dtype, even if a number made it.
fn strong(value: Value) -> Value {
    cast(value, value.dtype())
}

fn fault(message: &str) -> ir::Error {
    ir::Error::FaultyEntry(message.to_owned())
}

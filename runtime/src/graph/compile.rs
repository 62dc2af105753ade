//! Turns a plan into one StableHLO module, by running the lowering of each step.

use super::Action;
use super::node::OpCall;
use super::walk::{Input, Number, Plan, PlannedStep, Source};
use crate::{Result, view};
use opwright_ir::{
    self as ir, Arg, Graph, Lowering, Module, Output, Rng, Target, Value, broadcast_to, cast,
};

/// The step that made a check: its place in the plan, and its place in a replay's body.
#[derive(Clone, Copy)]
pub(super) struct Checker {
    pub place: usize,
    pub within: Option<usize>,
}

/// The module, and the step that made each of its checks. A parameter's `input` counts the plan's
/// inputs, then its packs, and then a zero.
pub(super) fn lower_plan(
    plan: &Plan,
    target: Target,
    locates: bool,
) -> Result<(Module, Vec<Checker>)> {
    let graph = Graph::open(target);
    let mut inputs = Vec::with_capacity(plan.inputs.len());
    for Input { node, is_weight, donated_to, .. } in &plan.inputs {
        inputs.push(graph.parameter(inputs.len(), node.dtype, &node.sizes, *is_weight)?);
        donated_to.inspect(|&output| graph.donate_last_parameter(output));
    }
    let mut packs = Vec::new();
    for (input, (dtype, numbers)) in (inputs.len()..).zip(&plan.packs) {
        let pack = graph.parameter(input, *dtype, &[numbers.len() as i64], false)?;
        packs.push(graph.weak_elements(pack)?);
    }
    graph.zero_parameter(inputs.len() + packs.len())?;
    let packed = |pack: usize, index: usize| packs[pack][index];
    let emitter = Emitter { graph: &graph, plan, inputs: &inputs, packed: &packed, locates };
    let mut checkers = Vec::new();
    let outputs = emitter.all(&mut checkers)?;
    Ok((graph.finish(&outputs)?, checkers))
}

/// Lowers one plan: that of a run, or the body of a replay within it.
#[derive(Clone, Copy)]
struct Emitter<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    /// The plan's inputs, and then a replay's arguments.
    inputs: &'a [Value],
    /// Gives an element of one of the plan's packs.
    packed: &'a dyn Fn(usize, usize) -> Value,
    locates: bool,
}

/// The outputs of one step. `None` is absent.
type Results = Vec<Option<Value>>;

impl Emitter<'_> {
    fn all(self, checkers: &mut Vec<Checker>) -> Result<Vec<Value>> {
        let (mut results, earlier_checks) = (Vec::new(), self.graph.check_count());
        for (place, planned) in self.plan.steps.iter().enumerate() {
            let inputs = self.values(&planned.inputs, &results)?;
            let mut inner = Vec::new();
            results.push(self.step(planned, &inputs, &mut inner)?);
            checkers.extend(inner.iter().map(|inner| Checker { place, within: Some(inner.place) }));
            checkers
                .resize(self.graph.check_count() - earlier_checks, Checker { place, within: None });
        }
        Ok(self.values(self.plan.outputs.iter().map(|(_, source)| source), &results)?)
    }

    fn values<'a>(
        self,
        sources: impl IntoIterator<Item = &'a Source>,
        results: &[Results],
    ) -> ir::Result<Vec<Value>> {
        let value = |source: &Source| match *source {
            Source::Input(input) => Ok(self.inputs[input]),
            Source::Output { step, output } => {
                results[step][output].ok_or_else(|| fault("an output is absent"))
            }
        };
        sources.into_iter().map(value).collect()
    }

    fn step(
        self,
        planned: &PlannedStep,
        inputs: &[Value],
        checkers: &mut Vec<Checker>,
    ) -> Result<Results> {
        let number = |&number: &Number| match number {
            Number::Constant(scalar) => scalar.into(),
            Number::Packed { pack, index } => (self.packed)(pack, index),
        };
        let numbers: Vec<Value> = planned.numbers.iter().map(number).collect();
        let single = |origin, emit: &dyn Fn() -> ir::Result<Value>| {
            self.graph.locate(None);
            Ok(vec![Some(self.graph.lower(origin, emit)?)])
        };
        match &planned.step.action {
            Action::Op(call) => {
                self.graph.locate(call.origin.site.clone().filter(|_| self.locates));
                let lower = || self.graph.lower(call.op.name, || self.op(call, inputs, &numbers));
                ir::with_default_float(call.default_float, lower)
                    .map_err(|cause| call.origin.blame(call.op, &call.args, cause))
            }
            Action::Replay(body) => {
                let packed = &|_, index: usize| numbers[index];
                let outputs = Emitter { plan: &body.plan, inputs, packed, ..self }.all(checkers)?;
                Ok(outputs.into_iter().map(Some).collect())
            }
            Action::Argument(position) => {
                let argument = self.inputs.get(self.plan.inputs.len() + position).copied();
                let stray = || ir::Error::Invalid("A stand-in has no value to compute.".into());
                Ok(vec![Some(argument.ok_or_else(stray)?)])
            }
            Action::Number => single("number", &|| Ok(strong(numbers[0]))),
            Action::Convert(to) => {
                single("copy", &|| Ok(broadcast_to(cast(inputs[0], to.dtype()), to.sizes())))
            }
            Action::Read { layout, view } => {
                single("view", &|| view::read(inputs[0], layout, view))
            }
            Action::Window { layout, length } => {
                single("view", &|| Ok(view::window(inputs[0], layout, numbers[0], *length)))
            }
            Action::Paste { layout } => {
                single("write", &|| Ok(view::paste(inputs[0], layout, numbers[0], inputs[1])))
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

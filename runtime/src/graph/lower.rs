//! Turns a schedule into one program, by running the lowering of each op.

use super::node::RecordedCall;
use super::schedule::{ScalarArg, Schedule, ScheduleInput, ScheduledOp, ValueRef};
use super::{Effects, LazyNode, LazyOp, LazyOpKind, Subgraph};
use crate::Result;
use crate::view::{self, moving};
use opwright_ir::{
    self as ir, Arg, Check, CheckNeeds, DType, Graph, Lowering, Output, Parameter, Program, Rng,
    Target, Value, broadcast_to, cast,
};
use std::sync::Arc;

/// The op that made a check: its place in the schedule, and its place in a replay's subgraph.
#[derive(Clone, Copy)]
pub(super) struct CheckOwner {
    pub place: usize,
    pub within: Option<usize>,
}

/// What a run needs to know of its program, whichever side runs that.
pub(super) struct Interface {
    /// The `input` of each counts the schedule's inputs, then its packs, and then XLA's zero.
    pub parameters: Vec<Parameter>,
    /// Each check, with the op that made it.
    pub checks: Vec<(CheckOwner, Check)>,
}

pub(super) fn lower_schedule(
    schedule: &Schedule,
    target: Target,
    locates: bool,
) -> Result<(Program, Interface)> {
    let graph = Graph::open(target);
    let mut inputs = Vec::with_capacity(schedule.inputs.len());
    for ScheduleInput { node, is_weight, donated_to, .. } in &schedule.inputs {
        inputs.push(graph.parameter(inputs.len(), node.dtype(), node.sizes(), *is_weight)?);
        donated_to.inspect(|&output| graph.donate_last_parameter(output));
    }
    let mut packs = Vec::new();
    for (input, (dtype, numbers)) in (inputs.len()..).zip(&schedule.packs) {
        let pack = graph.parameter(input, *dtype, &[numbers.len() as i64], false)?;
        packs.push(graph.weak_elements(pack)?);
    }
    if target != Target::Interpreter {
        graph.zero_parameter(inputs.len() + packs.len())?;
    }
    let packed = |pack: usize, index: usize| packs[pack][index];
    let lowerer = Lowerer { graph: &graph, schedule, inputs: &inputs, packed: &packed, locates };
    let mut owners = Vec::new();
    let outputs = lowerer.all(&mut owners)?;
    let program = graph.finish(&outputs)?;
    let checks = owners.into_iter().zip(program.checks.iter().cloned()).collect();
    let interface = Interface { parameters: program.parameters.clone(), checks };
    Ok((program, interface))
}

/// Lowers `subgraph` alone, to see what its checks need of a replay's `inputs`.
pub(super) fn check_needs(subgraph: &Subgraph, inputs: &[Arc<LazyNode>]) -> Result<CheckNeeds> {
    let graph = Graph::open(Target::Interpreter);
    let input = |node: &Arc<LazyNode>| graph.parameter(0, node.dtype(), node.sizes(), false);
    let inputs = &inputs.iter().map(input).collect::<ir::Result<Vec<_>>>()?;
    let word = graph.weak_elements(graph.parameter(0, DType::I64, &[1], false)?)?[0];
    let (schedule, packed) = (&subgraph.schedule, &|_, _| word);
    Lowerer { graph: &graph, schedule, inputs, packed, locates: false }.all(&mut Vec::new())?;
    Ok(graph.check_needs()?)
}

/// Lowers an op that is in no schedule. `random` is its seed and its counter.
pub(super) fn lower_alone(
    graph: &Graph,
    op: &Arc<LazyOp>,
    inputs: &[Value],
    random: &[Value],
) -> Result<OpOutputs> {
    let words = (0..random.len()).map(|index| ScalarArg::Packed { pack: 0, index });
    let numbers = op.numbers.iter().copied().map(ScalarArg::Constant).chain(words).collect();
    let op = ScheduledOp { op: Arc::clone(op), inputs: Default::default(), numbers, motion: None };
    let (schedule, packed) = (&Schedule::default(), &|_, index: usize| random[index]);
    Lowerer { graph, schedule, inputs: &[], packed, locates: true }.op(&op, inputs, &mut Vec::new())
}

/// Lowers one schedule: that of a run, or the subgraph of a replay within it.
#[derive(Clone, Copy)]
struct Lowerer<'a> {
    graph: &'a Graph,
    schedule: &'a Schedule,
    /// The schedule's inputs, and then a replay's arguments.
    inputs: &'a [Value],
    /// Gives an element of one of the schedule's packs.
    packed: &'a dyn Fn(usize, usize) -> Value,
    locates: bool,
}

/// The outputs of one op. `None` is absent.
pub(super) type OpOutputs = Vec<Option<Value>>;

impl Lowerer<'_> {
    fn all(self, owners: &mut Vec<CheckOwner>) -> Result<Vec<Value>> {
        let (mut results, earlier_checks) = (Vec::new(), self.graph.check_count());
        for (place, scheduled) in self.schedule.ops.iter().enumerate() {
            let inputs = self.values(&scheduled.inputs, &results)?;
            let mut inner = Vec::new();
            results.push(self.op(scheduled, &inputs, &mut inner)?);
            if scheduled.op.is_verified {
                self.graph.truncate_checks(earlier_checks + owners.len());
            }
            owners
                .extend(inner.iter().map(|inner| CheckOwner { place, within: Some(inner.place) }));
            owners.resize(
                self.graph.check_count() - earlier_checks,
                CheckOwner { place, within: None },
            );
        }
        Ok(self.values(self.schedule.outputs.iter().map(|(_, source)| source), &results)?)
    }

    fn values<'a>(
        self,
        sources: impl IntoIterator<Item = &'a ValueRef>,
        results: &[OpOutputs],
    ) -> ir::Result<Vec<Value>> {
        let value = |source: &ValueRef| match *source {
            ValueRef::Input(input) => Ok(self.inputs[input]),
            ValueRef::Output { op, output } => {
                results[op][output].ok_or_else(|| fault("an output is absent"))
            }
        };
        sources.into_iter().map(value).collect()
    }

    fn op(
        self,
        scheduled: &ScheduledOp,
        inputs: &[Value],
        owners: &mut Vec<CheckOwner>,
    ) -> Result<OpOutputs> {
        let number = |&number: &ScalarArg| match number {
            ScalarArg::Constant(scalar) => scalar.into(),
            ScalarArg::Packed { pack, index } => (self.packed)(pack, index),
        };
        let numbers: Vec<Value> = scheduled.numbers.iter().map(number).collect();
        let single = |origin, emit: &dyn Fn() -> ir::Result<Value>| {
            Ok(vec![Some(self.graph.lower(origin, None, emit)?)])
        };
        match &scheduled.op.kind {
            LazyOpKind::Call(call) => {
                let site = call.origin.site.clone().filter(|_| self.locates);
                let lower =
                    || self.graph.lower(call.op.name, site, || self.call(call, inputs, &numbers));
                ir::with_default_float(call.default_float, lower)
                    .map_err(|cause| call.origin.blame(call.op, &call.args, cause))
            }
            LazyOpKind::Replay(subgraph) => {
                let packed = &|_, index: usize| numbers[index];
                let outputs =
                    Lowerer { schedule: &subgraph.schedule, inputs, packed, ..self }.all(owners)?;
                Ok(outputs.into_iter().map(Some).collect())
            }
            LazyOpKind::Argument(position) => {
                let argument = self.inputs.get(self.schedule.inputs.len() + position).copied();
                let stray = || ir::Error::Invalid("A stand-in has no value to compute.".into());
                Ok(vec![Some(argument.ok_or_else(stray)?)])
            }
            LazyOpKind::Scalar => single("number", &|| Ok(strong(numbers[0]))),
            LazyOpKind::Convert(to) => {
                single("copy", &|| Ok(broadcast_to(cast(inputs[0], to.dtype()), to.sizes())))
            }
            LazyOpKind::ReadView { layout, view } => single("view", &|| match scheduled.motion {
                Some(motion) => moving::read_at(inputs[0], layout, view, motion, &numbers),
                None => view::read(inputs[0], layout, view),
            }),
            LazyOpKind::WriteView { layout, view } => single("write", &|| match scheduled.motion {
                Some(motion) => {
                    moving::write_at([inputs[0], inputs[1]], layout, view, motion, &numbers)
                }
                None => view::write(inputs[0], layout, view, inputs[1]),
            }),
        }
    }

    fn call(
        &self,
        call: &RecordedCall,
        inputs: &[Value],
        numbers: &[Value],
    ) -> ir::Result<Vec<Option<Value>>> {
        let (results, effects) = lower_call(self.graph, call, inputs, numbers)?;
        let has_constant = inputs.iter().chain(numbers).any(|value| value.as_constant().is_some());
        if !call.effects.admit(effects, has_constant) {
            return Err(fault(&format!(
                "the call was recorded with {:?}, but its lowering has {effects:?}",
                call.effects
            )));
        }
        confirmed(results, call)
    }
}

/// Runs the lowering of `call`. `numbers` are its symbolic scalars, then its seed and counter if it draws.
pub(super) fn lower_call(
    graph: &Graph,
    call: &RecordedCall,
    inputs: &[Value],
    numbers: &[Value],
) -> ir::Result<(OpOutputs, Effects)> {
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

    let rng = match numbers.next().zip(numbers.next()) {
        Some((seed, counter)) => Some(Rng::new(seed, counter)),
        // Nothing that is drawn from this one is run: the call is being traced, or draws nothing.
        None => call.lower.may_draw.then(|| Rng::new(0.into(), 0.into())),
    };
    let earlier_checks = graph.check_count();
    let results = (call.lower.function)(&Lowering::new(&call.args, &values, &call.outputs, rng))?;
    let checks = graph.check_count() > earlier_checks;
    Ok((results, Effects { checks, draws: graph.draw_count() > 0 }))
}

/// Compares a lowering's results with what the rule gave. One that the rule leaves out is dropped.
fn confirmed(results: Vec<Option<Value>>, call: &RecordedCall) -> ir::Result<Vec<Option<Value>>> {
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

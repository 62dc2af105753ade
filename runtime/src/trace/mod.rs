//! Turns a whole model into one program for another tool to run. Nothing is computed, and XLA is not loaded.

mod control;

use crate::backend::NoXla;
use crate::backend::xla_flags::{self, Flag};
use crate::graph::{LazyNode, LazyOp, LazyOpKind, LoweredOps};
use crate::{CompilePolicy, OpTable, Options, RandomState, Result, Runtime, storage, view};
use opwright_ir::{
    self as ir, DType, Graph, HostTensor, Meta, Program, Target, Tensor, Value, broadcast_to, cast,
    concatenate, narrow, select,
};
use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// A model that is being traced.
pub struct Tracer {
    /// The runtime that the model must call. There, reading a value gives `Error::Uncapturable`,
    /// and falling back `Error::Fallback`.
    pub runtime: Runtime,
    /// The placeholder tensors to pass to the model.
    pub stand_ins: Vec<Tensor>,
    graph: Graph,
    target: Target,
    lowered: RefCell<LoweredOps>,
    checks: RefCell<Vec<ModuleCheck>>,
    /// Two `i64`s: the number of the first check that has failed, or 0, and its witness.
    failure: Cell<Value>,
    seed: Value,
    /// How many random ops came before each stretch of the model, which after a branch or a loop is
    /// known only at run time. An op is recorded with its stretch in place of a seed.
    earlier_draws: RefCell<Vec<Value>>,
}

/// A traced model.
pub struct TracedModule {
    /// If there are `checks`, its last result tells of the first that failed.
    pub program: Program,
    /// One for each argument of `main`. What the model does not read is left out.
    pub arguments: Vec<ModuleArgument>,
    /// Their numbers count from 1.
    pub checks: Vec<ModuleCheck>,
    /// The flags of XLA's compiler that exact answers need.
    pub xla_flags: Vec<Flag>,
}

/// What a caller passes for one argument.
#[derive(Clone, Copy)]
pub enum ModuleArgument {
    /// The value of the stand-in at this place.
    StandIn(usize),
    /// An `i64`.
    Seed,
    /// The `f32` zero that guards against XLA's rewrites.
    Zero,
}

/// A condition on values.
pub struct ModuleCheck {
    /// The op that the model called.
    pub op: &'static str,
    /// Where it did.
    pub site: Option<Arc<str>>,
    /// What is wrong if it fails.
    pub message: String,
}

impl Tracer {
    /// Starts a trace, with a stand-in for a storage of each of these layouts.
    pub fn new(ops: OpTable, target: Target, layouts: &[Meta]) -> Result<Self> {
        let compile = Some(CompilePolicy::Always);
        let options = Options { strict: true, compile, target: Some(target), ..Options::default() };
        let mut runtime = Runtime::new(Arc::new(NoXla), ops, options);
        runtime.engine.is_capturing = true;

        let (graph, mut lowered) = (Graph::open(target), LoweredOps::default());
        let mut stand_ins = Vec::new();
        for (place, layout) in layouts.iter().enumerate() {
            let value = graph.parameter(place, layout.dtype(), layout.sizes(), false)?;
            let node = lowered.node(value, layout);
            stand_ins.push(storage::new_tensor(node, layout.clone(), &Arc::default())?);
        }
        let seed = graph.parameter(layouts.len(), DType::I64, &[], false)?;
        graph.zero_parameter(layouts.len() + 1)?;
        let zero = cast(0, DType::I64);
        Ok(Self {
            runtime,
            stand_ins,
            graph,
            target,
            lowered: lowered.into(),
            checks: RefCell::default(),
            failure: broadcast_to(zero, &[2]).into(),
            seed,
            earlier_draws: vec![zero].into(),
        })
    }

    /// The value to pass for a stand-in with this layout, from the memory of its storage.
    pub fn argument(memory: HostTensor, layout: &Meta) -> ir::Result<HostTensor> {
        if layout.is_contiguous() && memory.sizes() == layout.sizes() {
            return Ok(memory);
        }
        ir::ensure!(view::bytes(layout) <= memory.bytes().len() as i64, "The memory is too short.");
        view::host::cut(memory.bytes(), layout)
    }

    /// Ends the trace of a model that gave `results`.
    pub fn finish(self, results: &[Tensor]) -> Result<TracedModule> {
        let mut results = self.values(results)?;
        let checks = self.checks.into_inner();
        results.extend((!checks.is_empty()).then_some(self.failure.get()));
        let program = self.graph.finish(&results)?;
        let argument = |place: usize| match place.checked_sub(self.stand_ins.len()) {
            None => ModuleArgument::StandIn(place),
            Some(0) => ModuleArgument::Seed,
            Some(_) => ModuleArgument::Zero,
        };
        let arguments = program.parameters.iter().map(|each| argument(each.input)).collect();
        Ok(TracedModule { program, arguments, checks, xla_flags: required_flags(self.target) })
    }

    /// Lowers what `tensors` need, and every check so far, into the innermost open region.
    fn values(&self, tensors: &[Tensor]) -> Result<Vec<Value>> {
        let nodes: Vec<Arc<LazyNode>> =
            tensors.iter().map(storage::value_of).collect::<ir::Result<_>>()?;
        let mut lowered = self.lowered.borrow_mut();
        for op in lowered.needed(&self.runtime.engine, &nodes) {
            let random = match op.random[..] {
                [stretch, count] => vec![self.seed, self.draws_before(stretch as usize, count)],
                _ => Vec::new(),
            };
            lowered.lower(&self.graph, &op, &random)?;
            self.note_checks(&op);
        }
        nodes.iter().map(|node| lowered.value(node)).collect()
    }

    /// Numbers the checks that `op` has just made, and folds their verdicts into the failure.
    fn note_checks(&self, op: &LazyOp) {
        let LazyOpKind::Call(call) = &op.kind else { return };
        let mut checks = self.checks.borrow_mut();
        for (verdict, check) in self.graph.take_checks() {
            let (site, message) = (call.origin.site.clone(), check.message().to_owned());
            checks.push(ModuleCheck { op: call.origin.called, site, message });
            let [failed, witness] = [0, 1].map(|at| narrow(verdict, 0, at, 1));
            let own = concatenate(&[failed * checks.len() as i64, witness], 0);
            let is_first = self.has_no_failure() & ir::ne(failed, 0);
            self.failure.set(select(is_first, own, self.failure.get()));
        }
    }

    fn has_no_failure(&self) -> Value {
        ir::eq(ir::reshape(narrow(self.failure.get(), 0, 0, 1), &[]), 0)
    }

    fn draws_before(&self, stretch: usize, count: i64) -> Value {
        self.earlier_draws.borrow()[stretch] + count
    }

    /// How many random ops the model has called so far.
    fn draws(&self) -> Value {
        let RandomState { seed: stretch, counter } = self.runtime.random_state();
        self.draws_before(stretch as usize, counter.cast_signed())
    }

    fn start_stretch(&self, draws: Value) {
        let mut earlier = self.earlier_draws.borrow_mut();
        self.runtime.set_random_state(RandomState::new(earlier.len() as u64, 0));
        earlier.push(draws);
    }
}

fn required_flags(target: Target) -> Vec<Flag> {
    let mut flags = xla_flags::for_platform(if target == Target::Accelerator { "" } else { "cpu" });
    flags.retain(|flag| flag.is_required);
    flags
}

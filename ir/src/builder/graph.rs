//! The runtime's side of the builder: it opens a graph, runs lowerings in it, and takes the program.

use super::control::{region, result_types};
use super::state::{Builder, Poisoned, with_builder};
use super::{Check, CheckNeeds, Value, composite_of_lists, concatenate, emit_all, narrow, reshape};
use crate::program::{Block, Location, Op};
use crate::{Composite, DType, Parameter, Program, Result, passes};
use itertools::Itertools;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The kind of device that a graph is built for. It may change how a result is computed, and never
/// the result. The CPU has several, so compare with `Accelerator`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// XLA's CPU backend.
    #[default]
    Cpu,
    /// The same, where it can call opwright's own kernels.
    #[doc(hidden)]
    CpuWithKernels,
    /// A GPU, a TPU or the like.
    Accelerator,
    /// opwright's interpreter, which runs on the CPU.
    #[doc(hidden)]
    Interpreter,
}

/// The kind of device that this graph is built for. No built-in lowering asks, since the passes
/// choose for each target. It is for a crate whose op needs a choice that no pass makes.
pub fn target() -> Target {
    with_builder(|builder| builder.target)
}

/// Runs a part of an entry that has no graph, such as its rule. To use a [`Value`] there is an error.
#[doc(hidden)]
pub fn without_graph<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    let earlier = with_builder(|builder| builder.error.take());
    let result = run();
    with_builder(|builder| std::mem::replace(&mut builder.error, earlier)).map_or(result, Err)
}

/// The graph that this thread is building, for as long as this lives.
#[doc(hidden)]
pub struct Graph {
    outer: Builder,
    bound_to_thread: PhantomData<*const ()>,
}

impl Graph {
    pub fn open(target: Target) -> Self {
        static OPENED: AtomicU32 = AtomicU32::new(0);
        let mut fresh = Builder::default();
        (fresh.graph, fresh.target) = (OPENED.fetch_add(1, Relaxed) % u32::MAX + 1, target);
        fresh.locations.push(Location::default());
        fresh.open_block(Vec::new(), false, 0);
        let outer = with_builder(|builder| std::mem::replace(builder, fresh));
        Self { outer, bound_to_thread: PhantomData }
    }

    /// An input of the program. A weight is one that does not change between runs.
    pub fn parameter(
        &self,
        input: usize,
        dtype: DType,
        sizes: &[i64],
        is_weight: bool,
    ) -> Result<Value> {
        let sizes = sizes.to_vec();
        let parameter =
            Parameter { input, dtype, sizes, is_weight, relayout: None, donated_to: None };
        with_builder(|builder| builder.add_parameter(parameter).and_then(|id| builder.value(id)))
    }

    /// An input that the caller fills with an `f32` zero. With it, XLA is kept from the fusing
    /// and folding that would change a result.
    pub fn zero_parameter(&self, input: usize) -> Result<()> {
        let zero = self.parameter(input, DType::F32, &[], false)?;
        with_builder(|builder| builder.operand(zero).map(|zero| builder.zero = Some(zero)))
    }

    /// Lets the result at `output`, which has its type, overwrite the latest parameter.
    pub fn donate_last_parameter(&self, output: usize) {
        with_builder(|builder| {
            if let Some(parameter) = builder.parameters.last_mut() {
                parameter.donated_to = Some(output);
            }
        });
    }

    /// Each element of a vector as a weak value, which behaves as a constant would.
    pub fn weak_elements(&self, vector: Value) -> Result<Vec<Value>> {
        let elements = composite_of_lists(Composite::Unstack, &[vector], Vec::new(), |vector| {
            let element = |index| reshape(narrow(vector[0], 0, index, 1), &[]);
            (0..vector[0].numel()).map(element).collect()
        })?;
        Ok(elements.into_iter().map(|element| element.with_weakness(true)).collect())
    }

    /// Runs the lowering of `op`, called from `site` in the user's program. It gives the graph's
    /// first error, if there is one.
    pub fn lower<T>(
        &self,
        op: &'static str,
        site: Option<Arc<str>>,
        lowering: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        with_builder(|builder| {
            (builder.location, builder.draws) = (builder.locations.len() as u32, 0);
            builder.locations.push(Location { op, site });
        });
        until_poisoned(lowering)
    }

    /// How many checks the lowerings have made so far.
    pub fn check_count(&self) -> usize {
        with_builder(|builder| builder.checks.len())
    }

    /// Forgets all but the first `count` checks.
    pub fn truncate_checks(&self, count: usize) {
        with_builder(|builder| builder.checks.truncate(count));
    }

    /// Removes the checks so far, and gives each with its verdict: whether it failed, and a witness.
    pub fn take_checks(&self) -> Vec<(Value, Check)> {
        with_builder(|builder| std::mem::take(&mut builder.checks))
    }

    /// A region of a model's control flow, with arguments of the types of `like`. Lowerings within it
    /// may make checks, which `body` must [take](Self::take_checks).
    pub fn region(
        &self,
        like: &[Value],
        body: impl FnOnce(&[Value]) -> Result<Vec<Value>>,
    ) -> Result<Block> {
        let types = like.iter().map(|value| value.ty()).collect_vec();
        with_builder(|builder| builder.model_regions += 1);
        let block = region(&types, true, body);
        with_builder(|builder| builder.model_regions -= 1);
        block
    }

    /// The results of one of two regions, which give the same types, by a 0-d `bool`.
    pub fn if_else(&self, flag: Value, regions: [Block; 2]) -> Result<Vec<Value>> {
        let types = with_builder(|builder| result_types(builder, &regions[0]));
        emit_all(Op::If, &[flag], regions.into(), types)
    }

    /// Applies the second region to `state` for as long as the first gives true.
    pub fn while_loop(&self, state: &[Value], regions: [Block; 2]) -> Result<Vec<Value>> {
        let types = state.iter().map(|value| value.ty()).collect_vec();
        emit_all(Op::While, state, regions.into(), types)
    }

    /// What the checks so far need.
    pub fn check_needs(&self) -> Result<CheckNeeds> {
        with_builder(|builder| builder.check_needs())
    }

    /// How often the latest lowering has drawn random numbers.
    pub fn draw_count(&self) -> usize {
        with_builder(|builder| builder.draws as usize)
    }

    /// The program that returns `outputs` and the verdicts of the checks, after all the passes.
    pub fn finish(self, outputs: &[Value]) -> Result<Program> {
        self.finish_without(&[], outputs)
    }

    /// The same, without the passes of these names, to see what they do.
    pub fn finish_without(self, skipped: &[&str], outputs: &[Value]) -> Result<Program> {
        let (verdicts, checks): (Vec<Value>, Vec<Check>) =
            with_builder(|builder| std::mem::take(&mut builder.checks)).into_iter().unzip();
        let main = self.lower("", None, || {
            let mut main = close_main(outputs, &verdicts)?;
            passes::run(&mut main, skipped).map(|()| main)
        })?;
        let Builder { parameters, values, locations, .. } = with_builder(std::mem::take);
        Ok(Program { parameters, checks, main, values, locations })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        with_builder(|builder| std::mem::swap(builder, &mut self.outer));
    }
}

fn close_main(outputs: &[Value], verdicts: &[Value]) -> Result<Block> {
    let verdicts = (!verdicts.is_empty()).then(|| concatenate(verdicts, 0));
    with_builder(|builder| {
        let results = builder.operands(&[outputs, verdicts.as_slice()].concat())?;
        Ok(builder.close_block(results))
    })
}

/// Runs `build`, unless the graph is poisoned. An error of its own poisons the graph too.
fn until_poisoned<T>(build: impl FnOnce() -> Result<T>) -> Result<T> {
    let could_unwind = with_builder(|builder| match &builder.error {
        Some(error) => Err(error.clone()),
        None => Ok(std::mem::replace(&mut builder.can_unwind, cfg!(panic = "unwind"))),
    })?;
    let outcome = panic::catch_unwind(AssertUnwindSafe(build));
    let first_error = with_builder(|builder| {
        builder.can_unwind = could_unwind;
        if let Ok(Err(error)) = &outcome {
            builder.error.get_or_insert_with(|| error.clone());
        }
        builder.error.clone()
    });
    match (outcome, first_error) {
        (Ok(result), None) => result,
        (Ok(_), Some(error)) => Err(error),
        (Err(payload), Some(error)) if payload.is::<Poisoned>() => Err(error),
        (Err(payload), _) => panic::resume_unwind(payload),
    }
}

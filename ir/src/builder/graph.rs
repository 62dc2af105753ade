//! The runtime's side of the builder: it opens a graph, runs lowerings in it, and takes the module.

use super::exactness::keep_exact;
use super::prune::{drop_repeated, drop_unused};
use super::state::{Block, Builder, Ssa, TensorType, declare, with_builder};
use super::{Check, Relayout, Symbol, Value, concatenate, kernel, narrow, print, reshape};
use crate::{DType, Result};
use std::marker::PhantomData;

/// The kind of device that a graph is built for. It may change how an op is lowered, and never
/// its result. The CPU has several, so a lowering compares with `Accelerator`.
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
}

/// The kind of device that this graph is built for.
pub fn target() -> Target {
    with_builder(|builder| builder.target)
}

/// One argument of a module's `main`.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// The number that the runtime gave the input from which it comes.
    pub input: usize,
    pub dtype: DType,
    pub sizes: Vec<i64>,
    pub is_weight: bool,
    /// What must be done to that input first.
    pub relayout: Option<Relayout>,
    /// The result that takes over its memory.
    pub donated_to: Option<usize>,
}

/// A finished StableHLO module.
#[doc(hidden)]
#[derive(Debug)]
pub struct Module {
    pub text: String,
    pub parameters: Vec<Parameter>,
    /// If there are any, the last result has two `i64`s for each: whether it failed, and a witness.
    pub checks: Vec<Check>,
}

/// The graph that this thread is building, for as long as this lives.
#[doc(hidden)]
pub struct Graph {
    outer: Builder,
    bound_to_thread: PhantomData<*const ()>,
}

impl Graph {
    pub fn open(target: Target) -> Self {
        let fresh = Builder { target, ..Builder::default() };
        Self {
            outer: with_builder(|builder| std::mem::replace(builder, fresh)),
            bound_to_thread: PhantomData,
        }
    }

    /// An input of the module. A weight is one that does not change between runs.
    pub fn parameter(
        &self,
        input: usize,
        dtype: DType,
        sizes: &[i64],
        is_weight: bool,
    ) -> Result<Value> {
        let ssa = declare(TensorType::new(dtype, sizes))?;
        let parameter = Parameter {
            input,
            dtype,
            sizes: sizes.to_vec(),
            is_weight,
            relayout: None,
            donated_to: None,
        };
        with_builder(|builder| builder.parameters.push((ssa, parameter)));
        Ok(Value::of(ssa))
    }

    /// An input that the caller fills with an `f32` zero. With it, XLA is kept from the fusing
    /// and folding that would change a result.
    pub fn zero_parameter(&self, input: usize) -> Result<()> {
        let ssa = self.parameter(input, DType::F32, &[], false)?.symbol().in_logical_order()?;
        with_builder(|builder| builder.zero = Some(ssa));
        Ok(())
    }

    /// Lets the result at `output`, which has its type, overwrite the latest parameter.
    pub fn donate_last_parameter(&self, output: usize) {
        with_builder(|builder| {
            if let Some((_, parameter)) = builder.parameters.last_mut() {
                parameter.donated_to = Some(output);
            }
        });
    }

    /// Each element of a vector as a weak value, which behaves as a constant would.
    pub fn weak_elements(&self, vector: Value) -> Result<Vec<Value>> {
        let elements = if target() == Target::CpuWithKernels && vector.numel() > 1 {
            kernel::unpack(vector.symbol().in_logical_order()?)?
        } else {
            (0..vector.numel()).map(|index| reshape(narrow(vector, 0, index, 1), &[])).collect()
        };
        Ok(elements
            .into_iter()
            .map(|each| Symbol { weak: true, ..each.symbol() }.register())
            .collect())
    }

    /// Runs one lowering, and gives the first error that the builder kept during it.
    pub fn lower<T>(
        &self,
        origin: &'static str,
        lowering: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        with_builder(|builder| (builder.origin, builder.draws) = (origin, 0));
        let result = lowering();
        let kept = with_builder(|builder| {
            builder.origin = "";
            builder.error.take()
        });
        kept.map_or(result, Err)
    }

    /// Names the place in the user's program that the next lowerings come from.
    pub fn locate(&self, site: Option<std::sync::Arc<str>>) {
        with_builder(|builder| builder.site = site);
    }

    /// How many checks the lowerings have made so far.
    pub fn check_count(&self) -> usize {
        with_builder(|builder| builder.checks.len())
    }

    /// The module that returns `outputs`, without what they and the checks do not need.
    pub fn finish(self, outputs: &[Value]) -> Result<Module> {
        let (verdicts, checks): (Vec<Value>, Vec<Check>) =
            with_builder(|builder| std::mem::take(&mut builder.checks)).into_iter().unzip();
        let results = self.lower("", || {
            let verdicts = (!verdicts.is_empty()).then(|| concatenate(&verdicts, 0));
            outputs.iter().chain(&verdicts).map(|value| value.symbol().in_logical_order()).collect()
        })?;
        let Builder { mut types, mut parameters, instructions, zero, .. } =
            with_builder(std::mem::take);
        let mut main = Block { arguments: Vec::new(), instructions, results };
        let mut is_used = vec![false; types.len()];
        drop_repeated(&mut main, &types, &mut (0..types.len()).map(Ssa).collect::<Vec<_>>());
        drop_unused(&mut main, &mut is_used);
        if let Some(zero) = zero {
            is_used[zero.0] = keep_exact(&mut main, &mut types, zero);
        }
        parameters.retain(|(ssa, _)| is_used[ssa.0]);
        let (arguments, parameters): (_, Vec<_>) = parameters.into_iter().unzip();
        main.arguments = arguments;
        Ok(Module { text: print::module(&main, &parameters, &types), parameters, checks })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        with_builder(|builder| std::mem::swap(builder, &mut self.outer));
    }
}

//! Traces a model into one StableHLO module, and describes how to call that.

use crate::forward::{self, Forward};
use crate::input::InputKind;
use crate::interpreter::Interpreter;
use crate::manifest::dtype_name;
use crate::program::ResolvedProgram;
use crate::weights::{StoredWeight, Weights};
use crate::{Argument, ArgumentKind, Cause, Check, Input, Inputs, Manifest, Output, OutputKind};
use itertools::Itertools;
use opwright_ir::{Arg, DType, HostTensor, Meta, Target, Tensor};
use opwright_runtime::backend::xla_flags::{Flag, FlagValue};
use opwright_runtime::{ModuleArgument, ModuleCheck, OpTable, TracedModule, Tracer};
use std::collections::{BTreeMap, HashSet};

/// A model in a form that other tools can run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Export {
    /// One StableHLO module, as text. Its function `main` is the model.
    pub module: String,
    /// The value of each argument that is a weight, by its name.
    pub weights: BTreeMap<String, HostTensor>,
    /// How to call `main`.
    pub manifest: Manifest,
}

/// Hands out names, with `_` added to one that is taken.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn unique(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

/// What the module may take. The tracer has a stand-in for each input, and then for each weight.
struct Sources<'a> {
    inputs: Vec<&'a Input>,
    stored: Vec<StoredWeight>,
    names: Names,
}

pub(crate) fn export(
    plan: &ResolvedProgram,
    weights: &mut Weights,
    ops: OpTable,
    given: &Inputs,
    target: Target,
) -> Result<Export, Cause> {
    let is_integer = |input: &&Input| matches!(input.form, InputKind::Integer);
    let (integers, inputs): (Vec<_>, Vec<_>) = plan.signature.inputs.iter().partition(is_integer);
    let mut sources = Sources::new(inputs, weights.stored()?, plan);
    // Only these two targets give plain StableHLO.
    let (target, device) = match target {
        Target::Accelerator => (target, "accelerator"),
        _ => (Target::Cpu, "cpu"),
    };
    let tracer = Tracer::new(ops, target, &sources.layouts(given)?)?;
    let (mut results, tensors): (Vec<_>, Vec<_>) =
        sources.trace(&tracer, plan, given)?.into_iter().unzip();
    let traced = tracer.finish(&tensors)?;
    if !traced.checks.is_empty() {
        let name = sources.names.unique("failed_check");
        results.push(result(name, OutputKind::Check, &Meta::contiguous(DType::I64, &[2])?));
    }
    let mut values = BTreeMap::new();
    let arguments = sources.arguments(&traced, weights, &mut values)?;
    let value =
        |input: &Input| Some((input.name.clone(), given[&input.name].scalars().next()?.to_i64()));
    let manifest = Manifest {
        format_version: Manifest::FORMAT_VERSION,
        target: device.into(),
        xla_options: traced.xla_flags.iter().map(option).collect(),
        arguments,
        results,
        checks: (1..).zip(traced.checks).map(check).collect(),
        fixed_inputs: integers.into_iter().filter_map(value).collect(),
    };
    let arguments = manifest.arguments.iter().map(|each| &*each.name).collect_vec();
    let results = manifest.results.iter().map(|each| &*each.name).collect_vec();
    let module = traced.program.with_names(&arguments, &results).to_string();
    Ok(Export { module, weights: values, manifest })
}

impl<'a> Sources<'a> {
    fn new(inputs: Vec<&'a Input>, mut stored: Vec<StoredWeight>, plan: &ResolvedProgram) -> Self {
        let outputs = (0..plan.destinations.len()).map(output_name);
        let taken = inputs.iter().map(|input| input.name.clone()).chain(outputs);
        // The header of a safetensors file has a key of this name.
        let mut names = Names(taken.chain(["__metadata__".into()]).collect());
        stored.iter_mut().for_each(|weight| weight.name = names.unique(&weight.name));
        Self { inputs, stored, names }
    }

    fn layouts(&self, given: &Inputs) -> Result<Vec<Meta>, Cause> {
        let inputs = self.inputs.iter().map(|input| &given[&input.name]);
        let inputs = inputs.map(|tensor| Meta::contiguous(tensor.dtype(), tensor.sizes()));
        Ok(inputs.chain(self.stored.iter().map(|each| Ok(each.layout.clone()))).try_collect()?)
    }

    /// Calls the model on the stand-ins. It gives the outputs, and then each weight that was written.
    fn trace(
        &self,
        tracer: &Tracer,
        plan: &ResolvedProgram,
        given: &Inputs,
    ) -> Result<Vec<(Output, Tensor)>, Cause> {
        let runtime = &tracer.runtime;
        let (inputs, storages) = tracer.stand_ins.split_at(self.inputs.len());
        let mut placed = Vec::new();
        for (weight, storage) in self.stored.iter().zip(storages) {
            for (position, view) in &weight.views {
                placed.push((*position, runtime.view(storage, view.clone())?));
            }
        }
        let forward = Forward { runtime, plan, weights: &plan.place_weights(placed) };
        let mut inputs = inputs.iter().cloned();
        let arguments = forward.arguments(|input| match input.form {
            InputKind::Integer => Ok(forward::integer(&given[&input.name])),
            InputKind::Tensor { .. } => Ok(inputs.next().into()),
        })?;
        let repacked = forward.repacked(&arguments);
        let outputs = Interpreter::tracing(tracer, &repacked).run(&plan.graph, arguments)?;

        let mut results = Vec::new();
        for (number, output) in forward.distribute(&outputs)?.into_iter().enumerate() {
            let tensor = match output {
                Arg::Tensor(tensor) => tensor,
                Arg::Scalar(value) => runtime.full(Meta::scalar(value.dtype()), value)?,
                _ => continue,
            };
            results.push((result(output_name(number), OutputKind::Output, &tensor), tensor));
        }
        for (weight, storage) in self.stored.iter().zip(storages) {
            if runtime.writes(storage)? > 0 {
                let name = weight.name.clone();
                results.push((result(name, OutputKind::Weight, storage), storage.clone()));
            }
        }
        Ok(results)
    }

    /// Describes the arguments of `traced`, and reads those that are weights into `values`.
    fn arguments(
        &mut self,
        traced: &TracedModule,
        weights: &mut Weights,
        values: &mut BTreeMap<String, HostTensor>,
    ) -> Result<Vec<Argument>, Cause> {
        let mut arguments = Vec::new();
        for (source, parameter) in traced.arguments.iter().zip(&traced.program.parameters) {
            let (name, kind) = match *source {
                ModuleArgument::StandIn(place) if place < self.inputs.len() => {
                    (self.inputs[place].name.clone(), ArgumentKind::Input)
                }
                ModuleArgument::StandIn(place) => {
                    let weight = &self.stored[place - self.inputs.len()];
                    values.insert(weight.name.clone(), weights.read(weight)?);
                    (weight.name.clone(), ArgumentKind::Weight)
                }
                ModuleArgument::Seed => (self.names.unique("seed"), ArgumentKind::Seed),
                ModuleArgument::Zero => {
                    let name = self.names.unique("opwright.zero");
                    values.insert(name.clone(), HostTensor::zeros(DType::F32, &[])?);
                    (name, ArgumentKind::Weight)
                }
            };
            let (dtype, shape) = (dtype_name(parameter.dtype), parameter.sizes.clone());
            arguments.push(Argument { name, kind, dtype, shape });
        }
        Ok(arguments)
    }
}

fn option(flag: &Flag) -> (String, serde_json::Value) {
    let value = match flag.value {
        FlagValue::Bool(value) => value.into(),
        FlagValue::Int(value) => value.into(),
        FlagValue::Text(value) => value.into(),
    };
    (flag.name.into(), value)
}

fn output_name(number: usize) -> String {
    format!("output_{number}")
}

fn result(name: String, kind: OutputKind, meta: &Meta) -> Output {
    Output { name, kind, dtype: dtype_name(meta.dtype()), shape: meta.sizes().to_vec() }
}

fn check((number, ModuleCheck { op, site, message }): (usize, ModuleCheck)) -> Check {
    Check { number, op: op.into(), message, called_from: site.as_deref().unwrap_or("").into() }
}

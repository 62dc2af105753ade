//! Checks all that can be known about an archive without XLA and without its weights' values.

use crate::graph::Graph;
use crate::resolve::resolve;
use crate::schema::{GraphSignature, InputSpec, OutputSpec};
use crate::signature::Signature;
use crate::weights::Weights;
use crate::{Archive, Call, Cause, Error, Input, Inputs, MissingOp, Model, Route};
use itertools::Itertools;
use opwright_runtime::{OpTable, Runtime};
use std::path::PathBuf;
use std::sync::Arc;

/// An archive whose ops can all be run and whose weights are all there. None has been read yet.
pub struct Program {
    plan: Plan,
    weights: Weights,
}

/// All that a run needs, but for the weights.
pub(crate) struct Plan {
    pub path: PathBuf,
    pub graph: Graph,
    pub signature: Signature,
    pub destinations: Vec<Destination>,
}

/// Where one of the graph's outputs goes.
#[derive(Clone, Copy)]
pub(crate) enum Destination {
    User,
    /// It is the new value of the weight at this position among the graph's inputs.
    Weight(usize),
    Nowhere,
}

impl Program {
    /// Looks each of the archive's ops up in `ops`. If any are missing, the error lists them all.
    pub fn new(archive: Archive, ops: &OpTable) -> Result<Self, Error> {
        let path = archive.path.clone();
        Self::resolve(archive, ops).map_err(|cause| cause.in_file(&path))
    }

    /// The inputs that a run must be given. Constant arguments are not among them.
    pub fn inputs(&self) -> &[Input] {
        &self.plan.signature.inputs
    }

    /// Zeros for each input, of the sizes that it had at export.
    pub fn example_inputs(&self) -> Result<Inputs, Error> {
        let examples = self.plan.signature.examples();
        examples.map_err(|error| Cause::from(error).in_file(&self.plan.path))
    }

    /// Checks the inputs' names, dtypes and sizes, as every run does too.
    pub fn check(&self, inputs: &Inputs) -> Result<(), Error> {
        let fit = self.plan.signature.check(inputs);
        fit.map_err(|fault| Cause::Input(fault).in_file(&self.plan.path))
    }

    /// The number of bytes that [`load`](Self::load) reads.
    pub fn weight_bytes(&self) -> u64 {
        self.weights.bytes()
    }

    /// Reads the weights, and moves them to the runtime's device.
    pub fn load(self, runtime: &Arc<Runtime>) -> Result<Model, Error> {
        let weights =
            self.weights.upload(runtime).map_err(|cause| cause.in_file(&self.plan.path))?;
        Ok(Model::new(Arc::clone(runtime), self.plan, weights))
    }

    fn resolve(archive: Archive, ops: &OpTable) -> Result<Self, Cause> {
        require_ops(&archive, ops)?;
        let Archive { path, container, name, exported } = archive;
        let specs = &exported.graph_module.signature;
        let graph = resolve(&exported.graph_module.graph, ops)?;
        if specs.input_specs.len() != graph.inputs.len()
            || specs.output_specs.len() != graph.outputs.len()
        {
            return Err(Cause::Damaged("its signature does not match its graph".into()));
        }
        let weights = Weights::locate(container, &name, &needed_weights(specs, &graph))?;
        let plan = Plan {
            signature: Signature::new(&exported)?,
            destinations: specs.output_specs.iter().map(|spec| destination(specs, spec)).collect(),
            path,
            graph,
        };
        Ok(Self { plan, weights })
    }
}

fn require_ops(archive: &Archive, ops: &OpTable) -> Result<(), Cause> {
    let calls = archive.calls();
    let cannot_run =
        |call: &&Call| ops.get(call.op()).is_none() || call.route(ops) == Some(Route::Python);
    let counts = calls.iter().filter(cannot_run).map(Call::op).sorted().dedup_with_count();
    let missing = counts.map(|(count, op)| MissingOp {
        name: op.into(),
        count,
        needs_python: ops.get(op).is_some(),
    });
    let missing = missing.collect_vec();
    if missing.is_empty() { Ok(()) } else { Err(Cause::MissingOps(missing)) }
}

/// The position and the name of each weight that the graph reads or writes.
fn needed_weights<'a>(specs: &'a GraphSignature, graph: &Graph) -> Vec<(usize, &'a str)> {
    let is_written = |weight: &str| {
        let mut outputs = specs.output_specs.iter();
        outputs.any(|spec| matches!(spec, OutputSpec::WeightMutation { name } if name == weight))
    };
    let inputs = specs.input_specs.iter().zip(&graph.inputs).enumerate();
    let needed = inputs.filter_map(|(position, (spec, slot))| match spec {
        InputSpec::Weight { name } if slot.is_some() || is_written(name) => {
            Some((position, &**name))
        }
        _ => None,
    });
    needed.collect()
}

fn destination(specs: &GraphSignature, spec: &OutputSpec) -> Destination {
    match spec {
        OutputSpec::UserOutput(_) => Destination::User,
        OutputSpec::WeightMutation { name: written } => {
            let is_it = |spec: &_| matches!(spec, InputSpec::Weight { name } if name == written);
            specs
                .input_specs
                .iter()
                .position(is_it)
                .map_or(Destination::Nowhere, Destination::Weight)
        }
        OutputSpec::Other(_) => Destination::Nowhere,
    }
}

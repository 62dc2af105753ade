//! Checks all that can be known about an archive without XLA and without its weights' values.

use crate::export::{self, Export};
use crate::graph::ResolvedGraph;
use crate::resolve::resolve;
use crate::schema::{GraphSignature, InputSpec, OutputSpec};
use crate::signature::InputSignature;
use crate::weights::Weights;
use crate::{Archive, Call, Cause, Error, Input, Inputs, MissingOp, Model, Route};
use itertools::Itertools;
use opwright_ir::Target;
use opwright_runtime::{OpTable, Runtime};
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// An archive whose ops can all be run and whose weights are all there. None has been read yet.
pub struct Program {
    plan: ResolvedProgram,
    weights: Weights,
    ops: OpTable,
}

/// All that a run needs, but for the weights.
pub(crate) struct ResolvedProgram {
    pub path: PathBuf,
    pub graph: ResolvedGraph,
    pub signature: InputSignature,
    pub destinations: Vec<Destination>,
}

/// Where one of the graph's outputs goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
    pub fn check_inputs(&self, inputs: &Inputs) -> Result<(), Error> {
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

    /// Turns the model into one StableHLO module for `target`, without running it and without XLA.
    ///
    /// Only the sizes of `inputs` count, and the value of an integer among them:
    /// [`example_inputs`](Self::example_inputs) gives those of the export. An op that needs the host
    /// is an error.
    pub fn export(mut self, inputs: &Inputs, target: Target) -> Result<Export, Error> {
        self.check_inputs(inputs)?;
        export::export(&self.plan, &mut self.weights, self.ops, inputs, target)
            .map_err(|cause| cause.in_file(&self.plan.path))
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
        let destinations = destinations(specs)?;
        let needed = needed_weights(specs, &graph, &destinations);
        let weights = Weights::locate(container, &name, &needed)?;
        let plan = ResolvedProgram {
            path,
            graph,
            signature: InputSignature::new(&exported)?,
            destinations,
        };
        Ok(Self { plan, weights, ops: ops.clone() })
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("path", &self.plan.path).finish_non_exhaustive()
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

/// The position among the graph's inputs, and the name, of each weight.
fn weights(specs: &GraphSignature) -> impl Iterator<Item = (usize, &str)> {
    specs.input_specs.iter().enumerate().filter_map(|(position, spec)| match spec {
        InputSpec::Weight { name } => Some((position, &**name)),
        _ => None,
    })
}

/// The weights that the graph reads or writes.
fn needed_weights<'a>(
    specs: &'a GraphSignature,
    graph: &ResolvedGraph,
    destinations: &[Destination],
) -> Vec<(usize, &'a str)> {
    let written: HashSet<_> = destinations.iter().collect();
    let is_needed =
        |at: usize| graph.inputs[at].is_some() || written.contains(&Destination::Weight(at));
    weights(specs).filter(|&(position, _)| is_needed(position)).collect()
}

fn destinations(specs: &GraphSignature) -> Result<Vec<Destination>, Cause> {
    let positions: HashMap<_, _> =
        weights(specs).map(|(position, name)| (name, position)).collect();
    let destination = |spec: &OutputSpec| match spec {
        OutputSpec::UserOutput(_) => Ok(Destination::User),
        OutputSpec::WeightMutation { name } => {
            let absent = || Cause::Damaged(format!("it writes `{name}`, which is no weight"));
            positions.get(&**name).copied().map(Destination::Weight).ok_or_else(absent)
        }
        OutputSpec::Other(_) => Ok(Destination::Nowhere),
    };
    specs.output_specs.iter().map(destination).collect()
}

//! One run of a loaded model: inputs up, the graph, buffers written back, and outputs down.

use crate::forward::{self, Forward};
use crate::input::InputKind;
use crate::interpreter::Interpreter;
use crate::program::ResolvedProgram;
use crate::replay::Replay;
use crate::{Cause, Error, Input, Inputs};
use opwright_ir::{Arg, HostTensor, Tensor};
use opwright_runtime::{CompileRequest, Runtime};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

/// More graphs than this in one run come from a loop whose sizes change.
const REQUESTED_GRAPHS: usize = 64;

/// A model whose weights are on the device. Many threads can run it at once, on that one copy of them.
pub struct Model {
    runtime: Arc<Runtime>,
    plan: ResolvedProgram,
    /// The graph's inputs, with the weights in their places and `None` elsewhere.
    weights: Vec<Arg>,
    has_run: AtomicBool,
    replay: OnceLock<Option<Replay>>,
    /// Runs take turns by this, until one has shown that the model changes no weight. The signature
    /// does not tell: an export keeps its in-place ops, and a batch norm writes without saying so.
    turn: Mutex<()>,
    is_stateless: AtomicBool,
}

impl Model {
    pub(crate) fn new(
        runtime: Arc<Runtime>,
        plan: ResolvedProgram,
        placed: Vec<(usize, Tensor)>,
    ) -> Self {
        let weights = plan.place_weights(placed);
        let (has_run, replay, turn, is_stateless) = Default::default();
        Self { runtime, plan, weights, has_run, replay, turn, is_stateless }
    }

    /// The inputs that a run must be given. Constant arguments are not among them.
    pub fn inputs(&self) -> &[Input] {
        &self.plan.signature.inputs
    }

    /// Runs the model, and gives its outputs in flattened order. A number comes as a 0-d tensor,
    /// and Python's `None` or a string as `None`.
    ///
    /// The first run waits for XLA to compile. Other sizes are interpreted until they have recurred
    /// enough to repay a compile.
    ///
    /// A buffer that the model changes, such as a running mean in training mode, keeps its new value
    /// for the next run, so such a model's runs take turns. If that value depends on an op that
    /// failed, the buffer keeps its old one.
    pub fn run(&self, inputs: Inputs) -> Result<Vec<Option<HostTensor>>, Error> {
        let path = &self.plan.path;
        self.plan.signature.check(&inputs).map_err(|fault| Cause::Input(fault).in_file(path))?;
        let mut turn = (!self.is_stateless.load(Relaxed)).then(|| self.turn.lock());
        // XLA's compile time grows much faster than a graph, so it is not waited for on an unrolled one.
        let waits = !self.has_run.swap(true, Relaxed) && !self.plan.graph.unrolls();
        let request = CompileRequest::new(if waits { REQUESTED_GRAPHS } else { 0 });
        let outputs = request.during(|| {
            let outputs = self.record(inputs)?;
            if turn.is_some() && !self.may_write()? {
                self.is_stateless.store(true, Relaxed);
                drop(turn.take());
            }
            self.download(outputs)
        });
        if outputs.is_err() {
            // It may have left checks pending, whose failures are not the next run's.
            self.runtime.flush().ok();
        }
        outputs.map_err(|cause| cause.in_file(path))
    }

    /// Whether a run may change a weight, given that one has been recorded.
    fn may_write(&self) -> Result<bool, Cause> {
        let weights = self.weights.iter().flat_map(Arg::tensors);
        let writes: u64 =
            weights.map(|weight| self.runtime.writes(weight)).sum::<Result<_, _>>()?;
        Ok(writes > 0 || self.plan.graph.writes_in_control_flow())
    }

    /// Gives the user's outputs, and holds on to no other value.
    fn record(&self, mut inputs: Inputs) -> Result<Vec<Arg>, Cause> {
        let forward = Forward { runtime: &self.runtime, plan: &self.plan, weights: &self.weights };
        let arguments = forward.arguments(|input| {
            Ok(match (inputs.remove(input.name()), &input.form) {
                (None, _) => Arg::None,
                (Some(given), InputKind::Integer) => forward::integer(&given),
                (Some(given), InputKind::Tensor { .. }) => self.runtime.upload(given)?.into(),
            })
        })?;
        let repacked = forward.repacked(&arguments);
        let walk = |runtime: &Runtime, arguments| {
            Interpreter::new(runtime, &repacked).run(&self.plan.graph, arguments)
        };
        let replay = self.replay.get_or_init(|| {
            (repacked.is_empty() && !self.plan.graph.has_control_flow())
                .then(|| Replay::record(&self.runtime, &arguments, walk))
                .flatten()
        });
        let replayed =
            replay.as_ref().map_or(Ok(None), |replay| replay.run(&self.runtime, &arguments))?;
        forward.distribute(&replayed.map_or_else(|| walk(&self.runtime, arguments), Ok)?)
    }

    fn download(&self, outputs: Vec<Arg>) -> Result<Vec<Option<HostTensor>>, Cause> {
        // One graph computes the outputs and the changed buffers, so no work is left for later.
        // A sync would also take the checks of other threads.
        self.runtime.flush()?;
        let download = |output: &Arg| {
            Ok(match output {
                Arg::Tensor(tensor) => Some(self.runtime.download(tensor)?),
                Arg::Scalar(number) => {
                    Some(HostTensor::from_scalars(number.dtype(), &[], &[*number])?)
                }
                _ => None,
            })
        };
        outputs.iter().map(download).collect()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("path", &self.plan.path).finish_non_exhaustive()
    }
}

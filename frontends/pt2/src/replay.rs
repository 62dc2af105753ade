//! Records a model's ops once for the sizes of its first run, so that each run like that adds one node to the graph.

use crate::Cause;
use crate::values::{numbers, tensors, with_tensors};
use opwright_ir::{Arg, Scalar};
use opwright_runtime::{Capture, Captured, RandomState, Runtime};

/// A longer graph is cut as it is recorded, since XLA's compile time grows much faster than a graph.
const MOST_OPS: usize = 1500;

pub(crate) struct Replay {
    captured: Captured,
    /// The numbers among the arguments that it was recorded with.
    numbers: Vec<Scalar>,
    /// With a placeholder for each tensor.
    results: Vec<Arg<()>>,
}

impl Replay {
    /// `None` if `run` reads a value, falls back, writes to an argument or fails. It has changed nothing then.
    pub fn record(
        runtime: &Runtime,
        arguments: &[Arg],
        run: impl FnOnce(&Runtime, Vec<Arg>) -> Result<Vec<Arg>, Cause>,
    ) -> Option<Self> {
        // Floats that are equal can differ in their sign.
        numbers(arguments)
            .all(|number| matches!(number, Scalar::Int(_) | Scalar::Bool(_)))
            .then_some(())?;
        // A stand-in starts at its own first element, where `as_strided` would count from the storage's.
        let given =
            Some(tensors(arguments)).filter(|all| all.iter().all(|each| each.offset() == 0))?;
        let capture = Capture::new(runtime, &given).ok()?;
        let results =
            run(&capture.runtime, with_tensors(arguments, capture.stand_ins.clone())?).ok()?;
        // Memory is counted, and a lack of it overcome, only between the ops of a graph.
        (!capture.is_heavy()).then_some(())?;
        let captured = capture.finish(&tensors(&results), false).ok()?;
        // A replay draws in another order than a run does.
        (captured.ops() <= MOST_OPS && !captured.draws()).then_some(())?;
        let results = results.iter().map(|result| result.map(|_| ())).collect();
        Some(Self { captured, numbers: numbers(arguments).collect(), results })
    }

    /// The results, if it was recorded for arguments like these.
    pub fn run(&self, runtime: &Runtime, arguments: &[Arg]) -> Result<Option<Vec<Arg>>, Cause> {
        let given = tensors(arguments);
        if !numbers(arguments).eq(self.numbers.iter().copied()) || !self.captured.fits(&given) {
            return Ok(None);
        }
        Ok(with_tensors(
            &self.results,
            self.captured.replay(runtime, &given, &RandomState::default)?,
        ))
    }
}

//! Runs an entry's random variations: alone, to find panics, or against a live PyTorch, to find
//! wrong answers.

use crate::call::SampleCall;
use crate::case::Case;
use crate::plan::AnsweredCase;
use crate::pytorch::PyTorch;
use crate::replay::without_panic;
use crate::request::TorchRequest;
use crate::summary::summarize;
use crate::vary::{VariationRange, variations};
use crate::{SampledEntry, TestSubject};
use anyhow::{Result, ensure};
use itertools::Itertools;
use opwright_ir::{self as ir, DType, HostTensor};
use opwright_runtime::backend::{Backend, BackendError, Buffer, Executable};
use opwright_runtime::{CompilePolicy, Error, Event, Options, Runtime};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

impl TestSubject {
    /// Each variation must be refused, or be lowered for XLA and planned for the interpreter: it may
    /// not panic, find the entry at fault, or reach the host unless the entry's status says so.
    pub fn survive(&self, entry: &SampledEntry, count: usize) -> Result<()> {
        let backend = Arc::new(StopsAtCompile(Arc::clone(&self.backend)));
        let attempt = |case: &Case, side: CompilePolicy| {
            let mut options = Options::default();
            options.compile = Some(side);
            options.observer = Some(Arc::new(stop_at_run));
            let runtime = Runtime::new(backend.clone(), self.ops.clone(), options);
            runtime.set_strict(!entry.reaches_host);
            match SampleCall::new(&runtime, case)?.results.and_then(|_alive| runtime.sync()) {
                Err(Error::Op(error)) if matches!(error.cause, ir::Error::FaultyEntry(_)) => {
                    Err(error.into())
                }
                Err(error @ Error::Fallback { .. }) => Err(error.into()),
                // An op's own refusal names the op, so this one is the interpreter's.
                Err(error @ Error::Tensor(ir::Error::Unsupported(_))) => Err(error.into()),
                _ => Ok(()),
            }
        };
        let failure = |case: &Case| {
            let on = |&side| without_panic(|| until_run(|| attempt(case, side)));
            let error = self.sides.iter().try_for_each(on).err()?;
            Some(format!("({})\n  {error:#}", case.arguments()))
        };
        let failures = variations(entry, 0, count, VariationRange::Extreme)
            .iter()
            .filter_map(failure)
            .collect_vec();
        ensure!(failures.is_empty(), "{}: {}\n{}", entry.source, entry.name(), failures.join("\n"));
        Ok(())
    }

    /// Runs variations of each entry on PyTorch and on XLA, and calls `report` for each that
    /// differs. Returns how many were compared.
    pub fn explore(
        &self,
        entries: &[SampledEntry],
        (seed, count): (u64, usize),
        mut report: impl FnMut(&SampledEntry, String),
    ) -> Result<usize> {
        let (mut pytorch, mut compared) = (None, 0);
        for entry in entries {
            let mut answered = Vec::new();
            for case in variations(entry, seed, count, VariationRange::Near) {
                // Skip a call that crashes PyTorch, or whose answer is too large to keep.
                let reply = PyTorch::running(&mut pytorch)?.call(&TorchRequest::new(entry, &case)?);
                let outcome = reply.and_then(|reply| summarize(entry, &case, reply));
                answered.extend(outcome.map(|outcome| AnsweredCase { case, outcome }));
            }
            compared += answered.len();
            self.failures(entry, &answered).into_iter().for_each(|failure| report(entry, failure));
        }
        Ok(compared)
    }
}

/// What an attempt unwinds with once its graph is planned. The interpreter would take hours over it.
struct AboutToRun;

fn stop_at_run(event: Event) {
    if matches!(event, Event::Running) {
        resume_unwind(Box::new(AboutToRun));
    }
}

fn until_run(attempt: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|cause| {
        if cause.is::<AboutToRun>() { Ok(()) } else { resume_unwind(cause) }
    })
}

/// A backend that stops before compiling. XLA would take hours over these calls, and try to
/// allocate their huge results.
struct StopsAtCompile(Arc<dyn Backend>);

impl Backend for StopsAtCompile {
    fn platform(&self) -> &str {
        self.0.platform()
    }

    fn compile(&self, _: &str, _: &[(DType, Vec<i64>)]) -> Result<Executable, BackendError> {
        Err(BackendError::Compile("the test ends here".into()))
    }

    fn upload(&self, tensor: HostTensor) -> Result<Buffer, BackendError> {
        self.0.upload(tensor)
    }

    fn execute(
        &self,
        executable: &Executable,
        arguments: &[Buffer],
    ) -> Result<Vec<Buffer>, BackendError> {
        self.0.execute(executable, arguments)
    }

    fn wait(&self, buffer: &Buffer) -> Result<(), BackendError> {
        self.0.wait(buffer)
    }

    fn download(&self, buffer: &Buffer) -> Result<HostTensor, BackendError> {
        self.0.download(buffer)
    }
}

//! Runs an entry's recorded cases on the interpreter and on XLA.

use crate::SampledEntry;
use crate::caching::CachingBackend;
use crate::call::SampleCall;
use crate::case::{Case, CaseRole};
use crate::compare::Tolerance;
use crate::failure::{FailedCase, by_cause};
use crate::inspect::{PendingComparison, inspect};
use crate::outcome::{RecordedOutcome, Returned};
use crate::plan::{AnsweredCase, CaseList};
use crate::recording::{RecordedCase, advice};
use crate::request::TorchRequest;
use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use opwright_codegen::model::FormKind;
use opwright_codegen::samples::SampleArg;
use opwright_codegen::schema::BaseType;
use opwright_ir as ir;
use opwright_runtime::backend::{Backend, BackendConfig, Download};
use opwright_runtime::{CompilePolicy, Error, OpTable, Options, Runtime, Scalars};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// The ops under test, and the XLA that runs them.
#[derive(Clone)]
pub struct TestSubject {
    pub backend: Arc<dyn Backend>,
    pub ops: OpTable,
    /// Whether to run each case once, rather than for each target and each way of passing scalars.
    pub runs_once: bool,
    /// The interpreter, XLA, or both.
    pub sides: &'static [CompilePolicy],
}

/// How thoroughly an entry was tested, when none of its cases failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every case that can run without Python agrees with PyTorch.
    Passed,
    /// Its only kernel is PyTorch's own, so no values were compared.
    NeedsPython,
}

impl TestSubject {
    /// The ops of `tables` on the backend that the environment names. The plugin is fetched if it
    /// is absent.
    pub fn on_xla(tables: &[&'static [&'static ir::OpDef]]) -> Result<Self> {
        let mut config = BackendConfig::from_env()?;
        // These tests must reach the compiler, and must not evict the user's models from the disk
        // cache.
        config.disk_cache = None;
        let backend = config.start(Download::IfMissing)?;
        let ops = tables.iter().try_fold(OpTable::default(), |table, ops| table.with(ops))?;
        Ok(Self {
            backend,
            ops,
            runs_once: false,
            sides: &[CompilePolicy::Never, CompilePolicy::Always],
        })
    }

    /// The cases on which a side differs from PyTorch, with scalars as constants.
    pub fn failures(&self, entry: &SampledEntry, cases: &[AnsweredCase]) -> Vec<String> {
        let mut tally = Tally::default();
        for &side in self.sides {
            Replay::new(self, entry, side).all(cases.iter(), &mut tally);
        }
        by_cause(&tally.failures)
    }

    /// Runs all of an entry's cases against its family's recording. The error lists each failure.
    pub fn replay(&self, entry: &SampledEntry, lines: &[RecordedCase]) -> Result<Verdict> {
        let place = format!("{}: {}", entry.source, entry.name());
        let cases = recorded_cases(entry, lines).with_context(|| place.clone())?;
        let mut tally = Tally::default();
        let subject = Self { backend: CachingBackend::new(&self.backend), ..self.clone() };
        for &side in self.sides {
            Replay::new(&subject, entry, side).in_every_way(&cases, &mut tally);
        }
        let Tally { failures, compared, fell_back } = tally;
        ensure!(
            failures.is_empty(),
            "{place}: {} of {} cases fail\n\n{}",
            failures.len(),
            cases.len(),
            by_cause(&failures).join("\n\n")
        );
        let has_shim =
            self.ops.get(&entry.schema.name.to_string()).is_some_and(|op| op.fallback.is_some());
        ensure!(
            fell_back || !has_shim,
            "{place}: no sample takes the `host` path; add one that does"
        );
        Ok(if compared { Verdict::Passed } else { Verdict::NeedsPython })
    }
}

/// An entry's cases with their recorded answers. It fails if the recording is stale.
pub fn recorded_cases<'a>(
    entry: &'a SampledEntry,
    lines: &[RecordedCase],
) -> Result<Vec<AnsweredCase<'a>>> {
    let name = entry.name();
    let mut lines = lines.iter().filter(|line| line.entry == name);
    let plan = CaseList::new(entry, &mut |case| {
        let digest = TorchRequest::new(entry, case)?.digest(entry, case.role)?;
        let line = lines.next().filter(|line| line.digest == digest);
        Ok(line.context("the recording is missing or stale")?.outcome.clone())
    });
    let extra =
        lines.next().map(|line| format!("{} is recorded, but is no longer a case", line.case));
    match plan.faults.into_iter().chain(extra).next() {
        Some(fault) => bail!("{fault}\n  {}", advice(&name)),
        None => Ok(plan.cases),
    }
}

/// Whether the case has a scalar that could be a run-time parameter. The other derived forms only
/// pass theirs on to the base op.
fn has_own_scalars(entry: &SampledEntry, case: &Case) -> bool {
    let is_also = || {
        entry.forms.iter().any(|form| form.kind == FormKind::Also && form.schema == *case.schema)
    };
    let has_scalar =
        case.schema.args.iter().zip(&case.args).any(|(arg, value)| match arg.ty.base {
            BaseType::Scalar | BaseType::Float => true,
            BaseType::Tensor => matches!(value, Some(SampleArg::Number(_))),
            _ => false,
        });
    has_scalar && (case.role != CaseRole::Derived || is_also())
}

#[derive(Default)]
struct Tally {
    failures: Vec<FailedCase>,
    /// Whether any values were compared.
    compared: bool,
    /// Whether any call went to the host.
    fell_back: bool,
}

/// An entry's cases, on one side, under one way of passing scalars and one target.
#[derive(Clone, Copy)]
struct Replay<'a> {
    subject: &'a TestSubject,
    entry: &'a SampledEntry,
    side: CompilePolicy,
    scalars: Scalars,
    target: Option<ir::Target>,
}

impl<'a> Replay<'a> {
    fn new(subject: &'a TestSubject, entry: &'a SampledEntry, side: CompilePolicy) -> Self {
        Self { subject, entry, side, scalars: Scalars::Constants, target: None }
    }

    /// Runs the cases in each way that this side has. One that fails in several is reported once.
    fn in_every_way(self, cases: &[AnsweredCase], tally: &mut Tally) {
        let goes_on = |tally: &Tally| tally.failures.is_empty() && !self.subject.runs_once;
        if tally.failures.is_empty() {
            self.all(cases.iter(), tally);
        }
        for target in [ir::Target::Cpu, ir::Target::Accelerator] {
            let is_another =
                self.side == CompilePolicy::Always && target != self.subject.backend.target();
            if goes_on(tally) && is_another {
                Self { target: Some(target), ..self }.all(cases.iter(), tally);
            }
        }
        if goes_on(tally) {
            let with_scalars =
                cases.iter().filter(|answered| has_own_scalars(self.entry, &answered.case));
            Self { scalars: Scalars::Parameters, ..self }.all(with_scalars, tally);
        }
    }

    fn all<'c>(&self, cases: impl Iterator<Item = &'c AnsweredCase<'c>>, tally: &mut Tally) {
        let mut accepted = Vec::new();
        for AnsweredCase { case, outcome } in cases {
            match outcome {
                RecordedOutcome::Returned(returned) => accepted.push((case, returned)),
                RecordedOutcome::Raised(message) => {
                    let rejected = self.guarded(|runtime| must_raise(runtime, case, message));
                    tally.failures.extend(rejected.err().map(|error| self.describe(case, &error)));
                }
            }
        }
        // One graph takes a fraction of the time to compile, but does not say which case failed.
        let Err(joint) = self.guarded(|runtime| self.together(runtime, &accepted, tally)) else {
            return;
        };
        let earlier = tally.failures.len();
        for &(case, returned) in &accepted {
            let alone = self.guarded(|runtime| self.together(runtime, &[(case, returned)], tally));
            tally.failures.extend(alone.err().map(|error| self.describe(case, &error)));
        }
        if let Some((first, _)) = accepted.first().filter(|_| tally.failures.len() == earlier) {
            let joint = joint.context("it passes alone, but not in one graph with the other cases");
            tally.failures.push(self.describe(first, &joint));
        }
    }

    /// Runs `test` on a runtime of its own, which no earlier failure has poisoned.
    fn guarded(&self, test: impl FnOnce(&Runtime) -> Result<()>) -> Result<()> {
        let mut options = Options::default();
        (options.scalars, options.target) = (self.scalars, self.target);
        options.compile = Some(self.side);
        // An early check runs on the interpreter, and XLA's must be tested too.
        options.defers_checks = self.side == CompilePolicy::Always;
        let runtime =
            Runtime::new(Arc::clone(&self.subject.backend), self.subject.ops.clone(), options);
        without_panic(|| test(&runtime))
    }

    /// Makes every call, then computes all that they give in one graph.
    fn together(
        &self,
        runtime: &Runtime,
        cases: &[(&Case, &Returned)],
        tally: &mut Tally,
    ) -> Result<()> {
        let mut readings: Vec<PendingComparison> = Vec::new();
        for &(case, returned) in cases {
            let SampleCall { inputs, results } = SampleCall::new(runtime, case)?;
            if let Err(Error::NeedsPython { op, .. }) = results {
                self.fell_back(op, tally)?;
                continue;
            }
            readings.extend(inspect(results?, &inputs, returned, self.least_tolerance(case))?);
            tally.compared = true;
        }
        runtime.report().fallbacks.keys().try_for_each(|op| self.fell_back(op, tally))?;
        let tensors = readings.iter().map(|reading| reading.tensor.clone()).collect_vec();
        let values = runtime.download_all(&tensors)?;
        runtime.sync()?;
        readings.iter().zip(&values).try_for_each(|(reading, values)| reading.check(values))
    }

    fn fell_back(&self, op: &str, tally: &mut Tally) -> Result<()> {
        tally.fell_back = true;
        ensure!(
            self.entry.reaches_host,
            "{op} ran on the host, which the entry's status does not say"
        );
        Ok(())
    }

    fn least_tolerance(&self, case: &Case) -> Tolerance {
        let stated = Tolerance::uniform(self.entry.terms.tolerance.unwrap_or(0.0));
        case.computed_in.map_or(stated, |dtype| stated.or(Tolerance::of(dtype)))
    }

    fn describe(&self, case: &Case, error: &anyhow::Error) -> FailedCase {
        let call = Some(format!("called as ({})", case.arguments()));
        let mode =
            (self.scalars == Scalars::Parameters).then(|| "with scalars as parameters".to_owned());
        let target = self.target.map(|target| format!("for the target {target:?}"));
        let side = (self.side == CompilePolicy::Never).then(|| "on the interpreter".to_owned());
        FailedCase::new(case, [call, mode, target, side].into_iter().flatten().collect(), error)
    }
}

/// Runs `test`, and makes an error of a panic.
pub fn without_panic(test: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(test)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Err(anyhow!(
            "it panicked: {}",
            text.or(payload.downcast_ref().copied()).unwrap_or_default()
        ))
    })
}

/// The op itself must refuse the call, at once or through a check when it runs.
fn must_raise(runtime: &Runtime, case: &Case, message: &str) -> Result<()> {
    let SampleCall { results, .. } = SampleCall::new(runtime, case)?;
    match results.and_then(|_alive| runtime.sync()) {
        Ok(()) => bail!("it is accepted, and PyTorch raises: {message}"),
        Err(Error::Op(error)) if is_refusal(&error.cause) => Ok(()),
        // PyTorch's own kernel would be the one to raise.
        Err(Error::NeedsPython { .. }) => Ok(()),
        Err(error) => {
            bail!("it fails, but not by refusing its arguments: {error}\nPyTorch raises: {message}")
        }
    }
}

fn is_refusal(cause: &ir::Error) -> bool {
    use ir::Error::{Invalid, LinAlg, OutOfRange, Unsupported};
    matches!(cause, Invalid(_) | LinAlg(_) | OutOfRange(_) | Unsupported(_))
}

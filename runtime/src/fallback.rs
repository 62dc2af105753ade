//! What every fallback goes through, whoever has its kernel: strict mode, the entry's rule, and
//! the report. The kernel is a shim's, or PyTorch's own, which only a frontend can call.

use crate::dispatch::CheckedCall;
use crate::error::CallOrigin;
use crate::signature::Signature;
use crate::{Error, OpTable, Result, Runtime, Span, bind};
use opwright_ir::{self as ir, Arg, DType, Form, Meta, OpDef, Output, Return, Strategy};
use std::sync::Arc;
use std::time::Duration;

/// The dtype and the sizes of one of a kernel's results, or `None` if it is absent.
#[doc(hidden)]
pub type ResultType<'a> = Option<(DType, &'a [i64])>;

/// One call that has been allowed to run on the host.
#[doc(hidden)]
pub struct FallbackCall {
    op: String,
    reason: String,
    pub(crate) site: Option<Arc<str>>,
    /// The op that a frontend's kernel runs, and what its rule says of each result.
    expected: Option<(&'static OpDef, Vec<Option<Output>>)>,
}

impl FallbackCall {
    /// Starts a fallback that the report will list under `op`, unless `runtime` forbids it.
    pub fn begin(runtime: &Runtime, op: &str, reason: &str) -> Result<Self> {
        let (op, reason) = (op.to_owned(), reason.to_owned());
        if runtime.is_strict() {
            return Err(Error::Fallback { op, reason });
        }
        if runtime.engine.is_capturing {
            return Err(Error::Uncapturable);
        }
        Ok(Self { op, reason, site: None, expected: None })
    }

    /// Its range, if a profiler is on.
    pub fn span(&self, runtime: &Runtime) -> Option<Span> {
        runtime.engine.options.span(format_args!("fallback {}", self.op))
    }

    /// Says which call the kernel runs, so that [`confirm`](Self::confirm) can apply its rule.
    pub fn expect(&mut self, runtime: &Runtime, op: &'static OpDef, args: Vec<Arg>) {
        self.expected = predict(runtime.ops(), op, args).map(|predicted| (op, predicted));
    }

    /// Checks the tensors that a frontend's kernel returned, with lists flattened.
    pub fn confirm(&self, results: &[ResultType]) -> Result<()> {
        let Some((op, predicted)) = &self.expected else { return Ok(()) };
        let origin = CallOrigin { called: op.name, site: None };
        confirm(predicted, results).map(drop).map_err(|cause| origin.blame(op, &[], cause))
    }

    /// Adds the finished call to the report.
    pub fn count(&self, runtime: &Runtime, time: Duration, bytes: u64) {
        let site = self.site.clone().or_else(|| runtime.engine.options.site());
        let mut report = runtime.engine.report.lock();
        let fallbacks = report.fallbacks.entry(self.op.clone()).or_default();
        fallbacks.reason.clone_from(&self.reason);
        fallbacks.count += 1;
        fallbacks.time += time;
        fallbacks.bytes += bytes;
        if let Some(site) = site {
            *fallbacks.sites.entry(site).or_default() += 1;
        }
    }
}

/// The metadata of each of a kernel's results, if they all agree with the rule. A result that the
/// rule leaves out is dropped.
pub(crate) fn confirm(
    predicted: &[Option<Output>],
    results: &[ResultType],
) -> ir::Result<Vec<Option<Meta>>> {
    let faulty = ir::Error::FaultyEntry;
    let (given, wanted) = (results.len(), predicted.len());
    if given != wanted {
        let message = format!("the kernel gives {given} results, but the rule gives {wanted}");
        return Err(faulty(message));
    }
    let each = predicted.iter().zip(results).map(|(output, result)| match (output, *result) {
        (None, _) => Ok(None),
        (Some(_), None) => Err(faulty("the kernel leaves out a result".into())),
        (Some(output), Some((dtype, sizes))) => output.confirm(dtype, sizes).map(Some),
    });
    each.collect()
}

/// What a rule says of each tensor that the call returns. It is `None` if there is no rule, and if
/// the rule refuses the call, since PyTorch's kernel may take more than the entry does.
fn predict(ops: &OpTable, op: &'static OpDef, args: Vec<Arg>) -> Option<Vec<Option<Output>>> {
    let args = bind::bind(op, args).ok()?;
    let Strategy::Derived(derivation) = &op.strategy else { return own_outputs(op, &args) };
    let mut predicted = predict(ops, ops.get(derivation.of)?, derivation.forwarded(&args))?;
    match derivation.form {
        // An overload under `also` can return fewer results than its entry's op.
        Form::Same if !returns_list(op) => predicted.truncate(op.returns.len()),
        Form::Same => {}
        Form::Out { outs, .. } if !op.returns.is_empty() => {
            let outs = outs.iter().flat_map(|&position| args[position].tensors());
            for (output, out) in predicted.iter_mut().zip(outs) {
                *output = output.take().map(|output| output.with_dtype(out.dtype()));
            }
        }
        _ => return None,
    }
    Some(predicted)
}

fn own_outputs(op: &'static OpDef, args: &[Arg]) -> Option<Vec<Option<Output>>> {
    if op.returns.iter().any(|source| matches!(source, Return::Argument(_))) {
        return None;
    }
    let outputs = Signature::with(op, args, |signature| {
        let mutated = CheckedCall { args, signature }.mutated().len();
        Ok(signature.predicted[..signature.predicted.len().saturating_sub(mutated)].to_vec())
    });
    outputs.ok().filter(|outputs| !outputs.is_empty())
}

fn returns_list(op: &OpDef) -> bool {
    op.returns.iter().any(|source| matches!(source, Return::OutputList))
}

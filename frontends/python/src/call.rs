//! One call of an op: runs its entry, or says why PyTorch's CPU kernel must. An op that has an
//! entry takes that kernel only through a declared `host`, or because the user asks for it.

use crate::abi::{FlatValue, RandomStream, Reply, ReplyStatus};
use crate::{convert, device, graphs, schemas};
use opwright::{Arg, Runtime};
use opwright_ir::{self as ir, OpDef};
use opwright_runtime::{Error, FallbackCall, RandomState, Result};
use parking_lot::{Mutex, RwLock};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

const NO_ENTRY: &str = "It has no entry in the registry.";
const OTHER_SCHEMA: &str = "Its schema in this process is not the one that its entry has.";

/// The ops, or single overloads, that `on_host` names.
pub static FORCED_TO_HOST: RwLock<Vec<String>> = RwLock::new(Vec::new());

pub fn call(
    name: &str,
    overload: &str,
    values: &[FlatValue],
    random: &RandomStream,
) -> Result<Reply> {
    // A capture leaves the stream as it is, since each replay draws.
    let draw = || {
        let counter = random.counter.fetch_add(graphs::current().is_none().into(), Relaxed);
        RandomState::new(random.seed.load(Relaxed), counter)
    };
    if let Some(action) = name.strip_prefix(graphs::NAMESPACE) {
        return Ok(done(graphs::call(action, values, device::runtime()?, &draw)?, values));
    }
    let runtime = &*device::current()?;
    let full_name = &*full_name(name, overload);
    let differs = schemas::differs(full_name);
    let op = runtime.ops().get(full_name).filter(|_| !differs);
    let on_cpu = |reported: &str, reason: &str| {
        let mut fallback = FallbackCall::begin(runtime, reported, reason)?;
        // PyTorch's kernel may take arguments that no entry can, and then no rule applies.
        if let Some(op) = op
            && let Ok(args) = convert::arguments(op, values, runtime)
        {
            fallback.expect(runtime, op, args);
        }
        let span = fallback.span(runtime);
        Ok(Reply { status: ReplyStatus::OnCpu, fallback: Some(fallback), span, ..Reply::default() })
    };
    if FORCED_TO_HOST.read().iter().any(|forced| forced == name || forced == full_name) {
        return on_cpu(full_name, "`on_host` names it.");
    }
    let Some(op) = op else {
        let reason = if differs { OTHER_SCHEMA } else { NO_ENTRY };
        return on_cpu(full_name, reason)
            .map(|reply| Reply { text: warning(full_name, reason), ..reply });
    };
    match run(runtime, op, values, &draw) {
        Err(Error::NeedsPython { op, reason, .. }) => on_cpu(op, reason),
        outcome => outcome,
    }
}

pub fn full_name<'a>(name: &'a str, overload: &str) -> Cow<'a, str> {
    if overload.is_empty() { name.into() } else { [name, overload].join(".").into() }
}

fn run(
    runtime: &Runtime,
    op: &'static OpDef,
    values: &[FlatValue],
    draw: &dyn Fn() -> RandomState,
) -> Result<Reply> {
    let args = convert::arguments(op, values, runtime).map_err(|cause| match cause {
        ir::Error::Invalid(message) => ir::Error::Invalid(format!("{}: {message}", op.name)),
        cause => cause,
    })?;
    Ok(done(runtime.call_drawing(op, args, draw)?, values))
}

fn done(results: Vec<Arg>, given: &[FlatValue]) -> Reply {
    Reply { values: convert::results(&results, given), results, ..Reply::default() }
}

/// The warning for an op that no entry serves, which is empty after the first time. An op whose entry
/// names the host gets none, since the coverage report has told of it.
fn warning(op: &str, reason: &str) -> String {
    static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if !WARNED.lock().insert(op.to_owned()) {
        return String::new();
    }
    format!(
        "{op} runs on the host, with PyTorch's CPU kernel. {reason} \
         `opwright.report()` shows what that costs."
    )
}

//! One call of an op: runs its entry, or says why PyTorch's CPU kernel must. An op that has an
//! entry takes that kernel only through a declared `host`, or because the user asks for it.

use crate::abi::{RandomStream, Reply, Status, Value};
use crate::{convert, device, graphs};
use opwright::{Arg, Runtime};
use opwright_ir::{self as ir, OpDef};
use opwright_runtime::{Error, RandomState, Result};
use parking_lot::{Mutex, RwLock};
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

const NO_ENTRY: &str = "It has no entry in the registry.";

/// The ops, or single overloads, that `on_host` names.
pub static FORCED_TO_HOST: RwLock<Vec<String>> = RwLock::new(Vec::new());

pub fn call(name: &str, overload: &str, values: &[Value], random: &RandomStream) -> Result<Reply> {
    // A capture leaves the stream as it is, since each replay draws.
    let draw = || {
        let counter = random.counter.fetch_add(graphs::current().is_none().into(), Relaxed);
        RandomState::new(random.seed.load(Relaxed), counter)
    };
    if let Some(action) = name.strip_prefix(graphs::NAMESPACE) {
        return Ok(done(graphs::call(action, values, device::runtime()?, &draw)?, values));
    }
    let runtime = &*device::current()?;
    let full_name = if overload.is_empty() { name } else { &[name, overload].join(".") };
    if FORCED_TO_HOST.read().iter().any(|forced| forced == name || forced == full_name) {
        return on_cpu(runtime, full_name, "`on_host` names it.");
    }
    let Some(op) = runtime.ops().get(full_name) else {
        return on_cpu(runtime, full_name, NO_ENTRY).map(warn_once);
    };
    match run(runtime, op, values, &draw) {
        Err(Error::NeedsPython { op, reason, .. }) => on_cpu(runtime, op, reason),
        outcome => outcome,
    }
}

fn run(
    runtime: &Runtime,
    op: &'static OpDef,
    values: &[Value],
    draw: &dyn Fn() -> RandomState,
) -> Result<Reply> {
    let args = convert::arguments(op, values, runtime).map_err(|cause| match cause {
        ir::Error::Invalid(message) => ir::Error::Invalid(format!("{}: {message}", op.name)),
        cause => cause,
    })?;
    Ok(done(runtime.call_drawing(op, args, draw)?, values))
}

fn done(results: Vec<Arg>, given: &[Value]) -> Reply {
    Reply { values: convert::results(&results, given), results, ..Reply::default() }
}

fn on_cpu(runtime: &Runtime, op: &str, reason: &str) -> Result<Reply> {
    runtime.permit_fallback(op, reason)?;
    let fallback = Some((op.to_owned(), reason.to_owned()));
    Ok(Reply { status: Status::OnCpu, fallback, ..Reply::default() })
}

/// An entry that names the host is known beforehand, from the coverage report. A gap is not.
fn warn_once(mut reply: Reply) -> Reply {
    static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if let Some((op, reason)) = &reply.fallback
        && WARNED.lock().insert(op.clone())
    {
        reply.text = format!(
            "{op} runs on the host, with PyTorch's CPU kernel. {reason} \
             `opwright.report()` shows what that costs."
        );
    }
    reply
}

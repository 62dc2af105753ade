//! Follows each op's calls down to the host, which makes status and storage transitive.

use super::{EntrySummary, OpCoverage, Status, Storage};
use std::collections::{BTreeMap, HashMap};

/// Works out the status of every op that has an entry, or derives from one.
pub(super) fn settle(ops: &mut BTreeMap<String, OpCoverage>) {
    let mut tracer = Tracer { ops, known: HashMap::new() };
    let reaches: Vec<Reach> = ops.keys().map(|name| tracer.trace(name)).collect();
    for (op, reach) in ops.values_mut().zip(reaches) {
        Reach {
            status: op.status,
            storage: op.storage,
            reason: op.reason,
            chain: op.chain,
            needs_python: op.needs_python,
        } = reach;
    }
}

/// The worst that a call of an op can come to.
#[derive(Clone, Default)]
struct Reach {
    status: Status,
    storage: Option<Storage>,
    reason: Option<String>,
    chain: Vec<String>,
    needs_python: bool,
}

impl Reach {
    /// As seen from an op that calls `callee`, whose reach this is.
    fn through(mut self, callee: &str) -> Self {
        if !self.status.stays_on_device() {
            self.chain.insert(0, callee.to_owned());
            self.reason.get_or_insert_with(|| format!("{callee} has no entry."));
        }
        self
    }
}

struct Tracer<'a> {
    ops: &'a BTreeMap<String, OpCoverage>,
    known: HashMap<&'a str, Reach>,
}

impl<'a> Tracer<'a> {
    fn trace(&mut self, name: &'a str) -> Reach {
        if let Some(known) = self.known.get(name) {
            return known.clone();
        }
        let Some(op) = self.ops.get(name) else { return Reach::default() };
        // One registry has no cycles, but an entry that replaces another's can close one.
        let reason = Some(format!("The decompositions go round, back to {name}."));
        self.known.insert(name, Reach { reason, ..Reach::default() });
        let reach = match (&op.entry, &op.derived_from) {
            (Some(entry), _) => self.entry(entry),
            (None, Some(entry)) => self.trace(entry).through(entry),
            (None, None) => {
                let (status, reason) = (op.status, op.reason.clone());
                Reach { status, reason, needs_python: status == Status::Python, ..Reach::default() }
            }
        };
        self.known.insert(name, reach.clone());
        reach
    }

    fn entry(&mut self, entry: &'a EntrySummary) -> Reach {
        let (status, storage) = match (entry.strategy, &entry.host_reason) {
            (strategy, Some(_)) => (strategy.max(Status::Partial), Storage::HostMemory),
            (Status::View, None) => (Status::View, Storage::Geometry),
            (strategy, None) => (strategy, Storage::None),
        };
        let mut reach = Reach {
            status,
            storage: Some(storage),
            reason: entry.host_reason.clone(),
            chain: Vec::new(),
            needs_python: entry.pytorch_kernel,
        };
        for call in &entry.calls {
            let callee = self.trace(&call.op).through(&call.op);
            reach.needs_python |= callee.needs_python;
            reach.storage = reach.storage.max(callee.storage);
            let reached = match callee.status {
                Status::Host if call.conditional => Status::Partial,
                Status::Python | Status::Excluded => Status::Missing,
                status => status,
            };
            if !reached.stays_on_device() && reached > reach.status {
                (reach.status, reach.reason, reach.chain) = (reached, callee.reason, callee.chain);
            }
        }
        reach
    }
}

//! The user's wish that some work be compiled before its first run: an archive, or a compiled function.

use super::LazyOpKind;
use super::schedule::Schedule;
use itertools::Itertools;
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

thread_local! {
    static CURRENT: RefCell<Option<CompileRequest>> = const { RefCell::new(None) };
}

/// It covers only so many graphs, since the ops around that work may never stop changing.
#[derive(Clone, Debug)]
pub struct CompileRequest(Arc<AtomicUsize>);

impl CompileRequest {
    /// A request for as many as this many graphs.
    pub fn new(graphs: usize) -> Self {
        Self(Arc::new(graphs.into()))
    }

    /// Calls `work`, with this request made for the graphs that it runs on this thread.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<CompileRequest>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _outer = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    fn take_one(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }
}

impl Schedule {
    fn requests(&self) -> impl Iterator<Item = CompileRequest> {
        let replayed = self.ops.iter().filter_map(|scheduled| match &scheduled.op.kind {
            LazyOpKind::Replay(subgraph) => subgraph.request.clone(),
            _ => None,
        });
        let requests = replayed.chain(CURRENT.with_borrow(Clone::clone));
        requests.unique_by(|request| Arc::as_ptr(&request.0))
    }

    /// Whether a request covers it.
    pub(super) fn is_requested(&self) -> bool {
        self.requests().any(|request| request.0.load(Relaxed) > 0)
    }

    /// The same, which uses up one graph of each request that does.
    pub(super) fn take_requests(&self) -> bool {
        self.requests().fold(false, |is_covered, request| is_covered | request.take_one())
    }
}

//! A compile on a thread of its own.

use super::compiled::CompiledGraph;
use crate::Result;
use crate::backend::{BackendError, watch_this_thread};
use crate::interrupt::InterruptWatch;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// LLVM recurses deeply.
const STACK_BYTES: usize = 16 << 20;

/// How soon a wait notices Ctrl-C, and a compile in the queue that it is due.
const POLL: Duration = Duration::from_millis(20);

/// One compile at a time leaves the other cores to the program, and bounds the memory.
static TURN: Mutex<()> = Mutex::new(());

type CompileOutcome = Result<Arc<CompiledGraph>>;

/// If this is dropped before its turn, nothing is compiled.
pub(super) struct BackgroundCompile {
    outcome: Receiver<CompileOutcome>,
    /// Whether a run waits for it. It then does not wait for its turn.
    is_due: Arc<AtomicBool>,
}

impl BackgroundCompile {
    pub fn start(compile: impl FnOnce() -> CompileOutcome + Send + 'static) -> Result<Self> {
        watch_this_thread();
        let ((sender, outcome), is_due) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let wanted = Arc::downgrade(&is_due);
        let work = move || {
            let mut turn = TURN.try_lock();
            while turn.is_none() && wanted.upgrade().is_some_and(|is_due| !is_due.load(Relaxed)) {
                turn = TURN.try_lock_for(POLL);
            }
            if wanted.strong_count() > 0 {
                _ = sender.send(compile());
            }
        };
        let thread = thread::Builder::new().name("opwright-compile".into()).stack_size(STACK_BYTES);
        thread.spawn(work).map_err(failure)?;
        Ok(Self { outcome, is_due })
    }

    /// Waits for the outcome, or else for Ctrl-C.
    pub fn wait(&self) -> Option<CompileOutcome> {
        self.is_due.store(true, Relaxed);
        let watch = InterruptWatch::new();
        while !watch.is_interrupted() {
            match self.outcome.recv_timeout(POLL) {
                Ok(outcome) => return Some(outcome),
                Err(RecvTimeoutError::Disconnected) => {
                    return Some(Err(failure("its thread panicked").into()));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        None
    }
}

fn failure(reason: impl ToString) -> BackendError {
    BackendError::Failed { action: "compile a graph", reason: reason.to_string() }
}

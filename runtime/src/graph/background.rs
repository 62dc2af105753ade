//! A compile on a thread of its own.

use super::compiled::CompiledGraph;
use crate::Result;
use crate::backend::{BackendError, watch_this_thread};
use crate::interrupt::InterruptWatch;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// LLVM recurses deeply.
const STACK_BYTES: usize = 16 << 20;

/// How soon a wait notices Ctrl-C.
const POLL: Duration = Duration::from_millis(20);

/// One compile at a time leaves the other cores to the program, and bounds the memory.
static TURN: Mutex<()> = Mutex::new(());

type Outcome = Result<Arc<CompiledGraph>>;

pub(super) struct BackgroundCompile(Receiver<Outcome>);

impl BackgroundCompile {
    /// One that is urgent does not wait for its turn.
    pub fn start(
        compile: impl FnOnce() -> Outcome + Send + 'static,
        is_urgent: bool,
    ) -> Result<Self> {
        watch_this_thread();
        let (sender, receiver) = mpsc::channel();
        let thread = thread::Builder::new().name("opwright-compile".into()).stack_size(STACK_BYTES);
        let work = move || {
            let _turn = (!is_urgent).then(|| TURN.lock());
            // No one is told if the graph has been forgotten meanwhile.
            _ = sender.send(compile());
        };
        thread.spawn(work).map_err(failure)?;
        Ok(Self(receiver))
    }

    /// Waits for the outcome, or else for Ctrl-C.
    pub fn wait(&self) -> Option<Outcome> {
        let watch = InterruptWatch::new();
        while !watch.is_interrupted() {
            match self.0.recv_timeout(POLL) {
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

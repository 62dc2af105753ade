//! Makes `fork` and `exit` safe in a process that uses XLA.
//!
//! A forked child has none of XLA's threads, so calls hang and destructors crash. `exit` destroys
//! XLA's statics while runs may still use them. So every call into XLA, and every run, holds a
//! [`Permit`]. A forked child cannot get one, and `exit` waits until all are dropped.
#![allow(unsafe_code)]

use crate::backend::BackendError;
use parking_lot::{Condvar, Mutex};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

/// The process that first asked for a permit, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);
static PERMITS: WaitGroup = WaitGroup::new();

/// Permission to call XLA. `exit` waits while one exists.
pub struct Permit(());

impl Permit {
    /// Fails in a fork of a process that has used XLA, and once the process is exiting.
    pub fn acquire() -> Result<Self, BackendError> {
        refuse_fork()?;
        PERMITS.begin();
        let permit = Self(());
        if EXITING.load(SeqCst) { Err(BackendError::Exiting) } else { Ok(permit) }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        PERMITS.end();
    }
}

/// Takes no lock, since a fork may have copied it while another thread held it.
pub fn refuse_fork() -> Result<(), BackendError> {
    let process = std::process::id();
    match OWNER.compare_exchange(0, process, SeqCst, SeqCst) {
        Err(parent) if parent != process => Err(BackendError::Forked { parent }),
        _ => Ok(()),
    }
}

/// Makes `exit` wait for all permits before it destroys any static that exists by now.
///
/// Exit handlers run last to first, and XLA makes some statics only when a kernel first runs. So
/// this is called again after each executable's first run.
pub fn wait_at_exit() {
    extern "C" fn wait() {
        if refuse_fork().is_ok() {
            EXITING.store(true, SeqCst);
            PERMITS.wait();
        }
    }
    // SAFETY: the hook neither unwinds nor calls `exit`, and may run any number of times.
    unsafe { libc::atexit(wait) };
}

/// A count of unfinished work.
pub struct WaitGroup {
    count: Mutex<usize>,
    idle: Condvar,
}

impl WaitGroup {
    pub const fn new() -> Self {
        Self { count: Mutex::new(0), idle: Condvar::new() }
    }

    pub fn begin(&self) {
        *self.count.lock() += 1;
    }

    pub fn end(&self) {
        let mut count = self.count.lock();
        *count -= 1;
        if *count == 0 {
            self.idle.notify_all();
        }
    }

    /// Blocks until all that began has ended.
    pub fn wait(&self) {
        self.idle.wait_while(&mut self.count.lock(), |count| *count > 0);
    }
}

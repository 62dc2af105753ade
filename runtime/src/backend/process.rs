//! Makes `fork` and `exit` safe in a process that uses XLA.
//!
//! A forked child has none of XLA's threads, so calls hang and destructors crash. `exit` destroys
//! XLA's statics while runs may still use them. So every call into XLA, and every run, holds a
//! [`Permit`]. A forked child cannot get one, and `exit` waits until all are dropped.
//!
//! A compile can take many seconds, and cannot be cancelled. If one is under way, `exit` ends the
//! process before it destroys any static.
#![allow(unsafe_code)]

use crate::backend::BackendError;
use parking_lot::{Condvar, Mutex};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};

/// The process that first asked for a permit, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);
static PERMITS: WaitGroup = WaitGroup::new();
static COMPILES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// `exit` drops the calling thread's locals before it runs any handler.
    static AT_THREAD_END: HookRenewal = const { HookRenewal };
}

/// Puts the exit hook ahead of the statics that a compile has made so far.
struct HookRenewal;

impl Drop for HookRenewal {
    fn drop(&mut self) {
        if COMPILES.load(SeqCst) > 0 {
            wait_at_exit();
        }
    }
}

/// Prepares for this thread to be the one that calls `exit`.
pub fn watch_this_thread() {
    _ = AT_THREAD_END.try_with(|_| {});
}

/// A [`Permit`] that `exit` does not wait for, where it can end the process instead.
pub struct CompilePermit {
    _permit: Permit,
}

impl CompilePermit {
    pub fn acquire() -> Result<Self, BackendError> {
        COMPILES.fetch_add(1, SeqCst);
        let permit = Permit::acquire().inspect_err(|_| _ = COMPILES.fetch_sub(1, SeqCst))?;
        Ok(Self { _permit: permit })
    }
}

impl Drop for CompilePermit {
    fn drop(&mut self) {
        COMPILES.fetch_sub(1, SeqCst);
    }
}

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
    watch_this_thread();
    // SAFETY: the hooks do not unwind or call `exit`, and may run any number of times.
    unsafe {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        on_exit(leave_or_wait, std::ptr::null_mut());
        #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
        libc::atexit(wait);
    }
}

extern "C" fn wait() {
    if refuse_fork().is_ok() {
        EXITING.store(true, SeqCst);
        PERMITS.wait();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
unsafe extern "C" {
    /// Like `atexit`, but the hook is told the exit status.
    fn on_exit(
        hook: extern "C" fn(libc::c_int, *mut libc::c_void),
        argument: *mut libc::c_void,
    ) -> libc::c_int;
}

/// A fork that was made during a compile leaves at once too, since it has the compiler's locks as they were.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
extern "C" fn leave_or_wait(status: libc::c_int, _: *mut libc::c_void) {
    EXITING.store(true, SeqCst);
    if COMPILES.load(SeqCst) > 0 {
        // SAFETY: null flushes every stream, and the process is ending anyway.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(status);
        }
    }
    wait();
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

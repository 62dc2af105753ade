//! Runs a kernel's tasks in parallel, on a thread pool that the caller provides.
#![allow(unsafe_code)]

use crate::{KernelError, scratch};
use parking_lot::{Mutex, RwLock};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

/// No more threads than this are used, even if the pool has them.
static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// A pool of threads. The caller may be one of them, and all the others may be busy.
pub trait Threads {
    /// How many can run at once.
    fn count(&self) -> usize;

    /// The least work, in CPU cycles, that is worth giving to another thread.
    fn least_share(&self) -> f64 {
        25e3
    }

    /// Runs `task` at some time, on some thread. It helps with work of about this many `cycles`.
    fn spawn(&self, task: Box<dyn FnOnce() + Send>, cycles: f64);
}

/// The threads that one kernel call uses.
#[derive(Clone, Copy)]
pub struct Team<'a> {
    threads: &'a dyn Threads,
    cycles: f64,
    pub size: usize,
}

impl<'a> Team<'a> {
    pub fn for_work(threads: &'a dyn Threads, cycles: f64) -> Self {
        let wanted = (cycles / threads.least_share()) as usize;
        Self {
            threads,
            cycles,
            size: if wanted > 1 { wanted.min(threads.count().clamp(1, *CORES)) } else { 1 },
        }
    }

    /// Runs each task once. Each member calls `work`, which takes tasks until there are none.
    ///
    /// The caller works too, and waits only for members that have begun. So a busy pool delays
    /// nothing, and cannot deadlock.
    pub fn share<T: Send>(
        self,
        mut tasks: impl ExactSizeIterator<Item = T>,
        work: impl Fn(&mut dyn Iterator<Item = T>) + Sync,
    ) {
        let helpers = self.size.min(tasks.len()).saturating_sub(1);
        // With no memory for the queues, the caller works alone.
        let queues = (helpers > 0).then(|| WorkQueues::new(&mut tasks, helpers + 1));
        let Some(Ok(queues)) = queues else { return work(&mut tasks) };
        let (tasks, has_panicked) = (Mutex::new(queues), AtomicBool::new(false));
        let join = || {
            let own = current_core() % (helpers + 1);
            let work = || work(&mut std::iter::from_fn(|| tasks.lock().take(own)));
            has_panicked.fetch_or(catch_unwind(AssertUnwindSafe(work)).is_err(), Relaxed);
        };
        // SAFETY: `Invitation::drop` takes the reference back, once no helper is using it.
        let lent = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), Join>(&join) };
        let invitation = Invitation(Arc::new(RwLock::new(Some(lent))));
        for _ in 0..helpers {
            let open = Arc::clone(&invitation.0);
            self.threads.spawn(
                Box::new(move || {
                    if let Some(Some(join)) = open.try_read().as_deref() {
                        join();
                    }
                }),
                self.cycles,
            );
        }
        join();
        drop(invitation);
        assert!(!has_panicked.into_inner(), "a kernel's task failed");
    }

    /// The same, for work that can fail. Some tasks may then be left undone.
    pub fn try_share<T: Send>(
        self,
        tasks: impl ExactSizeIterator<Item = T>,
        work: impl Fn(&mut dyn Iterator<Item = T>) -> Result<(), KernelError> + Sync,
    ) -> Result<(), KernelError> {
        let outcome = Mutex::new(Ok(()));
        self.share(tasks, |tasks| {
            if let Err(error) = work(tasks) {
                *outcome.lock() = Err(error);
            }
        });
        outcome.into_inner()
    }
}

/// One queue of tasks for each thread, with work stealing. A core starts on the same queue at every
/// call, so its cache still holds what it read last time, such as its part of a recurrent layer's
/// weight.
struct WorkQueues<T>(Vec<VecDeque<T>>);

impl<T> WorkQueues<T> {
    /// If it fails, it has taken no task.
    fn new(
        tasks: &mut impl ExactSizeIterator<Item = T>,
        count: usize,
    ) -> Result<Self, KernelError> {
        let queue = |_| scratch::with_capacity(tasks.len().div_ceil(count)).map(VecDeque::from);
        let mut queues: Vec<_> = (0..count).map(queue).collect::<Result<_, _>>()?;
        for (queue, left) in queues.iter_mut().zip((1..=count).rev()) {
            let length = tasks.len().div_ceil(left);
            queue.extend(tasks.by_ref().take(length));
        }
        Ok(Self(queues))
    }

    fn take(&mut self, own: usize) -> Option<T> {
        let task = self.0[own].pop_front();
        task.or_else(|| self.0.iter_mut().max_by_key(|share| share.len())?.pop_back())
    }
}

fn current_core() -> usize {
    #[cfg(target_os = "linux")]
    // SAFETY: it has no preconditions.
    return unsafe { libc::sched_getcpu() } as usize;
    #[cfg(not(target_os = "linux"))]
    0
}

type Join = &'static (dyn Fn() + Sync);

/// Lets helpers join the work until it is dropped.
struct Invitation(Arc<RwLock<Option<Join>>>);

impl Drop for Invitation {
    fn drop(&mut self) {
        // Spin: a helper is in its last task, which takes less time than sleeping and waking would.
        loop {
            match self.0.try_write() {
                Some(mut open) => return *open = None,
                None => std::thread::yield_now(),
            }
        }
    }
}

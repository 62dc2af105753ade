//! The threads that share a step's work with the thread that runs the plan.
//!
//! A step often takes less time than waking a thread does, so a thread spins for a while before it
//! sleeps, as OpenMP's do.

use opwright_kernels::{Team, Threads};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long a thread looks for work before it sleeps.
const SPIN: Duration = Duration::from_micros(300);

/// A thread that spins joins in far sooner than one that has to be woken, and is worth this few cycles.
const LEAST_SHARE: f64 = 6e3;

/// Less work than this, in cycles, takes the help of threads that are awake, and wakes none.
const WORTH_WAKING: f64 = 75e3;

static LIMIT: LazyLock<AtomicUsize> = LazyLock::new(|| {
    // OpenMP takes a list, with a number for each level of nesting.
    let text = std::env::var("OMP_NUM_THREADS").unwrap_or_default();
    let given = text.split(',').next().and_then(|first| first.trim().parse().ok());
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    given.filter(|&count| count > 0).unwrap_or_else(cores).into()
});

/// How many threads one step may use, with its caller. It starts as `OMP_NUM_THREADS`, or else as
/// the number of cores.
pub fn thread_limit() -> usize {
    LIMIT.load(Relaxed)
}

/// Sets [`thread_limit`] for the whole process.
pub fn set_thread_limit(count: usize) {
    LIMIT.store(count.max(1), Relaxed);
}

type Job = Box<dyn FnOnce() + Send>;

pub(crate) struct Pool {
    state: Mutex<PoolState>,
    /// The length of the queue, for the threads that spin.
    queued: AtomicUsize,
    has_work: Condvar,
}

struct PoolState {
    queue: VecDeque<Job>,
    started: usize,
    asleep: usize,
    busy: usize,
}

pub(crate) static POOL: Pool = Pool {
    state: Mutex::new(PoolState { queue: VecDeque::new(), started: 0, asleep: 0, busy: 0 }),
    queued: AtomicUsize::new(0),
    has_work: Condvar::new(),
};

/// The threads for work of about this many cycles.
pub(crate) fn team(cycles: f64) -> Team<'static> {
    Team::for_work(&POOL, cycles)
}

impl Threads for Pool {
    fn count(&self) -> usize {
        thread_limit()
    }

    fn least_share(&self) -> f64 {
        LEAST_SHARE
    }

    fn spawn(&self, job: Job, cycles: f64) {
        self.offer(job, cycles >= WORTH_WAKING);
    }
}

impl Pool {
    fn offer(&self, job: Job, may_wake: bool) {
        let mut state = self.state.lock();
        // The caller does the work itself if no one helps, so a job that would only wait is dropped.
        if state.queue.len() >= thread_limit() {
            state.queue.pop_front();
        }
        state.queue.push_back(job);
        self.queued.store(state.queue.len(), Relaxed);
        let awake = state.started - state.asleep;
        if !may_wake || state.queue.len() <= awake - state.busy || awake + 1 >= thread_limit() {
            return;
        }
        if self.has_work.notify_one() {
            state.asleep -= 1;
        } else {
            let thread = std::thread::Builder::new().name("opwright".into());
            state.started += usize::from(thread.spawn(|| POOL.serve()).is_ok());
        }
    }

    fn serve(&self) {
        loop {
            let has_seen_work = self.spin();
            let mut state = self.state.lock();
            if let Some(job) = state.queue.pop_front() {
                self.queued.store(state.queue.len(), Relaxed);
                state.busy += 1;
                drop(state);
                job();
                self.state.lock().busy -= 1;
            } else if !has_seen_work {
                state.asleep += 1;
                self.has_work.wait(&mut state);
            }
        }
    }

    fn spin(&self) -> bool {
        let start = Instant::now();
        while start.elapsed() < SPIN {
            for _ in 0..64 {
                if self.queued.load(Relaxed) > 0 {
                    return true;
                }
                std::hint::spin_loop();
            }
            // Another process, or a compile, may need this core.
            std::thread::yield_now();
        }
        false
    }
}

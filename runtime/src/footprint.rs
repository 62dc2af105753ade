//! Counts the memory that laziness may add to a program's, so that a graph can end on its bytes.
//!
//! The yardstick is the most that the program's own tensors have held, which is what eager PyTorch needs.

use crate::graph::LazyNode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The limit on a graph's ops bounds what smaller storages can add.
const SMALLEST_COUNTED: usize = 4 << 10;

const LEAST_ALLOWANCE: usize = 16 << 20;

/// Each cut is another compile, so XLA's graphs get more.
const LEAST_TEMPORARIES: usize = 192 << 20;

#[derive(Default)]
pub(crate) struct Footprint {
    /// The bytes of all storages, now and at most.
    live: AtomicUsize,
    peak: AtomicUsize,
    /// The computed values that the program has dropped, and that pending ops keep.
    stranded: AtomicUsize,
    /// The same for pending values, which a run will have to find room for.
    temporaries: AtomicUsize,
}

/// One storage's part of a footprint.
pub(crate) struct Charge {
    footprint: Arc<Footprint>,
    bytes: usize,
}

impl Footprint {
    pub fn charge(self: &Arc<Self>, bytes: i64) -> Option<Charge> {
        let bytes = usize::try_from(bytes).ok().filter(|&bytes| bytes >= SMALLEST_COUNTED)?;
        self.peak.fetch_max(self.live.fetch_add(bytes, Relaxed).saturating_add(bytes), Relaxed);
        Some(Charge { footprint: Arc::clone(self), bytes })
    }

    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    /// Notes tensors of this many bytes that came and went unseen, as those within a replay do.
    pub fn pass_through(&self, bytes: usize) {
        self.peak.fetch_max(self.live.load(Relaxed).saturating_add(bytes), Relaxed);
    }

    pub fn could_end_a_graph(&self) -> bool {
        self.temporaries.load(Relaxed).saturating_add(self.live.load(Relaxed)) > LEAST_TEMPORARIES
    }

    /// How many bytes more than eager PyTorch a run may need.
    fn allowance(&self) -> usize {
        (self.peak.load(Relaxed) / 8).max(LEAST_ALLOWANCE)
    }

    /// How much XLA may need for a run that takes `interpreted` bytes on the interpreter.
    pub fn most_for_a_run(&self, interpreted: usize) -> usize {
        let eager = self.peak.load(Relaxed).saturating_sub(self.live.load(Relaxed));
        eager.max(interpreted).saturating_add(self.allowance())
    }

    pub fn strands_too_much(&self) -> bool {
        self.stranded.load(Relaxed) > self.allowance()
    }

    /// The interpreter frees each temporary no later than the program did. XLA chooses its own
    /// order, and may hold many at once.
    pub fn has_too_many_temporaries(&self) -> bool {
        self.temporaries.load(Relaxed) > (self.peak.load(Relaxed) / 2).max(LEAST_TEMPORARIES)
    }

    /// Notes a value that a storage has replaced, if pending ops still keep it.
    pub fn strand(&self, node: Arc<LazyNode>) {
        if Arc::strong_count(&node) > 1 {
            self.stranded.fetch_add(node.meta().numel() as usize * node.dtype().bytes(), Relaxed);
        }
    }

    /// Notes the end of a run. If that has left other work pending, what was stranded may still be.
    pub fn restart(&self, leaves_work: bool) {
        self.temporaries.store(0, Relaxed);
        if !leaves_work {
            self.stranded.store(0, Relaxed);
        }
    }

    /// Notes that a tensor too large to exist was recorded, which must not be the yardstick.
    pub fn forget_peak(&self) {
        self.peak.store(0, Relaxed);
    }
}

impl Charge {
    /// Notes that the storage is being dropped, with this as its value.
    pub fn abandon(&self, node: &Arc<LazyNode>) {
        if Arc::strong_count(node) > 1 {
            let Footprint { stranded, temporaries, .. } = &*self.footprint;
            if node.is_pending() { temporaries } else { stranded }.fetch_add(self.bytes, Relaxed);
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.footprint.live.fetch_sub(self.bytes, Relaxed);
    }
}

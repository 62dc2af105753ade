//! Keeps the large blocks of memory that one run frees, for the next. XLA's CPU plugin shares them.
//!
//! The C library unmaps a large block when it is freed, and faulting its pages in again can take
//! longer than the arithmetic. Its settings would change the whole process.

use parking_lot::Mutex;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Anything smaller is left to the allocator.
pub const SMALLEST: usize = 256 << 10;
const MOST_BYTES_KEPT: usize = 512 << 20;
/// A step needs blocks of many sizes in turn, and would evict each before its next use if it had only its peak.
const SPARE: usize = 16 << 20;
/// Every block has at least this alignment.
pub const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// A block that has been unused this long is freed: a loop that slow hardly notices page faults.
const PATIENCE: Duration = Duration::from_secs(2);

static CACHE: BlockCache = BlockCache::new();

/// Memory from `posix_memalign`, which is freed when this is dropped.
pub struct Block {
    start: NonNull<u8>,
    size: usize,
}

// SAFETY: any thread may free the C library's memory.
unsafe impl Send for Block {}

impl Block {
    /// At least `size` bytes, whatever they hold.
    pub fn allocate(size: usize) -> Option<Self> {
        CACHE.allocate(size, Instant::now())
    }

    /// # Safety
    /// `start` must be `size` bytes from the C library, aligned to a page, with no other owner.
    pub unsafe fn from_raw(start: NonNull<u8>, size: usize) -> Self {
        Self { start, size }
    }

    pub fn into_raw(self) -> (NonNull<u8>, usize) {
        let block = std::mem::ManuallyDrop::new(self);
        (block.start, block.size)
    }

    /// Keeps it for a later [`allocate`](Self::allocate).
    pub fn recycle(self) {
        CACHE.keep(self, Instant::now());
    }

    fn fresh(size: usize, alignment: usize) -> Option<Self> {
        let mut start = std::ptr::null_mut();
        // SAFETY: the alignment is a power of two. The advice changes no contents.
        unsafe {
            (libc::posix_memalign(&mut start, alignment, size) == 0).then_some(())?;
            #[cfg(target_os = "linux")]
            if alignment == HUGE_PAGE {
                libc::madvise(start, size - size % HUGE_PAGE, libc::MADV_HUGEPAGE);
            }
        }
        Some(Self { start: NonNull::new(start.cast())?, size })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let start = self.start.as_ptr().cast();
        // SAFETY: see the type. The advice covers only whole pages of the block.
        unsafe {
            // glibc keeps up to 32 MB in its heap, where it stays resident and seldom fits again.
            #[cfg(target_os = "linux")]
            if alignment_for(self.size) == HUGE_PAGE {
                libc::madvise(start, self.size - self.size % HUGE_PAGE, libc::MADV_DONTNEED);
            }
            libc::free(start);
        }
    }
}

/// Frees the kept blocks, unless another thread is using the list, and returns them to the system.
pub fn release() {
    CACHE.release();
    // SAFETY: it only gives up pages that are free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0)
    };
}

/// The bytes of the blocks that are kept.
pub fn kept_bytes() -> usize {
    CACHE.kept_bytes.load(Relaxed)
}

struct BlockCache {
    /// Oldest first, each with the time when it was freed. It is only ever locked with `try_lock`,
    /// since a fork may have copied it while locked.
    kept: Mutex<Vec<(Block, Instant)>>,
    kept_bytes: AtomicUsize,
    /// The bytes in use, now and at most.
    used: AtomicUsize,
    peak: AtomicUsize,
}

impl BlockCache {
    const fn new() -> Self {
        Self {
            kept: Mutex::new(Vec::new()),
            kept_bytes: AtomicUsize::new(0),
            used: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
        }
    }

    fn allocate(&self, size: usize, now: Instant) -> Option<Block> {
        // With room to spare, a block also serves a tensor that has grown a little.
        let roomy = size.checked_next_multiple_of((size / 16).next_power_of_two())?;
        let block = self.take(size, now).or_else(|| Block::fresh(roomy, alignment_for(size)));
        let block = block.or_else(|| {
            self.release();
            Block::fresh(size, PAGE)
        })?;
        self.peak.fetch_max(self.used.fetch_add(block.size, Relaxed) + block.size, Relaxed);
        Some(block)
    }

    /// Takes the most recently freed block of about this size. If there is none, it makes room for a
    /// new one, so that sizes which change do not pile up blocks.
    fn take(&self, size: usize, now: Instant) -> Option<Block> {
        let mut kept = self.kept.try_lock()?;
        // glibc leaves what it did not need for the alignment at the end of a block that it has mapped.
        let slack = size / 2 + alignment_for(size);
        let fits = |(block, _): &(Block, _)| block.size >= size && block.size - size <= slack;
        let found = kept.iter().rposition(fits).map(|place| kept.remove(place).0);
        let stale = kept.partition_point(|(_, freed_at)| now - *freed_at > PATIENCE);
        kept.drain(..stale);
        if found.is_none() {
            let used = self.used.load(Relaxed).saturating_add(size);
            let peak = self.peak.load(Relaxed).max(used);
            keep_at_most(&mut kept, peak - used + (peak / 8).max(SPARE.min(peak / 2)));
        }
        self.count(&kept);
        found
    }

    fn keep(&self, block: Block, now: Instant) {
        _ = self.used.fetch_update(Relaxed, Relaxed, |used| Some(used.saturating_sub(block.size)));
        if let Some(mut kept) = self.kept.try_lock().filter(|_| block.size <= MOST_BYTES_KEPT) {
            kept.push((block, now));
            keep_at_most(&mut kept, MOST_BYTES_KEPT);
            self.count(&kept);
        }
    }

    fn release(&self) {
        if let Some(mut kept) = self.kept.try_lock() {
            kept.clear();
            self.count(&kept);
        }
    }

    fn count(&self, kept: &[(Block, Instant)]) {
        self.kept_bytes.store(kept.iter().map(|(block, _)| block.size).sum(), Relaxed);
    }
}

/// Frees the oldest blocks, until the rest have at most `bytes`.
fn keep_at_most(kept: &mut Vec<(Block, Instant)>, bytes: usize) {
    let mut total: usize = kept.iter().map(|(block, _)| block.size).sum();
    while total > bytes {
        total -= kept.remove(0).0.size;
    }
}

fn alignment_for(size: usize) -> usize {
    if size >= 2 * HUGE_PAGE { HUGE_PAGE } else { PAGE }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a block of `freed` bytes serves a call for `wanted`, this much later.
    fn is_reused(freed: usize, wanted: usize, later: Duration) -> bool {
        let (cache, now) = (BlockCache::new(), Instant::now());
        cache.keep(cache.allocate(freed, now).unwrap(), now);
        _ = cache.take(1, now + later);
        cache.take(wanted, now + later).is_some()
    }

    #[test]
    fn a_block_is_reused_only_for_about_its_size_and_only_soon() {
        for size in (SMALLEST..24 << 20).step_by(300_001) {
            assert!(is_reused(size, size, Duration::ZERO), "{size}");
        }
        assert!(!is_reused(40 << 20, 44 << 20, Duration::ZERO));
        assert!(!is_reused(40 << 20, 20 << 20, Duration::ZERO));
        assert!(!is_reused(SMALLEST, SMALLEST, 2 * PATIENCE));
        assert!(!is_reused(MOST_BYTES_KEPT + PAGE, MOST_BYTES_KEPT, Duration::ZERO));
    }

    #[test]
    fn a_tensor_that_grows_leaves_few_blocks_behind() {
        let (cache, now) = (BlockCache::new(), Instant::now());
        for size in (SMALLEST..16 << 20).step_by(SMALLEST) {
            cache.keep(cache.allocate(size, now).unwrap(), now);
            let kept: usize = cache.kept.lock().iter().map(|(block, _)| block.size).sum();
            assert!(kept <= 2 * size, "{kept} bytes are kept at {size}");
        }
    }
}

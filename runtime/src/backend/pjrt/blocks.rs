//! A caching allocator for the CPU plugin, which keeps the large blocks that one run frees for the
//! next.
//!
//! XLA allocates a run's temporaries as one block, which glibc unmaps when it is freed. Faulting
//! its pages in again can take longer than the arithmetic. PJRT takes no allocator, and glibc's
//! settings would change the whole process. So the plugin's own calls of `posix_memalign` and `free`
//! are pointed here. Every block is still glibc's, so either side can free it.

use crate::backend::imports;
use libc::{c_int, c_void};
use parking_lot::Mutex;
use std::time::{Duration, Instant};

const SMALLEST_KEPT: usize = 256 << 10;
const MOST_BYTES_KEPT: usize = 512 << 20;
/// A block that has been unused this long is freed: a loop that slow hardly notices page faults.
const PATIENCE: Duration = Duration::from_secs(2);
/// Large blocks have this alignment, so `free` can rule out nearly all others by their address.
const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// From this many bytes of StableHLO on, a compile takes so long that `malloc_trim` adds little.
const LARGE_MODULE: usize = 32 << 10;

/// Oldest first. It is only ever locked with `try_lock`, since a fork may have copied it while
/// locked.
static KEPT: Mutex<Vec<FreedBlock>> = Mutex::new(Vec::new());

/// Memory from glibc that nothing else refers to.
struct FreedBlock {
    start: *mut c_void,
    size: usize,
    freed_at: Instant,
}

// SAFETY: any thread may free glibc's memory.
unsafe impl Send for FreedBlock {}

impl Drop for FreedBlock {
    fn drop(&mut self) {
        // SAFETY: see the type.
        unsafe { libc::free(self.start) }
    }
}

/// Redirects a library's allocations here. It does nothing if the library's imports cannot be
/// patched.
///
/// # Safety
/// The library that contains the address `inside` must never be unloaded, and its file must be
/// unchanged.
pub unsafe fn keep_for(inside: *const c_void) {
    let substitutes = [
        ("posix_memalign", [libc::posix_memalign as _, allocate as _]),
        ("free", [libc::free as _, free as _]),
    ];
    // SAFETY: each substitute has the signature and the contract of its original.
    _ = unsafe { imports::substitute(inside, &substitutes) };
}

/// Frees the kept blocks, unless another thread is using the list.
pub fn release() {
    KEPT.try_lock().iter_mut().for_each(|kept| kept.clear());
}

/// Compiling a large module leaves hundreds of MB of freed heap, which glibc would keep resident
/// and so add to the first run's peak.
pub fn return_compiler_memory(module: &str) {
    if module.len() >= LARGE_MODULE {
        // SAFETY: this only unmaps pages that are free.
        unsafe { libc::malloc_trim(0) };
    }
}

unsafe extern "C" fn allocate(start: *mut *mut c_void, alignment: usize, size: usize) -> c_int {
    // SAFETY: the caller's arguments are those of `posix_memalign`. The advice changes no contents.
    unsafe {
        if size < SMALLEST_KEPT || alignment > PAGE {
            return libc::posix_memalign(start, alignment, size);
        }
        if let Some(block) = take(size) {
            *start = std::mem::ManuallyDrop::new(block).start;
            return 0;
        }
        let mut status = libc::posix_memalign(start, alignment_for(size), size);
        if status != 0 {
            release();
            status = libc::posix_memalign(start, alignment, size);
        } else if alignment_for(size) == HUGE_PAGE {
            libc::madvise(*start, size - size % HUGE_PAGE, libc::MADV_HUGEPAGE);
        }
        status
    }
}

fn alignment_for(size: usize) -> usize {
    if size >= 2 * HUGE_PAGE { HUGE_PAGE } else { PAGE }
}

/// Takes the most recently freed block of about this size, and frees the stale ones.
fn take(size: usize) -> Option<FreedBlock> {
    let mut kept = KEPT.try_lock()?;
    // glibc leaves what it did not need for the alignment at the end of a block that it has mapped.
    let slack = size / 8 + alignment_for(size);
    let fits = |block: &FreedBlock| block.size >= size && block.size - size <= slack;
    let found = kept.iter().rposition(fits).map(|place| kept.remove(place));
    let stale = kept.partition_point(|block| block.freed_at.elapsed() > PATIENCE);
    kept.drain(..stale);
    found
}

unsafe extern "C" fn free(start: *mut c_void) {
    // SAFETY: the caller's argument is that of `free`. Null has the size 0.
    unsafe {
        let size =
            if start.addr().is_multiple_of(PAGE) { libc::malloc_usable_size(start) } else { 0 };
        let kept = (SMALLEST_KEPT..=MOST_BYTES_KEPT).contains(&size).then(|| KEPT.try_lock());
        let Some(mut kept) = kept.flatten() else { return libc::free(start) };
        kept.push(FreedBlock { start, size, freed_at: Instant::now() });
        let mut total: usize = kept.iter().map(|block| block.size).sum();
        while total > MOST_BYTES_KEPT {
            total -= kept.remove(0).size;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allocated(size: usize) -> *mut c_void {
        let mut start = std::ptr::null_mut();
        // SAFETY: these are valid arguments of `posix_memalign`.
        assert_eq!(unsafe { allocate(&mut start, 64, size) }, 0);
        start
    }

    /// How many blocks are cached after one of `freed` bytes is freed, and after `wanted` bytes are
    /// then allocated. The block is made to look new, so that the clock decides nothing.
    fn cached_counts(freed: usize, wanted: usize) -> [usize; 2] {
        release();
        // SAFETY: each block is glibc's, and is freed once.
        unsafe { free(allocated(freed)) };
        KEPT.lock().iter_mut().for_each(|block| block.freed_at += Duration::from_secs(3600));
        let before = KEPT.lock().len();
        // SAFETY: as above.
        unsafe { libc::free(allocated(wanted)) };
        [before, KEPT.lock().len()]
    }

    #[test]
    fn a_large_block_is_reused_only_for_about_its_size() {
        // glibc pads an aligned block by up to its alignment, which must not keep it from reuse.
        for size in (SMALLEST_KEPT..24 << 20).step_by(300_001) {
            assert_eq!(cached_counts(size, size), [1, 0], "{size}");
        }
        assert_eq!(cached_counts(40 << 20, 44 << 20), [1, 1]);
        assert_eq!(cached_counts(40 << 20, 20 << 20), [1, 1]);
        assert_eq!(cached_counts(SMALLEST_KEPT / 2, 1), [0, 0]);
        assert_eq!(cached_counts(MOST_BYTES_KEPT + PAGE, 1), [0, 0]);
    }
}

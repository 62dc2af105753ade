//! Fetches a weight from memory while the part before it is multiplied.
//!
//! With few rows, each element of a weight is used only a few times, and the processor's own
//! prefetchers lose track of it at each block. The tiles would wait for memory about as long as they compute.

const LINE_BYTES: usize = 64;

/// The lines of the cache that the next tiles prefetch.
#[derive(Default)]
pub(super) struct Lookahead {
    lines: Vec<*const u8>,
    taken: usize,
    /// How many of them each tile takes.
    share: usize,
}

impl Lookahead {
    /// Replaces the lines by those of runs of this many `bytes`, which `tiles` tiles will share.
    pub fn aim(&mut self, starts: impl Iterator<Item = *const u8>, bytes: usize, tiles: usize) {
        self.clear();
        for start in starts {
            let lines = 0..(start.addr() % LINE_BYTES + bytes).div_ceil(LINE_BYTES);
            self.lines.extend(lines.map(|line| start.wrapping_add(line * LINE_BYTES)));
        }
        self.share = self.lines.len().div_ceil(tiles);
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.taken = 0;
    }

    pub fn next_share(&mut self) -> &[*const u8] {
        let start = self.taken;
        self.taken = self.lines.len().min(start + self.share);
        &self.lines[start..self.taken]
    }
}

/// Prefetches into the L2 cache. The address need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T1);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

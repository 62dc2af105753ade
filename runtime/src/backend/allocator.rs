//! Tunes the C library's allocator, from which XLA's CPU runtime takes its temporaries.
#![allow(unsafe_code)]

/// Makes glibc keep freed blocks of up to 64 MiB, and says whether it could. Call it at the start
/// of `main` in a program that runs a model many times.
///
/// XLA allocates a run's temporaries as one block. By default glibc unmaps a large block when it is
/// freed, so each run faults every page in again, which can take longer than the arithmetic.
///
/// The setting holds for the whole process, so opwright's library never makes it. It costs memory:
/// glibc is poor at reusing aligned blocks, and over many runs it can come to hold about ten of
/// them. That is why larger blocks are still returned to the system.
pub fn retain_freed_memory() -> bool {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        /// The size of each heap of a thread's arena.
        const HEAP: libc::c_int = 64 << 20;
        // Without the padding, a thread's heap is unmapped as soon as it is empty.
        [
            (libc::M_MMAP_THRESHOLD, HEAP),
            (libc::M_TRIM_THRESHOLD, 2 * HEAP),
            (libc::M_TOP_PAD, HEAP),
        ]
        .into_iter()
        // SAFETY: these only change when memory is taken from the system and given back.
        .all(|(parameter, value)| unsafe { libc::mallopt(parameter, value) } == 1)
    }
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    false
}

//! Makes the CPU plugin share the interpreter's cache of large blocks.
//!
//! XLA allocates a run's temporaries as one block, which glibc unmaps when it is freed. PJRT takes no
//! allocator, so the plugin's own calls of `posix_memalign` and `free` are pointed here. Every block
//! is still glibc's, so either side can free it.

use crate::backend::imports;
use libc::{c_int, c_void};
use opwright_interpreter::blocks::{Block, PAGE, SMALLEST};
use std::ptr::NonNull;

/// From this many bytes of StableHLO on, a compile takes so long that `malloc_trim` adds little.
const LARGE_MODULE: usize = 32 << 10;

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

/// Compiling a large module leaves hundreds of MB of freed heap, which glibc would keep resident
/// and so add to the first run's peak.
pub fn return_compiler_memory(module: &str) {
    if module.len() >= LARGE_MODULE {
        // SAFETY: this only unmaps pages that are free.
        unsafe { libc::malloc_trim(0) };
    }
}

unsafe extern "C" fn allocate(start: *mut *mut c_void, alignment: usize, size: usize) -> c_int {
    // SAFETY: the caller's arguments are those of `posix_memalign`.
    unsafe {
        if size < SMALLEST || alignment > PAGE {
            return libc::posix_memalign(start, alignment, size);
        }
        let Some(block) = Block::allocate(size) else { return libc::ENOMEM };
        *start = block.into_raw().0.as_ptr().cast();
        0
    }
}

unsafe extern "C" fn free(start: *mut c_void) {
    // SAFETY: the caller's argument is that of `free`.
    unsafe {
        // The address rules out nearly all the blocks that are not large.
        let aligned = NonNull::new(start.cast()).filter(|_| start.addr().is_multiple_of(PAGE));
        match aligned.map(|block| (block, libc::malloc_usable_size(start))) {
            Some((block, size @ SMALLEST..)) => Block::from_raw(block, size).recycle(),
            _ => libc::free(start),
        }
    }
}

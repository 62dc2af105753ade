//! Recording an op is mostly small allocations, which mimalloc makes faster than glibc does.

use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout, System};

/// From this size on the system allocates. It refuses what cannot fit, where mimalloc would only
/// reserve addresses, and the process would be killed when it filled them.
const LARGE: usize = 1 << 20;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

struct BySize;

// SAFETY: a block is freed with the layout that it was made with, and so by the allocator that made it.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller promises that the size is not 0, which is all that either asks.
        unsafe { if layout.size() < LARGE { MiMalloc.alloc(layout) } else { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `layout` is that of `alloc`, so its size picks the allocator that made the block.
        unsafe {
            if layout.size() < LARGE {
                MiMalloc.dealloc(block, layout)
            } else {
                System.dealloc(block, layout)
            }
        }
    }
}

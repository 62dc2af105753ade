//! Learns from Linux's page tables whether memory was written, without reading it.
//!
//! The pages are write-protected through a `userfaultfd` in its asynchronous mode. The kernel
//! lifts a page's protection by itself at the first write, from a system call too, so there is no
//! handler and no signal. It needs Linux 6.7, and a sandbox may forbid it.

use linux_raw_sys::general as sys;
use linux_raw_sys::ioctl::{UFFDIO_API, UFFDIO_REGISTER, UFFDIO_UNREGISTER, UFFDIO_WRITEPROTECT};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::LazyLock;

const PAGEMAP_SCAN: u32 = libc::_IOWR::<sys::pm_scan_arg>(b'f' as u32, 16) as u32;
const UFFDIO_WRITEPROTECT_MODE_WP: u64 = 1;

/// Each watch can split a mapping in three, and a process may have only some 65,000.
const MOST_WATCHES: usize = 4096;

static TRACKER: LazyLock<Option<PageTracker>> = LazyLock::new(PageTracker::open);

struct PageTracker {
    faults: File,
    pagemap: File,
    /// The files stand for this process's memory, even in a forked child.
    process: u32,
    /// The start and end of each watch.
    watched: Mutex<BTreeMap<usize, usize>>,
}

impl PageTracker {
    fn get() -> Option<&'static Self> {
        TRACKER.as_ref().filter(|tracker| tracker.process == std::process::id())
    }

    fn open() -> Option<Self> {
        let flags = libc::O_CLOEXEC | sys::UFFD_USER_MODE_ONLY as i32;
        // SAFETY: the call takes only flags.
        let descriptor = unsafe { libc::syscall(libc::SYS_userfaultfd, flags) };
        // SAFETY: the descriptor is new, so nothing else owns it.
        let faults = (descriptor >= 0).then(|| unsafe { File::from_raw_fd(descriptor as i32) })?;
        let features = (sys::UFFD_FEATURE_WP_ASYNC | sys::UFFD_FEATURE_WP_UNPOPULATED).into();
        let api = sys::uffdio_api { api: sys::UFFD_API.into(), features, ioctls: 0 };
        ioctl(&faults, UFFDIO_API, api)?;
        let pagemap = File::open("/proc/self/pagemap").ok()?;
        Some(Self { faults, pagemap, process: std::process::id(), watched: Mutex::default() })
    }

    /// Whether all of `pages` are still registered, and none is in one of the categories.
    fn finds_none(&self, pages: &Range<usize>, categories: Categories) -> bool {
        let mut found = sys::page_region { start: 0, end: 0, categories: 0 };
        let (category_inverted, category_mask, category_anyof_mask) = match categories {
            // The kernel has a path for just this query, which is fifty times as fast.
            Categories::Written => (0, sys::PAGE_IS_WRITTEN, 0),
            Categories::FileOrAbsent => {
                (sys::PAGE_IS_PRESENT, 0, sys::PAGE_IS_FILE | sys::PAGE_IS_PRESENT)
            }
        };
        let scan = sys::pm_scan_arg {
            size: size_of::<sys::pm_scan_arg>() as u64,
            flags: sys::PM_SCAN_CHECK_WPASYNC.into(),
            start: pages.start as u64,
            end: pages.end as u64,
            walk_end: 0,
            vec: (&raw mut found).expose_provenance() as u64,
            vec_len: 1,
            max_pages: 1,
            category_inverted: category_inverted.into(),
            category_mask: category_mask.into(),
            category_anyof_mask: category_anyof_mask.into(),
            return_mask: (category_mask | category_anyof_mask).into(),
        };
        ioctl(&self.pagemap, PAGEMAP_SCAN, scan) == Some(0)
    }
}

enum Categories {
    Written,
    /// Shared memory counts as a file.
    FileOrAbsent,
}

fn ioctl<Argument>(file: &File, request: u32, mut argument: Argument) -> Option<i32> {
    // SAFETY: each caller gives the structure that its request takes. None of the requests changes
    // what memory holds, but for that structure and the one region that a scan points to.
    let result = unsafe { libc::ioctl(file.as_raw_fd(), request as _, &raw mut argument) };
    (result >= 0).then_some(result)
}

pub fn page_size() -> usize {
    // SAFETY: the call takes only a number.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whole pages that are being watched.
pub struct WriteWatch(Range<usize>);

impl WriteWatch {
    /// Only private memory can be watched: a file's pages, or shared ones, can change through
    /// another mapping. The pages must have been read, since an absent one does not show its kind.
    pub fn start(pages: Range<usize>) -> Option<Self> {
        let tracker = PageTracker::get()?;
        let mut watched = tracker.watched.lock();
        // To protect a page again would hide a write from the watch that has it.
        let before = watched.range(..pages.end).next_back();
        if before.is_some_and(|(_, &end)| end > pages.start) || watched.len() >= MOST_WATCHES {
            return None;
        }
        watched.insert(pages.start, pages.end);
        drop(watched);
        let watch = Self(pages);
        let (range, mode) = (watch.range(), sys::UFFDIO_REGISTER_MODE_WP.into());
        ioctl(&tracker.faults, UFFDIO_REGISTER, sys::uffdio_register { range, mode, ioctls: 0 })?;
        tracker.finds_none(&watch.0, Categories::FileOrAbsent).then_some(())?;
        let protection = sys::uffdio_writeprotect { range, mode: UFFDIO_WRITEPROTECT_MODE_WP };
        ioctl(&tracker.faults, UFFDIO_WRITEPROTECT, protection).map(|_| watch)
    }

    /// Whether it is certain that nothing has written to the pages since the start.
    pub fn is_unwritten(&self) -> bool {
        PageTracker::get().is_some_and(|tracker| tracker.finds_none(&self.0, Categories::Written))
    }

    fn range(&self) -> sys::uffdio_range {
        sys::uffdio_range { start: self.0.start as u64, len: self.0.len() as u64 }
    }
}

impl Drop for WriteWatch {
    fn drop(&mut self) {
        if let Some(tracker) = PageTracker::get() {
            // This fails if the memory has been unmapped, which ends the registration as well.
            ioctl(&tracker.faults, UFFDIO_UNREGISTER, self.range());
            tracker.watched.lock().remove(&self.0.start);
        }
    }
}

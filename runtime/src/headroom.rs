//! Finds out whether the host has the memory for a run, and the mappings for another executable.
//!
//! A run that overwrites its inputs must not fail halfway. And Linux grants more memory than it has,
//! and kills the process that fills it.
#![allow(unsafe_code)]

use crate::backend::BackendError;
use libc::{MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE};
use opwright_interpreter::blocks;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use sysinfo::{CGroupLimits, ProcessRefreshKind, ProcessesToUpdate, System};

/// What is left for the kernels' scratch memory, and for the small allocations that abort if they fail.
const RESERVE: usize = 128 << 20;

/// A smaller run fits in the reserve, and is too quick for a look at the system's figures.
const LARGE: usize = 32 << 20;

/// Fails unless a run can have `bytes` more.
pub(crate) fn require(bytes: usize, overwrites_inputs: bool) -> Result<(), BackendError> {
    let wanted = bytes.saturating_add(RESERVE);
    let fits = || match bytes {
        LARGE.. => is_granted(wanted) && is_available(wanted as u64),
        _ => !overwrites_inputs || is_granted(wanted),
    };
    let fits_without_cache = || {
        blocks::release();
        fits()
    };
    if fits() || fits_without_cache() {
        return Ok(());
    }
    Err(BackendError::OutOfMemory(format!("{bytes} bytes are needed")))
}

/// Whether most of the memory mappings that Linux allows are in use. An executable takes hundreds.
pub(crate) fn lacks_mappings() -> bool {
    let used = fs::read("/proc/self/maps").unwrap_or_default();
    let allowed = fs::read_to_string("/proc/sys/vm/max_map_count").unwrap_or_default();
    let used = used.iter().filter(|&&byte| byte == b'\n').count();
    allowed.trim().parse().is_ok_and(|allowed: usize| used > allowed / 4 * 3)
}

/// Whether the process's limits and the system's policy allow this many more bytes.
fn is_granted(bytes: usize) -> bool {
    let (access, kind) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and is never used.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
        start != MAP_FAILED && libc::munmap(start, bytes) == 0
    }
}

/// Whether the machine, and the process's control group, have this many bytes to give.
fn is_available(bytes: u64) -> bool {
    host_memory().is_none_or(|host| bytes <= host.with_swap)
}

/// The bytes of the machine, or of the process's control group if that has a limit.
pub(crate) struct HostMemory {
    pub total: u64,
    pub free: u64,
    with_swap: u64,
}

pub(crate) fn host_memory() -> Option<HostMemory> {
    /// Reading a control group's figures takes long, and most processes have no limit.
    static IS_CONFINED: AtomicBool = AtomicBool::new(true);
    let mut system = System::new().ok()?;
    system.refresh_memory();
    if system.total_memory() == 0 {
        return None;
    }
    let group = IS_CONFINED.load(Relaxed).then(|| control_group(&mut system)).flatten();
    IS_CONFINED.store(group.is_some(), Relaxed);
    let (total, free) = (system.total_memory(), system.available_memory());
    let machine = HostMemory { total, free, with_swap: free + system.free_swap() };
    let Some(group) = group else { return Some(machine) };
    // A group's own figure for what is free counts its cache of files as used.
    let in_group = group.total_memory.saturating_sub(group.rss);
    Some(HostMemory {
        total: group.total_memory,
        free: free.min(in_group),
        with_swap: machine.with_swap.min(in_group + group.free_swap),
    })
}

fn control_group(system: &mut System) -> Option<CGroupLimits> {
    let (this, nothing) = (sysinfo::get_current_pid().ok()?, ProcessRefreshKind::nothing());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[this]),
        false,
        nothing.without_tasks(),
    );
    system.process(this)?.cgroup_limits().filter(|own| own.total_memory < system.total_memory())
}

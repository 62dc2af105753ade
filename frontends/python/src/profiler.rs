//! `torch.profiler`, as the runtime sees it. `bridge/profiler.h` has the other half.

use crate::modules;
use opwright_runtime::{ModuleStack, Profiler, Span};
use std::ffi::c_void;
use std::sync::OnceLock;
use std::time::{Instant, SystemTime};

/// The bridge's functions, which `bridge/core.h` describes.
#[repr(C)]
pub struct ProfilerHooks {
    is_on: extern "C" fn() -> bool,
    begin: unsafe extern "C" fn(*const u8, usize) -> *mut c_void,
    end: unsafe extern "C" fn(*mut c_void),
    add: unsafe extern "C" fn(*const u8, usize, i64, i64),
    autograd_node: extern "C" fn(&mut bool) -> u64,
}

static HOOKS: OnceLock<&ProfilerHooks> = OnceLock::new();

pub extern "C" fn set_profiler(hooks: &'static ProfilerHooks) {
    HOOKS.get_or_init(|| hooks);
}

pub fn installed() -> Option<&'static dyn Profiler> {
    HOOKS.get().map(|&hooks| hooks as _)
}

struct OpenRange(unsafe extern "C" fn(*mut c_void), *mut c_void);

impl Drop for OpenRange {
    fn drop(&mut self) {
        // SAFETY: `begin` gave it, and it is ended once.
        unsafe { self.0(self.1) }
    }
}

thread_local! {
    /// One moment on both clocks. All the ranges of a run use the same, and so nest exactly.
    static EPOCH: std::cell::Cell<(Instant, SystemTime)> = (Instant::now(), SystemTime::now()).into();
}

/// The profiler's clock: microseconds since 1970.
fn microseconds(moment: Instant) -> i64 {
    let (instant, time) = EPOCH.get();
    let since =
        (time + moment.saturating_duration_since(instant)).duration_since(SystemTime::UNIX_EPOCH);
    since.unwrap_or_default().as_micros() as i64
}

impl Profiler for ProfilerHooks {
    fn is_on(&self) -> bool {
        (self.is_on)()
    }

    fn modules(&self) -> Option<ModuleStack> {
        let mut is_backward = false;
        let node = (self.autograd_node)(&mut is_backward);
        if is_backward { modules::of_backward(node) } else { modules::of_forward(node) }
    }

    fn begin(&self, name: &str) -> Span {
        // SAFETY: the bridge copies the text.
        let range = unsafe { (self.begin)(name.as_ptr(), name.len()) };
        EPOCH.set((Instant::now(), SystemTime::now()));
        Box::new(OpenRange(self.end, range))
    }

    fn add(&self, name: &str, start: Instant, end: Instant) {
        // Rounding down could put a range ahead of the run that it is in.
        let [start, end] = [start, end].map(|moment| microseconds(moment) + 1);
        // SAFETY: the bridge copies the text.
        unsafe { (self.add)(name.as_ptr(), name.len(), start, end) }
    }
}

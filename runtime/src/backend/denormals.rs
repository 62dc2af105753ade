//! Keeps XLA's CPU runtime from flushing denormal numbers to zero.
//!
//! XLA enables flush-to-zero at each run and in each of its threads, and has no option against
//! that. But it always calls `fesetround` right afterwards. So its import of that function is
//! redirected here, to a wrapper that disables flushing again. After a run, XLA restores the
//! calling thread's state.
#![allow(unsafe_code)]

use super::imports;
use libc::{c_int, c_void};
use opwright_interpreter::FloatMode;

unsafe extern "C" {
    safe fn fesetround(mode: c_int) -> c_int;
}

/// Call this before the library starts any thread. It does nothing if the library does not import
/// `fesetround`.
///
/// # Safety
/// The library that contains the address `inside` must never be unloaded, and its file must be
/// unchanged.
pub unsafe fn keep_in(inside: *const c_void) {
    let substitute = ("fesetround", [fesetround as _, set_rounding as _]);
    // SAFETY: the substitute has the signature of its original, and calls it.
    _ = unsafe { imports::substitute(inside, &[substitute]) };
}

extern "C" fn set_rounding(mode: c_int) -> c_int {
    FloatMode::current().keeping_denormals().set();
    fesetround(mode)
}

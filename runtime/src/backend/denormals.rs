//! Keeps XLA's CPU runtime from flushing denormal numbers to zero.
//!
//! XLA enables flush-to-zero at each run and in each of its threads, and has no option against
//! that. But it always calls `fesetround` right afterwards. So its import of that function is
//! redirected here, to a wrapper that disables flushing again. After a run, XLA restores the
//! calling thread's state.
#![allow(unsafe_code)]

use super::imports;
use libc::{c_int, c_void};
use std::arch::asm;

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
    stop_flushing();
    fesetround(mode)
}

fn stop_flushing() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this restores the default state, which is the one that Rust assumes.
    unsafe {
        const FTZ_AND_DAZ: u32 = 1 << 15 | 1 << 6;
        let mut mxcsr = 0_u32;
        asm!("stmxcsr [{}]", in(reg) &mut mxcsr, options(nostack));
        mxcsr &= !FTZ_AND_DAZ;
        asm!("ldmxcsr [{}]", in(reg) &mxcsr, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        const FZ: u64 = 1 << 24;
        let fpcr: u64;
        asm!("mrs {}, fpcr", out(reg) fpcr, options(nostack));
        asm!("msr fpcr, {}", in(reg) fpcr & !FZ, options(nostack));
    }
}

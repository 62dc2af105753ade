//! A thread's floating-point control register, which can flush denormal numbers to zero.

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use std::arch::asm;

/// The bits that flush: FTZ and DAZ in x86's MXCSR, and FZ in Arm's FPCR.
const FLUSHING: u64 = if cfg!(target_arch = "x86_64") { 1 << 15 | 1 << 6 } else { 1 << 24 };

/// A value of the control register. On other processors than x86-64 and AArch64 it has no effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FloatMode(u64);

impl FloatMode {
    /// This thread's.
    pub fn current() -> Self {
        let mut bits = 0_u64;
        // SAFETY: it only reads the register.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("stmxcsr [{}]", in(reg) &mut bits, options(nostack));
            #[cfg(target_arch = "aarch64")]
            asm!("mrs {}, fpcr", out(reg) bits, options(nostack));
        }
        Self(bits)
    }

    /// The same, without flushing.
    pub fn keeping_denormals(self) -> Self {
        Self(self.0 & !FLUSHING)
    }

    /// Makes it this thread's.
    pub fn set(self) {
        // SAFETY: it is a mode that the thread has had, or one nearer to the default that Rust assumes.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("ldmxcsr [{}]", in(reg) &self.0, options(nostack));
            #[cfg(target_arch = "aarch64")]
            asm!("msr fpcr, {}", in(reg) self.0, options(nostack));
        }
    }
}

//! The Rust side of `bridge.cc`.

use crate::backend::xla_flags::{self, Flag, FlagValue};
use std::ffi::c_void;
use std::sync::OnceLock;

unsafe extern "C" {
    fn opwright_stablehlo_to_hlo(
        module: *const u8,
        length: usize,
        receive: unsafe extern "C" fn(*mut c_void, *const u8, usize),
        receiver: *mut c_void,
    ) -> bool;

    fn opwright_set_xla_flag(flag: *const u8, length: usize) -> bool;

    fn opwright_flushing_library() -> *const c_void;
}

/// The module as a serialized `HloModuleProto`, or XLA's complaint.
pub fn stablehlo_to_hlo(module: &str) -> Result<Vec<u8>, String> {
    unsafe extern "C" fn receive(result: *mut c_void, bytes: *const u8, length: usize) {
        // SAFETY: `result` is the vector below, and the bytes are those of a live `std::string`.
        unsafe { *result.cast::<Vec<u8>>() = std::slice::from_raw_parts(bytes, length).to_vec() }
    }
    let mut result = Vec::<u8>::new();
    let receiver = (&raw mut result).cast();
    // SAFETY: the module and the result outlive the call, which keeps neither.
    let is_sound =
        unsafe { opwright_stablehlo_to_hlo(module.as_ptr(), module.len(), receive, receiver) };
    if is_sound { Ok(result) } else { Err(String::from_utf8_lossy(&result).into_owned()) }
}

/// Makes opwright's flags the process's defaults, since the crate takes none for one compile.
pub fn set_flags() -> Result<(), String> {
    static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();
    // This backend has no disk cache, so it takes the emitters that compile faster.
    let own = [Flag::for_speed("xla_cpu_use_fusion_emitters", FlagValue::Bool(false))];
    let flags = || xla_flags::for_platform("cpu").into_iter().chain(own);
    OUTCOME.get_or_init(|| flags().try_for_each(set_flag)).clone()
}

fn set_flag(flag: Flag) -> Result<(), String> {
    let text = format!("--{flag}");
    // SAFETY: the text outlives the call. No compile of ours reads the flags before they are set.
    let is_known = unsafe { opwright_set_xla_flag(text.as_ptr(), text.len()) };
    if is_known || !flag.is_required {
        Ok(())
    } else {
        Err(format!("its XLA does not take {text}"))
    }
}

/// It must come before the first client.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn keep_denormals() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: the program is linked to that library.
    ONCE.call_once(|| unsafe { crate::backend::denormals::keep_in(opwright_flushing_library()) });
}

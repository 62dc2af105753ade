//! Calls through a plugin's table, with its errors as values and its events as owned handles.

use super::ffi::{self, FunctionArgs};
use crate::backend::BackendError;
use std::ffi::{c_int, c_void};

/// Calls `PJRT_$function` with the given arguments and zero for the others, and gives all of them
/// back. It is unsafe as [`PjrtApi::call`] is.
macro_rules! call {
    ($api:expr, $function:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        $api.call(ffi::$function { $($field $(: $value)?,)* ..Default::default() })
    };
}
pub(super) use call;

/// A plugin's functions. The library is never unloaded, so they are valid for good.
#[derive(Clone, Copy)]
pub struct PjrtApi {
    slots: &'static [ffi::FunctionPointer],
}

impl PjrtApi {
    /// Checks that `slots` has all that opwright calls, or names the first function it lacks.
    pub fn new(slots: &'static [ffi::FunctionPointer]) -> Result<Self, &'static str> {
        match ffi::REQUIRED.iter().find(|(slot, _)| !matches!(slots.get(*slot), Some(Some(_)))) {
            Some((_, function)) => Err(function),
            None => Ok(Self { slots }),
        }
    }

    /// The address of one of the functions.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub fn address(self) -> *const c_void {
        self.slots[ffi::Client_Create::SLOT].map_or(std::ptr::null(), |function| function as _)
    }

    /// Calls the function that takes `arguments`, and gives them back with its results filled in.
    ///
    /// # Safety
    /// The arguments must be as `pjrt_c_api.h` requires, and their handles must be this plugin's.
    pub unsafe fn call<F: FunctionArgs>(self, mut arguments: F) -> Result<F, PjrtStatus> {
        // SAFETY: the caller vouches for the arguments, and owns no part of the error.
        let status = unsafe { self.take_error(self.invoke(&mut arguments)) };
        status.map_or(Ok(arguments), Err)
    }

    /// # Safety
    /// As for [`Self::call`], and `R` must be what the function returns.
    unsafe fn invoke<F: FunctionArgs, R>(self, arguments: &mut F) -> R {
        // SAFETY: `new` found a function in this slot, and the header gives it this signature.
        unsafe {
            let function: unsafe extern "C" fn(*mut F) -> R =
                std::mem::transmute(self.slots[F::SLOT]);
            function(arguments)
        }
    }

    /// Reads and frees an error. Null means success.
    ///
    /// # Safety
    /// `error` must be null or this plugin's, and must not be used again.
    pub unsafe fn take_error(self, error: *mut ffi::Error) -> Option<PjrtStatus> {
        if error.is_null() {
            return None;
        }
        let mut text = ffi::Error_Message { error, ..Default::default() };
        // SAFETY: the error, and so its message, lives until the last call here.
        unsafe {
            self.invoke::<_, ()>(&mut text);
            let message = text.message.to_text();
            let code = call!(self, Error_GetCode { error }).ok().map(|result| result.code);
            self.invoke::<_, ()>(&mut ffi::Error_Destroy { error, ..Default::default() });
            Some(PjrtStatus { code, message })
        }
    }
}

/// An error as the plugin gave it.
pub struct PjrtStatus {
    code: Option<c_int>,
    pub message: String,
}

impl PjrtStatus {
    /// The error to report, where `action` completes "XLA failed to".
    pub fn during(self, action: &'static str) -> BackendError {
        match self.code {
            Some(ffi::RESOURCE_EXHAUSTED) => BackendError::OutOfMemory(self.message),
            _ => BackendError::during(action, self.message),
        }
    }
}

/// The end of some asynchronous work. Dropping it cancels nothing.
pub struct PjrtEvent {
    api: PjrtApi,
    event: *mut ffi::Event,
}

impl PjrtEvent {
    /// # Safety
    /// `event` must be a live event of `api`, with no other owner.
    pub unsafe fn new(api: PjrtApi, event: *mut ffi::Event) -> Self {
        Self { api, event }
    }

    /// Blocks until the work has ended.
    pub fn wait(self) -> Result<(), PjrtStatus> {
        // SAFETY: the event is alive.
        unsafe { call!(self.api, Event_Await { event: self.event }) }.map(drop)
    }

    /// Drops `value` when the work has ended, well or not, on whichever thread ends it. If the
    /// plugin refuses, there is no telling when that is, so `value` is never dropped.
    pub fn keep_until_ready<T: Send + 'static>(self, value: T) -> Result<(), PjrtStatus> {
        unsafe extern "C" fn release<T>(error: *mut ffi::Error, kept: *mut c_void) {
            // SAFETY: the plugin calls this once, with the box below and an error that is ours.
            unsafe {
                let kept = Box::from_raw(kept.cast::<(PjrtApi, T)>());
                kept.0.take_error(error);
            }
        }
        let user_arg = Box::into_raw(Box::new((self.api, value))).cast();
        let Self { api, event } = self;
        // SAFETY: the event is alive, and the callback takes the type that `user_arg` has.
        unsafe { call!(api, Event_OnReady { event, callback: Some(release::<T>), user_arg }) }
            .map(drop)
    }
}

impl Drop for PjrtEvent {
    fn drop(&mut self) {
        // SAFETY: this is the event's only owner.
        let _ = unsafe { call!(self.api, Event_Destroy { event: self.event }) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The CPU plugin's uploads allocate nothing, so only other plugins give this.
    #[test]
    fn exhausted_resources_are_out_of_memory_whatever_the_text() {
        let error = |code| PjrtStatus { code, message: "full".into() }.during("upload a tensor");
        assert_eq!(error(Some(ffi::RESOURCE_EXHAUSTED)), BackendError::OutOfMemory("full".into()));
        assert_eq!(error(None).to_string(), "XLA failed to upload a tensor: full");
    }
}

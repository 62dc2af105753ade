//! Compiles StableHLO, and starts runs once their arguments are checked.

use super::api::{PjrtEvent, PjrtStatus, call};
use super::buffer::PjrtBuffer;
use super::client::Client;
use super::ffi;
use super::options::compile_options;
use crate::backend::blame::refusal;
use crate::backend::process::{self, CompilePermit, Permit};
use crate::backend::signature::{BufferType, Donatable, MainSignature, is_shared};
use crate::backend::xla_flags::Flag;
use crate::backend::{BackendError, Executable};
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A program loaded on the client's device.
pub struct PjrtExecutable {
    pub client: Arc<Client>,
    handle: *mut ffi::LoadedExecutable,
    signature: MainSignature,
    outputs: Vec<BufferType>,
    /// Whether a run has finished. The first run creates statics in XLA, so the exit hook is
    /// registered again after it.
    has_run: AtomicBool,
}

// SAFETY: PJRT's executables are thread-safe.
unsafe impl Send for PjrtExecutable {}
// SAFETY: as above.
unsafe impl Sync for PjrtExecutable {}

impl PjrtExecutable {
    pub fn compile(
        client: &Arc<Client>,
        module: &str,
        signature: MainSignature,
    ) -> Result<Self, BackendError> {
        let _permit = CompilePermit::acquire()?;
        let compiles = |part: &str| try_compile(client, part, &client.flags).is_ok();
        let handle = build(client, module, &client.flags)
            .map_err(|status| refusal(module, &status.message, compiles))?;
        Self::adopt(client, handle, signature)
    }

    /// `bytes` must be what [`Self::serialize`] gave with this plugin on a machine like this one.
    pub fn deserialize(
        client: &Arc<Client>,
        bytes: &[u8],
        signature: MainSignature,
    ) -> Result<Self, BackendError> {
        let _permit = CompilePermit::acquire()?;
        let (api, bytes) = (client.api, bytes.into());
        // SAFETY: the client and the bytes outlive the call.
        let loaded =
            unsafe { call!(api, Executable_DeserializeAndLoad { client: client.handle, bytes }) };
        let handle = loaded.map_err(|status| status.during("load an executable"))?.executable;
        Self::adopt(client, handle, signature)
    }

    pub fn serialize(&self) -> Result<Vec<u8>, BackendError> {
        let _permit = Permit::acquire()?;
        // SAFETY: the executable is alive, and the bytes are copied before they are freed.
        let bytes = self.inspect(|executable| unsafe {
            let result = call!(self.client.api, Executable_Serialize { executable })?;
            let bytes = result.bytes.as_slice().to_vec();
            result.free.inspect(|free| free(result.owner));
            Ok(bytes)
        });
        bytes.map_err(|status| status.during("serialize an executable"))
    }

    /// Becomes the owner of a `handle` that `client` has just made.
    fn adopt(
        client: &Arc<Client>,
        handle: *mut ffi::LoadedExecutable,
        signature: MainSignature,
    ) -> Result<Self, BackendError> {
        let (outputs, has_run) = (Vec::new(), AtomicBool::new(false));
        let mut this = Self { client: client.clone(), handle, signature, outputs, has_run };
        let types = this.output_types().map_err(|status| status.during("describe an executable"));
        for (element_type, sizes) in types? {
            let &(dtype, _) =
                (ffi::ELEMENT_TYPES.iter()).find(|(_, code)| *code == element_type).ok_or_else(
                    || BackendError::UnsupportedType(format!("PJRT type {element_type}")),
                )?;
            this.outputs.push(BufferType { dtype, sizes: sizes.into() });
        }
        Ok(this)
    }

    /// The `PJRT_Buffer_Type` and the sizes of each output.
    fn output_types(&self) -> Result<Vec<(c_int, Vec<i64>)>, PjrtStatus> {
        let api = self.client.api;
        // SAFETY: the arrays belong to `executable`, and are copied. `ranks` has an entry for each
        // output, and `dims` has all their sizes in a row.
        self.inspect(|executable| unsafe {
            let types = call!(api, Executable_OutputElementTypes { executable })?.types;
            let all = call!(api, Executable_OutputDimensions { executable })?;
            let ranks = ffi::RawSlice { start: all.ranks, length: all.num_outputs }.as_slice();
            let dims = ffi::RawSlice { start: all.dims, length: ranks.iter().sum() };
            let mut dims = dims.as_slice().iter().copied();
            let sizes = ranks.iter().map(|&rank| dims.by_ref().take(rank).collect());
            Ok(types.as_slice().iter().copied().zip(sizes).collect())
        })
    }

    /// The bytes of a run's temporaries, and of the outputs that take over no argument.
    fn run_bytes(&self) -> Option<usize> {
        let _permit = Permit::acquire().ok()?;
        // SAFETY: the executable is alive.
        let stats = self.inspect(|executable| unsafe {
            call!(self.client.api, Executable_GetCompiledMemoryStats { executable })
        });
        let ffi::Executable_GetCompiledMemoryStats { outputs, aliased, temporaries, .. } =
            stats.ok()?;
        temporaries.saturating_add(outputs.saturating_sub(aliased)).try_into().ok()
    }

    /// Calls `read` with the `PJRT_Executable` inside the loaded one, which is what PJRT's queries
    /// take.
    fn inspect<T>(
        &self,
        read: impl FnOnce(*mut ffi::Executable) -> Result<T, PjrtStatus>,
    ) -> Result<T, PjrtStatus> {
        let api = self.client.api;
        // SAFETY: the handle is alive, and what it gives is ours to destroy.
        unsafe {
            let executable =
                call!(api, LoadedExecutable_GetExecutable { loaded: self.handle })?.executable;
            let result = read(executable);
            _ = call!(api, Executable_Destroy { executable });
            result
        }
    }

    /// Starts a run on buffers of the same client.
    pub fn execute(
        &self,
        arguments: &[&Donatable<PjrtBuffer>],
    ) -> Result<Vec<Donatable<PjrtBuffer>>, BackendError> {
        let run = self.client.begin_run(Permit::acquire()?);
        let buffers = self.signature.bind(arguments)?;
        let is_first = !self.has_run.load(Ordering::Acquire);
        let outputs = self.launch(&buffers).and_then(|(outputs, done)| {
            // The CPU plugin finds that it has no memory only after it has returned.
            let waits = is_first || self.client.is_cpu();
            if waits { done.wait() } else { done.keep_until_ready(run) }.map(|()| outputs)
        });
        let outputs = outputs.inspect_err(|_| self.signature.unbind(arguments, &buffers));
        if is_first && outputs.is_ok() {
            process::wait_at_exit();
            self.has_run.store(true, Ordering::Release);
        }
        outputs.map_err(failed)
    }

    fn launch(
        &self,
        arguments: &[Arc<PjrtBuffer>],
    ) -> Result<(Vec<Donatable<PjrtBuffer>>, PjrtEvent), PjrtStatus> {
        let to_copy: Vec<i64> = (self.signature.donors.iter())
            .filter(|&&place| arguments[place].is_borrowed || is_shared(&arguments[place]))
            .map(|&place| place as i64)
            .collect();
        let inputs: Vec<_> = arguments.iter().map(|argument| argument.handle()).collect();
        let mut outputs = vec![null_mut(); self.outputs.len()];
        let mut done = null_mut();
        let api = self.client.api;
        // SAFETY: each list has one row, for the one device, and the row of outputs has room for
        // them all. After a success, the outputs and the event are ours.
        unsafe {
            api.call(ffi::LoadedExecutable_Execute {
                executable: self.handle,
                options: &mut ffi::ExecuteOptions {
                    non_donatable_input_indices: to_copy.as_slice().into(),
                    ..Default::default()
                },
                argument_lists: &inputs.as_ptr(),
                num_devices: 1,
                num_args: inputs.len(),
                output_lists: &outputs.as_mut_ptr(),
                device_complete_events: &mut done,
                ..Default::default()
            })?;
            let outputs = (self.outputs.iter().zip(outputs)).map(|(shape, handle)| {
                Donatable::new(shape.clone(), PjrtBuffer::new(self.client.clone(), handle))
            });
            Ok((outputs.collect(), PjrtEvent::new(api, done)))
        }
    }
}

impl From<PjrtExecutable> for Executable {
    fn from(executable: PjrtExecutable) -> Self {
        let run_bytes = executable.run_bytes();
        Self { run_bytes, ..Self::new(executable) }
    }
}

impl Drop for PjrtExecutable {
    fn drop(&mut self) {
        let Ok(_permit) = Permit::acquire() else { return };
        let executable = self.handle;
        // SAFETY: this is the handle's only owner. Runs in flight hold the code themselves.
        let _ = unsafe { call!(self.client.api, LoadedExecutable_Destroy { executable }) };
    }
}

/// Compiles a module, and throws the result away.
pub fn try_compile(client: &Client, module: &str, flags: &[Flag]) -> Result<(), PjrtStatus> {
    let executable = build(client, module, flags)?;
    // SAFETY: the handle is new, and has no other owner.
    _ = unsafe { call!(client.api, LoadedExecutable_Destroy { executable }) };
    Ok(())
}

fn build(
    client: &Client,
    module: &str,
    flags: &[Flag],
) -> Result<*mut ffi::LoadedExecutable, PjrtStatus> {
    let program = ffi::PjrtProgram {
        code: module.as_bytes().into(),
        format: "mlir".as_bytes().into(),
        ..Default::default()
    };
    let options = compile_options(flags, client.device().id);
    let arguments = ffi::Client_Compile {
        client: client.handle,
        program: &program,
        compile_options: options.as_slice().into(),
        ..Default::default()
    };
    // SAFETY: the client, the program and the options outlive the call.
    Ok(unsafe { client.api.call(arguments) }?.executable)
}

fn failed(status: PjrtStatus) -> BackendError {
    status.during("run the graph")
}

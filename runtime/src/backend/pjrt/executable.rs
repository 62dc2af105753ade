//! Compiles StableHLO, and starts runs once their arguments are checked.

use super::api::{Event, Status, call};
use super::buffer::{Buffer, Shape};
use super::client::Client;
use super::ffi;
use super::options::compile_options;
use super::process::{self, Permit};
use crate::backend::BackendError;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A program loaded on the client's first device.
pub struct Executable {
    pub client: Arc<Client>,
    handle: *mut ffi::LoadedExecutable,
    parameters: Vec<Shape>,
    outputs: Vec<Shape>,
    /// Whether a run has ended, so that the exit hook is ahead of its kernels' statics.
    has_run: AtomicBool,
}

// SAFETY: PJRT's executables are thread-safe.
unsafe impl Send for Executable {}
// SAFETY: as above.
unsafe impl Sync for Executable {}

impl Executable {
    pub fn compile(
        client: &Arc<Client>,
        module: &str,
        parameters: Vec<Shape>,
    ) -> Result<Self, BackendError> {
        let _permit = Permit::acquire()?;
        let program = ffi::Program {
            code: module.as_bytes().into(),
            format: "mlir".as_bytes().into(),
            ..Default::default()
        };
        let options = compile_options(&client.platform);
        let arguments = ffi::Client_Compile {
            client: client.handle,
            program: &program,
            compile_options: options.as_slice().into(),
            ..Default::default()
        };
        // SAFETY: the client, the program and the options outlive the call.
        let handle = unsafe { client.api.call(arguments) }.map_err(refused)?.executable;
        let mut this = Self {
            client: client.clone(),
            handle,
            parameters,
            outputs: Vec::new(),
            has_run: AtomicBool::new(false),
        };
        for (element_type, sizes) in this.output_types().map_err(refused)? {
            let &(dtype, _) =
                (ffi::ELEMENT_TYPES.iter()).find(|(_, code)| *code == element_type).ok_or_else(
                    || BackendError::UnsupportedType(format!("PJRT type {element_type}")),
                )?;
            this.outputs.push(Shape { dtype, sizes: sizes.into() });
        }
        Ok(this)
    }

    /// The `PJRT_Buffer_Type` and the sizes of each output.
    fn output_types(&self) -> Result<Vec<(c_int, Vec<i64>)>, Status> {
        let api = self.client.api;
        // SAFETY: the arrays belong to `executable`, and are copied before it is destroyed.
        // `ranks` has an entry for each output, and `dims` has all their sizes in a row.
        unsafe {
            let executable =
                call!(api, LoadedExecutable_GetExecutable { loaded: self.handle })?.executable;
            let read = || {
                let types = call!(api, Executable_OutputElementTypes { executable })?.types;
                let all = call!(api, Executable_OutputDimensions { executable })?;
                let ranks = ffi::Span { start: all.ranks, length: all.num_outputs }.as_slice();
                let dims = ffi::Span { start: all.dims, length: ranks.iter().sum() };
                let mut dims = dims.as_slice().iter().copied();
                let sizes = ranks.iter().map(|&rank| dims.by_ref().take(rank).collect());
                Ok(types.as_slice().iter().copied().zip(sizes).collect())
            };
            let outputs = read();
            call!(api, Executable_Destroy { executable })?;
            outputs
        }
    }

    /// XLA compares only the number of bytes, and would read an `i32` as an `f32`.
    fn check(&self, arguments: &[&Buffer]) -> Result<(), BackendError> {
        let (expected, given) = (self.parameters.len(), arguments.len());
        if given != expected {
            return Err(BackendError::ArgumentCount { expected, given });
        }
        for (index, (parameter, argument)) in self.parameters.iter().zip(arguments).enumerate() {
            if argument.shape != *parameter {
                let (expected, given) = (parameter.to_string(), argument.shape.to_string());
                return Err(BackendError::ArgumentShape { index, expected, given });
            }
        }
        Ok(())
    }

    /// Starts a run on buffers of the same client. The first run is also waited for.
    pub fn execute(&self, arguments: &[&Buffer]) -> Result<Vec<Buffer>, BackendError> {
        let run = self.client.begin_run(Permit::acquire()?);
        self.check(arguments)?;
        let (outputs, done) = self.launch(arguments).map_err(failed)?;
        if self.has_run.load(Ordering::Acquire) {
            done.keep_until_ready(run).map_err(failed)?;
        } else {
            done.wait().map_err(failed)?;
            process::wait_at_exit();
            self.has_run.store(true, Ordering::Release);
        }
        Ok(outputs)
    }

    fn launch(&self, arguments: &[&Buffer]) -> Result<(Vec<Buffer>, Event), Status> {
        let inputs: Vec<_> = arguments.iter().map(|argument| argument.handle()).collect();
        let mut outputs = vec![null_mut(); self.outputs.len()];
        let mut done = null_mut();
        let api = self.client.api;
        // SAFETY: each list has one row, for the one device, and the row of outputs has room for
        // them all. After a success, the outputs and the event are ours.
        unsafe {
            api.call(ffi::LoadedExecutable_Execute {
                executable: self.handle,
                options: &mut ffi::ExecuteOptions::default(),
                argument_lists: &inputs.as_ptr(),
                num_devices: 1,
                num_args: inputs.len(),
                output_lists: &outputs.as_mut_ptr(),
                device_complete_events: &mut done,
                ..Default::default()
            })?;
            let outputs = (self.outputs.iter().zip(outputs))
                .map(|(shape, handle)| Buffer::new(self.client.clone(), shape.clone(), handle));
            Ok((outputs.collect(), Event::new(api, done)))
        }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let Ok(_permit) = Permit::acquire() else { return };
        let executable = self.handle;
        // SAFETY: this is the handle's only owner. Runs in flight hold the code themselves.
        let _ = unsafe { call!(self.client.api, LoadedExecutable_Destroy { executable }) };
    }
}

fn refused(status: Status) -> BackendError {
    BackendError::Compile(status.message)
}

fn failed(status: Status) -> BackendError {
    status.during("run the graph")
}

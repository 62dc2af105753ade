//! The backend on xla-rs: the `xla` crate, with the XLA that it was linked to.
#![allow(unsafe_code)]

mod bridge;
mod guarded;
mod transfer;

use super::blame::refusal;
use super::process::{self, CompilePermit, Permit};
use super::signature::{BufferType, Donatable, MainSignature, is_shared};
use super::{Backend, BackendError, Buffer, Executable};
use guarded::Guarded;
use opwright_ir::{DType, HostTensor};
use std::sync::{Arc, Once};
use xla::{HloModuleProto, PjRtBuffer, PjRtClient, PjRtLoadedExecutable, XlaComputation};

/// The `xla` crate's client for the CPU. Its runs are synchronous, and it has no disk cache.
///
/// It sets XLA's debug options for the whole process, so other users of the crate get them too.
pub struct XlaRs {
    client: Arc<Guarded<PjRtClient>>,
    platform: String,
}

/// A buffer or an executable, with the client that it must not outlive.
struct ClientOwned<T> {
    client: Arc<Guarded<PjRtClient>>,
    handle: Guarded<T>,
}

struct XlaRsExecutable {
    executable: ClientOwned<PjRtLoadedExecutable>,
    signature: MainSignature,
    first_run: Once,
}

type XlaRsBuffer = Donatable<ClientOwned<PjRtBuffer>>;

impl XlaRs {
    /// Makes a new client.
    pub fn cpu() -> Result<Self, BackendError> {
        let _permit = Permit::acquire()?;
        bridge::set_flags().map_err(|reason| BackendError::Failed { action: "start", reason })?;
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        bridge::keep_denormals();
        let client = PjRtClient::cpu().map_err(failed("start"))?;
        process::wait_at_exit();
        Ok(Self { platform: client.platform_name(), client: Arc::new(Guarded::new(client)) })
    }

    fn build(&self, module: &str) -> Result<PjRtLoadedExecutable, String> {
        let proto = HloModuleProto::parse_proto(&bridge::stablehlo_to_hlo(module)?, true);
        proto
            .and_then(|proto| self.client.compile(&XlaComputation::from_proto(&proto)))
            .map_err(text)
    }

    fn made<T>(&self, handle: T) -> ClientOwned<T> {
        ClientOwned { client: Arc::clone(&self.client), handle: Guarded::new(handle) }
    }

    fn wrap(&self, shape: BufferType, buffer: PjRtBuffer) -> Buffer {
        Arc::new(Donatable::new(shape, self.made(buffer)))
    }

    fn own<'a>(&self, buffer: &'a Buffer) -> Result<&'a XlaRsBuffer, BackendError> {
        match buffer.downcast_ref::<XlaRsBuffer>() {
            Some(buffer) if Arc::ptr_eq(&buffer.share()?.client, &self.client) => Ok(buffer),
            _ => Err(BackendError::Foreign("buffer")),
        }
    }

    /// The buffers for one run. The crate always donates, so a buffer that is still shared is
    /// copied first.
    fn bind(
        &self,
        signature: &MainSignature,
        arguments: &[&XlaRsBuffer],
    ) -> Result<Vec<Arc<ClientOwned<PjRtBuffer>>>, BackendError> {
        let mut buffers = signature.bind(arguments)?;
        for &place in &signature.donors {
            if is_shared(&buffers[place]) {
                let tensor = transfer::download(&buffers[place].handle, &arguments[place].shape)?;
                buffers[place] = Arc::new(self.made(transfer::upload(&self.client, &tensor)?));
            }
        }
        Ok(buffers)
    }
}

impl Backend for XlaRs {
    fn platform(&self) -> &str {
        &self.platform
    }

    fn compile(
        &self,
        module: &str,
        parameters: &[(DType, Vec<i64>)],
    ) -> Result<Executable, BackendError> {
        let _permit = CompilePermit::acquire()?;
        let built = self.build(module);
        let built =
            built.map_err(|reason| refusal(module, &reason, |part| self.build(part).is_ok()));
        Ok(Executable::new(XlaRsExecutable {
            executable: self.made(built?),
            signature: MainSignature::new(module, parameters),
            first_run: Once::new(),
        }))
    }

    fn upload(&self, tensor: HostTensor) -> Result<Buffer, BackendError> {
        let _permit = Permit::acquire()?;
        let shape = BufferType::new(tensor.dtype(), tensor.sizes());
        Ok(self.wrap(shape, transfer::upload(&self.client, &tensor)?))
    }

    fn execute(
        &self,
        executable: &Executable,
        arguments: &[Buffer],
    ) -> Result<Vec<Buffer>, BackendError> {
        let _permit = Permit::acquire()?;
        let XlaRsExecutable { executable, signature, first_run } = (executable
            .downcast_ref::<XlaRsExecutable>())
        .filter(|program| Arc::ptr_eq(&program.executable.client, &self.client))
        .ok_or(BackendError::Foreign("executable"))?;
        let arguments: Vec<_> =
            arguments.iter().map(|buffer| self.own(buffer)).collect::<Result<_, _>>()?;
        let buffers = self.bind(signature, &arguments)?;
        let handles: Vec<&PjRtBuffer> = buffers.iter().map(|buffer| &*buffer.handle).collect();
        let outputs = executable.handle.execute_b(&handles).map_err(failed("run the graph"));
        let outputs = outputs.inspect_err(|_| signature.unbind(&arguments, &buffers))?;
        first_run.call_once(process::wait_at_exit);
        let wrap = |output| Ok(self.wrap(transfer::shape_of(&output)?, output));
        outputs.into_iter().flatten().map(wrap).collect()
    }

    fn wait(&self, buffer: &Buffer) -> Result<(), BackendError> {
        let _permit = Permit::acquire()?;
        self.own(buffer).map(drop)
    }

    fn download(&self, buffer: &Buffer) -> Result<HostTensor, BackendError> {
        let _permit = Permit::acquire()?;
        let buffer = self.own(buffer)?;
        transfer::download(&buffer.share()?.handle, &buffer.shape)
    }
}

impl std::fmt::Debug for XlaRs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("XlaRs").field(&self.platform).finish()
    }
}

/// XLA's own words, without the backtrace that the crate adds.
fn text(error: xla::Error) -> String {
    match error {
        xla::Error::XlaError { msg, .. } => msg,
        error => error.to_string(),
    }
}

fn failed(action: &'static str) -> impl Fn(xla::Error) -> BackendError {
    move |error| BackendError::during(action, text(error))
}

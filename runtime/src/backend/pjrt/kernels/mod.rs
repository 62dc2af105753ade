//! Offers opwright's own kernels to a CPU plugin.

pub(super) mod abi;
mod handler;

use super::api::PjrtApi;
use super::c_layout::CStruct;
use super::client::Client;
use super::executable::PjrtExecutable;
use crate::backend::signature::MainSignature;
use opwright_ir::{DType, Graph, KERNEL_TARGET, STORE_TARGET, Target, UNPACK_TARGET, dot};
use std::ffi::c_void;
use std::iter::successors;
use std::ptr::NonNull;
use std::sync::Arc;

/// Registers the kernels' handlers, if the plugin has the extension for that, and says whether it did.
///
/// # Safety
/// `extensions` must be the list of the plugin that `api` belongs to.
pub unsafe fn register(api: PjrtApi, extensions: *mut c_void) -> bool {
    // SAFETY: each link lives for good, and its kind and size say what follows its start.
    unsafe {
        // These stay pointers, since a reference to a link would not reach past its start.
        let first = NonNull::new(extensions.cast::<abi::Extension>());
        let found = successors(first, |link| NonNull::new(link.as_ref().next)).find(|link| {
            let abi::Extension { kind, struct_size, .. } = *link.as_ref();
            kind == abi::FFI_EXTENSION && struct_size >= size_of::<abi::FfiExtension>()
        });
        let Some(register) =
            found.and_then(|link| link.cast::<abi::FfiExtension>().as_ref().register)
        else {
            return false;
        };
        let handlers: [(&str, abi::Handler); 3] = [
            (KERNEL_TARGET, handler::kernel),
            (STORE_TARGET, handler::store),
            (UNPACK_TARGET, handler::unpack),
        ];
        handlers.into_iter().all(|(name, handler)| {
            let mut registration = abi::RegisterHandlerArgs {
                struct_size: abi::RegisterHandlerArgs::STRUCT_SIZE,
                name: name.as_bytes().into(),
                handler,
                platform: "Host".as_bytes().into(),
                traits: 0,
            };
            api.take_error(register(&mut registration)).is_none()
        })
    }
}

/// Whether a call of a kernel compiles. A plugin that rejects the handler's version does not say so.
pub fn are_accepted(client: &Arc<Client>, api_version: &str) -> bool {
    if api_version == abi::KNOWN_PJRT_API {
        return true;
    }
    let graph = Graph::open(Target::CpuWithKernels);
    let square = graph.parameter(0, DType::F32, &[2, 2], false).map(|x| dot(x, x));
    let module =
        square.and_then(|square| graph.finish(&[square])).map(|program| program.to_string());
    module.is_ok_and(|module| {
        PjrtExecutable::compile(client, &module, MainSignature::default()).is_ok()
    })
}

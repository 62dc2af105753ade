//! The part of XLA's foreign function interface that the kernels need, laid out as in version 0.2
//! of `xla/ffi/api/c_api.h`, and the PJRT extension that registers a handler.

use crate::backend::pjrt::ffi::{Error, RawSlice, StructHeader};
use std::ffi::{c_char, c_int, c_void};

pub const VERSION: [c_int; 2] = [0, 2];
/// A plugin with this version of the PJRT C API has that version of the interface.
pub const KNOWN_PJRT_API: &str = "0.81";

/// `PJRT_Extension_Type_FFI`.
pub const FFI_EXTENSION: c_int = 5;
/// `XLA_FFI_Extension_Metadata`.
pub const METADATA_EXTENSION: c_int = 1;
/// `XLA_FFI_DataType_S64`.
pub const I64: c_int = 5;
/// `XLA_FFI_DataType_F32`.
pub const F32: c_int = 11;
/// The bytes in each dtype that a scalar can have: `PRED`, `S64`, `F64` and `C128`.
pub const NUMBER_WIDTHS: [(c_int, usize); 4] = [(1, 1), (I64, 8), (12, 8), (18, 16)];
/// `XLA_FFI_AttrType_ARRAY`.
pub const ARRAY: c_int = 1;
/// `XLA_FFI_AttrType_STRING`.
pub const STRING: c_int = 4;
/// `XLA_FFI_Error_Code_INTERNAL`.
pub const INTERNAL: c_int = 13;

/// How each link in a list of extensions begins, in PJRT and in the interface alike.
#[repr(C)]
pub struct Extension {
    pub struct_size: usize,
    pub kind: c_int,
    pub next: *mut Extension,
}

/// `PJRT_FFI_Extension`.
#[repr(C)]
pub struct Registrar {
    pub base: Extension,
    unused: [*const c_void; 2],
    pub register: Option<unsafe extern "C" fn(*mut Registration) -> *mut Error>,
}

pub type Handler = FfiFunction<CallFrame>;

/// `PJRT_FFI_Register_Handler_Args`.
#[repr(C)]
pub struct Registration {
    pub struct_size: usize,
    pub name: RawSlice<u8>,
    pub handler: Handler,
    pub platform: RawSlice<u8>,
    pub traits: u32,
}

#[repr(C)]
pub struct MetadataExtension {
    pub base: Extension,
    pub metadata: *mut Metadata,
}

#[repr(C)]
pub struct Metadata {
    pub struct_size: usize,
    pub version: FfiVersion,
    pub traits: u32,
}

#[repr(C)]
pub struct FfiVersion {
    pub header: StructHeader,
    pub numbers: [c_int; 2],
}

#[repr(C)]
pub struct CallFrame {
    pub header: StructHeader,
    pub api: *const FfiApi,
    pub context: *mut c_void,
    stage: c_int,
    pub operands: FfiBuffers,
    pub results: FfiBuffers,
    pub attributes: Attributes,
}

#[repr(C)]
pub struct FfiBuffers {
    header: StructHeader,
    pub count: i64,
    kinds: *const c_int,
    pub buffers: *const *const FfiBuffer,
}

#[repr(C)]
pub struct FfiBuffer {
    header: StructHeader,
    pub dtype: c_int,
    pub data: *mut f32,
    pub rank: i64,
    pub sizes: *const i64,
}

/// In the order of their names.
#[repr(C)]
pub struct Attributes {
    header: StructHeader,
    pub count: i64,
    pub kinds: *const c_int,
    names: *const c_void,
    pub values: *const *const c_void,
}

#[repr(C)]
pub struct Array {
    pub dtype: c_int,
    pub length: usize,
    pub start: *const i64,
}

/// A function of the interface. It gives an error, or null.
type FfiFunction<Arguments> = unsafe extern "C" fn(*mut Arguments) -> *mut c_void;

#[repr(C)]
pub struct FfiApi {
    header: StructHeader,
    version: FfiVersion,
    internal: *const c_void,
    pub create_error: FfiFunction<CreateErrorArgs>,
    error_message: *const c_void,
    pub destroy_error: unsafe extern "C" fn(*mut DestroyErrorArgs),
    unused: [*const c_void; 8],
    pub schedule: FfiFunction<ScheduleArgs>,
    pub count_threads: FfiFunction<CountThreadsArgs>,
}

#[repr(C)]
pub struct CreateErrorArgs {
    pub header: StructHeader,
    pub message: *const c_char,
    pub code: c_int,
}

#[repr(C)]
pub struct DestroyErrorArgs {
    pub header: StructHeader,
    pub error: *mut c_void,
}

#[repr(C)]
pub struct ScheduleArgs {
    pub header: StructHeader,
    pub context: *mut c_void,
    pub task: unsafe extern "C" fn(*mut c_void),
    pub data: *mut c_void,
}

#[repr(C)]
pub struct CountThreadsArgs {
    pub header: StructHeader,
    pub context: *mut c_void,
    pub count: *mut i64,
}

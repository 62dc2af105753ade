//! The part of XLA's foreign function interface (FFI) that the kernels need, laid out as in version
//! 0.2 of `xla/ffi/api/c_api.h`, and the PJRT extension that registers a handler.

use crate::backend::pjrt::c_layout::{c_constants, c_structs};
use crate::backend::pjrt::ffi::{Error, RawSlice, StructHeader};
use std::ffi::{c_char, c_int, c_void};

pub const VERSION: [c_int; 2] = [0, 2];
/// A plugin with this version of the PJRT C API is known to have the FFI of [`VERSION`].
pub const KNOWN_PJRT_API: &str = "0.81";

c_constants! { PJRT_CONSTANTS;
    FFI_EXTENSION as PJRT_Extension_Type_FFI = 5,
}

c_constants! { CONSTANTS;
    METADATA_EXTENSION as XLA_FFI_Extension_Metadata = 1,
    PRED as XLA_FFI_DataType_PRED = 1,
    I8 as XLA_FFI_DataType_S8 = 2,
    I16 as XLA_FFI_DataType_S16 = 3,
    I32 as XLA_FFI_DataType_S32 = 4,
    I64 as XLA_FFI_DataType_S64 = 5,
    U8 as XLA_FFI_DataType_U8 = 6,
    U16 as XLA_FFI_DataType_U16 = 7,
    U32 as XLA_FFI_DataType_U32 = 8,
    U64 as XLA_FFI_DataType_U64 = 9,
    F16 as XLA_FFI_DataType_F16 = 10,
    F32 as XLA_FFI_DataType_F32 = 11,
    F64 as XLA_FFI_DataType_F64 = 12,
    C64 as XLA_FFI_DataType_C64 = 15,
    BF16 as XLA_FFI_DataType_BF16 = 16,
    C128 as XLA_FFI_DataType_C128 = 18,
    ARRAY as XLA_FFI_AttrType_ARRAY = 1,
    STRING as XLA_FFI_AttrType_STRING = 4,
    INTERNAL as XLA_FFI_Error_Code_INTERNAL = 13,
}

/// The dtypes that a run-time scalar can have, with their sizes in bytes.
pub const NUMBER_WIDTHS: [(c_int, usize); 4] = [(PRED, 1), (I64, 8), (F64, 8), (C128, 16)];

/// A function of the FFI. It returns an error, or null.
type FfiFunction<Arguments> = unsafe extern "C" fn(*mut Arguments) -> *mut c_void;

pub type Handler = FfiFunction<CallFrame>;

c_structs! { PJRT_STRUCTS;
    /// The start of each node in a linked list of extensions. The FFI's lists have the same layout.
    Extension = ("PJRT_Extension_Base") {
        struct_size: usize,
        kind as type: c_int,
        next: *mut Extension,
    }
}

c_structs! { STRUCTS;
    FfiExtension = ("PJRT_FFI_Extension") {
        base: Extension,
        unused as type_register: [*const c_void; 2],
        register as register_handler:
            Option<unsafe extern "C" fn(*mut RegisterHandlerArgs) -> *mut Error>,
    }
    RegisterHandlerArgs = ("PJRT_FFI_Register_Handler_Args") {
        struct_size: usize,
        name as target_name: RawSlice<u8>,
        handler: Handler,
        platform as platform_name: RawSlice<u8>,
        traits: u32,
    }
    MetadataExtension = ("XLA_FFI_Metadata_Extension") {
        base as extension_base: Extension,
        metadata: *mut Metadata,
    }
    Metadata = ("XLA_FFI_Metadata") {
        struct_size: usize,
        version as api_version: FfiVersion,
        traits: u32,
    }
    FfiVersion = ("XLA_FFI_Api_Version") {
        header as struct_size: StructHeader,
        major as major_version: c_int,
        minor as minor_version: c_int,
    }
    CallFrame = ("XLA_FFI_CallFrame") {
        header as struct_size: StructHeader,
        api: *const FfiApi,
        context as ctx: *mut c_void,
        stage: c_int,
        operands as args: FfiBuffers,
        results as rets: FfiBuffers,
        attributes as attrs: Attributes,
    }
    /// `XLA_FFI_Rets` has the same layout.
    FfiBuffers = ("XLA_FFI_Args") {
        header as struct_size: StructHeader,
        count as size: i64,
        kinds as types: *const c_int,
        buffers as args: *const *const FfiBuffer,
    }
    FfiBuffer = ("XLA_FFI_Buffer") {
        header as struct_size: StructHeader,
        dtype: c_int,
        data: *mut u8,
        rank: i64,
        sizes as dims: *const i64,
    }
    /// XLA sorts them by name.
    Attributes = ("XLA_FFI_Attrs") {
        header as struct_size: StructHeader,
        count as size: i64,
        kinds as types: *const c_int,
        names: *const c_void,
        values as attrs: *const *const c_void,
    }
    Array = ("XLA_FFI_Array") { dtype: c_int, length as size: usize, start as data: *const i64 }
    /// The start of the FFI's table of functions.
    FfiApi = ("XLA_FFI_Api") {
        header as struct_size: StructHeader,
        version as api_version: FfiVersion,
        internal_api: *const c_void,
        create_error as XLA_FFI_Error_Create: FfiFunction<CreateErrorArgs>,
        error_message as XLA_FFI_Error_GetMessage: *const c_void,
        destroy_error as XLA_FFI_Error_Destroy: unsafe extern "C" fn(*mut DestroyErrorArgs),
        unused as XLA_FFI_Handler_Register: [*const c_void; 8],
        schedule as XLA_FFI_ThreadPool_Schedule: FfiFunction<ScheduleArgs>,
        count_threads as XLA_FFI_ThreadPool_NumThreads: FfiFunction<CountThreadsArgs>,
    }
    CreateErrorArgs = ("XLA_FFI_Error_Create_Args") {
        header as struct_size: StructHeader,
        message: *const c_char,
        code as errc: c_int,
    }
    DestroyErrorArgs = ("XLA_FFI_Error_Destroy_Args") {
        header as struct_size: StructHeader,
        error: *mut c_void,
    }
    ScheduleArgs = ("XLA_FFI_ThreadPool_Schedule_Args") {
        header as struct_size: StructHeader,
        context as ctx: *mut c_void,
        task: unsafe extern "C" fn(*mut c_void),
        data: *mut c_void,
    }
    CountThreadsArgs = ("XLA_FFI_ThreadPool_NumThreads_Args") {
        header as struct_size: StructHeader,
        context as ctx: *mut c_void,
        count as num_threads: *mut i64,
    }
}

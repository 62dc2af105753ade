//! The part of the PJRT C API that opwright calls, laid out as in version 0.81 of `pjrt_c_api.h`.
//!
//! Every function takes a pointer to one struct of arguments, and has a fixed slot in the plugin's
//! table. Since 0.57, minor versions only append fields and slots.

use super::c_layout::{CStruct, c_constants, c_structs};
use opwright_ir::DType;
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

macro_rules! opaque {
    ($($name:ident),*) => {$(
        #[repr(C)]
        pub struct $name([u8; 0]);
    )*};
}

opaque!(Buffer, Client, Device, DeviceDescription, Error, Event, Executable, LoadedExecutable);

/// The first two fields of every struct of the API.
#[repr(C)]
pub struct StructHeader {
    pub struct_size: usize,
    pub extension_start: *mut c_void,
}

impl StructHeader {
    pub fn of<T: CStruct>() -> Self {
        Self { struct_size: T::STRUCT_SIZE, extension_start: null_mut() }
    }
}

/// A pointer and a count, which the C header spells as two fields in a row.
#[repr(C)]
pub struct RawSlice<T> {
    pub start: *const T,
    pub length: usize,
}

impl<T> RawSlice<T> {
    /// # Safety
    /// The elements must stay alive and unchanged for `'a`.
    pub unsafe fn as_slice<'a>(&self) -> &'a [T] {
        if self.start.is_null() {
            return &[];
        }
        // SAFETY: the pointer is not null, and the caller vouches for the elements.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

impl RawSlice<u8> {
    /// # Safety
    /// The bytes must be alive.
    pub unsafe fn to_text(&self) -> String {
        // SAFETY: the bytes are copied before this returns.
        String::from_utf8_lossy(unsafe { self.as_slice() }).into_owned()
    }
}

impl<T> Default for RawSlice<T> {
    fn default() -> Self {
        Self { start: null(), length: 0 }
    }
}

impl<T> From<&[T]> for RawSlice<T> {
    fn from(slice: &[T]) -> Self {
        Self { start: slice.as_ptr(), length: slice.len() }
    }
}

/// Declares structs that begin with a [`StructHeader`], and whose other fields default to zero.
macro_rules! pjrt_structs {
    ($list:ident; $($(#[$meta:meta])* $name:ident = ($c_name:expr) {
        $($field:ident $(as $c_field:ident)?: $type:ty),* $(,)?
    })*) => {
        c_structs! { $list; $($(#[$meta])* $name = ($c_name) {
            header as struct_size: StructHeader, $($field $(as $c_field)?: $type),*
        })* }

        $(impl Default for $name {
            fn default() -> Self {
                Self { header: StructHeader::of::<Self>(), $($field: Default::default()),* }
            }
        })*
    };
}

pjrt_structs! { STRUCTS;
    /// The start of `PJRT_Api`. The functions follow it, up to the header's `struct_size`.
    Table = ("PJRT_Api") { version as pjrt_api_version: ApiVersion }
    ApiVersion = ("PJRT_Api_Version") { major as major_version: c_int, minor as minor_version: c_int }
    /// The start of `value` is a union: a pointer to the elements, or the bits of one number.
    NamedValue = ("PJRT_NamedValue") {
        name: RawSlice<u8>,
        kind as type: c_int,
        value as int64_array_value: RawSlice<i64>,
    }
    PjrtProgram = ("PJRT_Program") { code: RawSlice<u8>, format: RawSlice<u8> }
    /// `tiled` is the larger member of a union. It is valid if `kind` is [`TILED`].
    MemoryLayout = ("PJRT_Buffer_MemoryLayout") { tiled: TiledLayout, kind as type: c_int }
    TiledLayout = ("PJRT_Buffer_MemoryLayout_Tiled") {
        minor_to_major: RawSlice<i64>,
        tile_dims: *const i64,
        tile_dim_sizes: RawSlice<usize>,
    }
    ExecuteOptions = ("PJRT_ExecuteOptions") {
        send_callbacks: *mut c_void,
        recv_callbacks: *mut c_void,
        num_send_ops: usize,
        num_recv_ops: usize,
        launch_id: c_int,
        non_donatable_input_indices: RawSlice<i64>,
        context: *mut c_void,
        call_location: *const u8,
        num_tasks: usize,
        task_ids: *mut c_int,
        incarnation_ids: *mut i64,
    }
}

/// The argument struct of one function. `SLOT` is the index of that function in the table.
pub trait FunctionArgs {
    const SLOT: usize;
}

/// An entry of the table, before it is cast to its function's signature.
pub type FunctionPointer = Option<unsafe extern "C" fn()>;

macro_rules! functions {
    ($($slot:literal $name:ident $fields:tt)*) => {
        pjrt_structs! { ARGUMENT_STRUCTS; $(
            #[allow(non_camel_case_types)]
            $name = (concat!("PJRT_", stringify!($name), "_Args")) $fields
        )* }
        $(impl FunctionArgs for $name { const SLOT: usize = $slot; })*

        /// The slot and the name of each function that a plugin must have.
        pub const REQUIRED: &[(usize, &str)] = &[$(($slot, stringify!($name))),*];
    };
}

functions! {
    0 Error_Destroy { error: *mut Error }
    1 Error_Message { error: *mut Error, message: RawSlice<u8> }
    2 Error_GetCode { error: *mut Error, code: c_int }
    3 Plugin_Initialize {}
    4 Plugin_Attributes { attributes: RawSlice<NamedValue> }
    5 Event_Destroy { event: *mut Event }
    8 Event_Await { event: *mut Event }
    9 Event_OnReady {
        event: *mut Event,
        callback: Option<unsafe extern "C" fn(*mut Error, *mut c_void)>,
        user_arg: *mut c_void,
    }
    10 Client_Create {
        create_options: RawSlice<NamedValue>,
        kv_get_and_put as kv_get_callback: [*mut c_void; 4],
        client: *mut Client,
        kv_try_get as kv_try_get_callback: [*mut c_void; 2],
    }
    11 Client_Destroy { client: *mut Client }
    12 Client_PlatformName { client: *mut Client, name as platform_name: RawSlice<u8> }
    14 Client_PlatformVersion { client: *mut Client, version as platform_version: RawSlice<u8> }
    16 Client_AddressableDevices {
        client: *mut Client,
        devices as addressable_devices: RawSlice<*mut Device>,
    }
    20 Client_Compile {
        client: *mut Client,
        program: *const PjrtProgram,
        compile_options: RawSlice<u8>,
        executable: *mut LoadedExecutable,
    }
    22 Client_BufferFromHostBuffer {
        client: *mut Client,
        data: *const u8,
        element_type as type: c_int,
        dims: RawSlice<i64>,
        byte_strides: RawSlice<i64>,
        host_buffer_semantics: c_int,
        device: *mut Device,
        memory: *mut c_void,
        device_layout: *mut MemoryLayout,
        done_with_host_buffer: *mut Event,
        buffer: *mut Buffer,
    }
    23 DeviceDescription_Id { description as device_description: *mut DeviceDescription, id: c_int }
    26 DeviceDescription_Kind {
        description as device_description: *mut DeviceDescription,
        kind as device_kind: RawSlice<u8>,
    }
    29 Device_GetDescription {
        device: *mut Device,
        description as device_description: *mut DeviceDescription,
    }
    40 Executable_Destroy { executable: *mut Executable }
    49 Executable_Serialize {
        executable: *mut Executable,
        bytes as serialized_bytes: RawSlice<u8>,
        owner as serialized_executable: *mut c_void,
        free as serialized_executable_deleter: Option<unsafe extern "C" fn(*mut c_void)>,
    }
    50 LoadedExecutable_Destroy { executable: *mut LoadedExecutable }
    51 LoadedExecutable_GetExecutable {
        loaded as loaded_executable: *mut LoadedExecutable,
        executable: *mut Executable,
    }
    55 LoadedExecutable_Execute {
        executable: *mut LoadedExecutable,
        options: *mut ExecuteOptions,
        argument_lists: *const *const *mut Buffer,
        num_devices: usize,
        num_args: usize,
        output_lists: *const *mut *mut Buffer,
        device_complete_events: *mut *mut Event,
        execute_device: *mut Device,
    }
    56 Executable_DeserializeAndLoad {
        client: *mut Client,
        bytes as serialized_executable: RawSlice<u8>,
        executable as loaded_executable: *mut LoadedExecutable,
        compile_options as overridden_serialized_compile_options: RawSlice<u8>,
    }
    58 Buffer_Destroy { buffer: *mut Buffer }
    63 Buffer_GetMemoryLayout { buffer: *mut Buffer, layout: MemoryLayout }
    70 Buffer_ToHostBuffer {
        src: *mut Buffer,
        host_layout: *mut MemoryLayout,
        dst: *mut u8,
        dst_size: usize,
        event: *mut Event,
    }
    72 Buffer_ReadyEvent { buffer: *mut Buffer, event: *mut Event }
    74 Buffer_IncreaseExternalReferenceCount { buffer: *mut Buffer }
    75 Buffer_DecreaseExternalReferenceCount { buffer: *mut Buffer }
    76 Buffer_OpaqueDeviceMemoryDataPointer { buffer: *mut Buffer, start as device_memory_ptr: *mut u8 }
    90 Executable_OutputElementTypes {
        executable: *mut Executable,
        types as output_types: RawSlice<c_int>,
    }
    91 Executable_OutputDimensions {
        executable: *mut Executable,
        num_outputs: usize,
        dims: *const i64,
        ranks as dim_sizes: *const usize,
    }
    96 Executable_GetCompiledMemoryStats {
        executable: *mut Executable,
        code_and_arguments as generated_code_size_in_bytes: [i64; 2],
        outputs as output_size_in_bytes: i64,
        aliased as alias_size_in_bytes: i64,
        temporaries as temp_size_in_bytes: i64,
        on_host as host_generated_code_size_in_bytes: [i64; 5],
        peak as peak_memory_in_bytes: i64,
    }
}

c_constants! { CONSTANTS;
    RESOURCE_EXHAUSTED as PJRT_Error_Code_RESOURCE_EXHAUSTED = 8,
    STRING as PJRT_NamedValue_kString = 0,
    INT64 as PJRT_NamedValue_kInt64 = 1,
    INT64_LIST as PJRT_NamedValue_kInt64List = 2,
    FLOAT as PJRT_NamedValue_kFloat = 3,
    BOOL as PJRT_NamedValue_kBool = 4,
    TILED as PJRT_Buffer_MemoryLayout_Type_Tiled = 0,
    IMMUTABLE_UNTIL_TRANSFER_COMPLETES as PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes = 1,
    IMMUTABLE_ZERO_COPY as PJRT_HostBufferSemantics_kImmutableZeroCopy = 2,
}

/// Each dtype's `PJRT_Buffer_Type`.
pub const ELEMENT_TYPES: &[(DType, c_int)] = &[
    (DType::Bool, 1),
    (DType::I8, 2),
    (DType::I16, 3),
    (DType::I32, 4),
    (DType::I64, 5),
    (DType::U8, 6),
    (DType::U16, 7),
    (DType::U32, 8),
    (DType::U64, 9),
    (DType::F16, 10),
    (DType::F32, 11),
    (DType::F64, 12),
    (DType::BF16, 13),
    (DType::C64, 14),
    (DType::C128, 15),
];

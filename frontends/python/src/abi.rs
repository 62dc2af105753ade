//! The types that the bridge and the core exchange, as `bridge/core.h` declares and describes them.

use crate::failure::Failure;
use crate::usage;
use opwright::{Arg, backend::BackendError};
use opwright_ir as ir;
use opwright_runtime::{Error, FallbackCall, Loan, Span};
use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::AtomicU64;

#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "the bridge makes some of these")]
pub enum Tag {
    None,
    Bool,
    Int,
    Float,
    Complex,
    Text,
    List,
    Tensor,
    HostTensor,
    Other,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct FlatValue {
    pub tag: Tag,
    pub dtype: i8,
    pub is_conjugated: bool,
    pub is_negated: bool,
    pub flag: bool,
    pub integer: i64,
    pub real: f64,
    pub imaginary: f64,
    pub data: *mut c_void,
    pub sizes: *const i64,
    pub strides: *const i64,
    pub rank: i64,
    pub offset: i64,
}

impl FlatValue {
    pub const fn of(tag: Tag) -> Self {
        Self {
            tag,
            dtype: 0,
            is_conjugated: false,
            is_negated: false,
            flag: false,
            integer: 0,
            real: 0.0,
            imaginary: 0.0,
            data: ptr::null_mut(),
            sizes: ptr::null(),
            strides: ptr::null(),
            rank: 0,
            offset: 0,
        }
    }
}

#[repr(C)]
pub struct RandomStream {
    pub seed: AtomicU64,
    pub counter: AtomicU64,
}

#[repr(C)]
pub struct CallRequest<'a> {
    pub name: *const c_char,
    pub overload: *const c_char,
    pub values: *const FlatValue,
    pub count: usize,
    pub random: &'a RandomStream,
    pub default_float: i8,
}

#[repr(u8)]
#[derive(Clone, Copy, Default)]
pub enum ReplyStatus {
    #[default]
    Done,
    OnCpu,
    Invalid,
    OutOfRange,
    Unsupported,
    OutOfMemory,
    LinAlg,
}

#[repr(C)]
pub struct RawReply {
    status: ReplyStatus,
    text: *const u8,
    text_length: usize,
    values: *const FlatValue,
    count: usize,
    owner: Box<Reply>,
}

/// What a [`RawReply`] points into.
#[derive(Default)]
pub struct Reply {
    pub status: ReplyStatus,
    pub text: String,
    pub values: Vec<FlatValue>,
    /// What `values` describe.
    #[expect(dead_code, reason = "`values` point into them")]
    pub results: Vec<Arg>,
    /// Under [`ReplyStatus::OnCpu`], the call that the bridge is to carry out.
    pub fallback: Option<FallbackCall>,
    /// After `lend`, the memory that `values` point to.
    pub loans: Vec<Loan>,
    /// That call's range in the profiler.
    #[expect(dead_code, reason = "it ends when it is dropped")]
    pub span: Option<Span>,
}

/// Runs `action` for the bridge, to which nothing may unwind.
pub fn reply(action: impl FnOnce() -> Result<Reply, Error>) -> RawReply {
    let failed = |failure: Failure, status, text| {
        failure.note();
        if matches!(status, ReplyStatus::OutOfMemory) {
            usage::note_out_of_memory();
        }
        Reply { status, text, ..Reply::default() }
    };
    let owner = Box::new(match catch_unwind(AssertUnwindSafe(action)) {
        Ok(Ok(reply)) => reply,
        Ok(Err(error)) => failed(Failure::of(&error), status_of(&error), text_of(&error)),
        Err(_) => failed(
            Failure::Other,
            ReplyStatus::Invalid,
            "opwright panicked, which is a bug in it.".into(),
        ),
    });
    let (text, values) = (&owner.text, &owner.values);
    RawReply {
        status: owner.status,
        text: text.as_ptr(),
        text_length: text.len(),
        values: values.as_ptr(),
        count: values.len(),
        owner,
    }
}

/// What refused a call or failed a check.
pub fn cause_of(error: &Error) -> Option<&ir::Error> {
    match error {
        Error::Op(error) => Some(&error.cause),
        Error::Tensor(cause) => Some(cause),
        _ => None,
    }
}

pub fn status_of(error: &Error) -> ReplyStatus {
    match (error, cause_of(error)) {
        (Error::Backend(BackendError::OutOfMemory(_)), _) => ReplyStatus::OutOfMemory,
        (_, Some(ir::Error::OutOfRange(_))) => ReplyStatus::OutOfRange,
        (_, Some(ir::Error::Unsupported(_))) => ReplyStatus::Unsupported,
        (_, Some(ir::Error::OutOfMemory(_))) => ReplyStatus::OutOfMemory,
        (_, Some(ir::Error::LinAlg(_))) => ReplyStatus::LinAlg,
        _ => ReplyStatus::Invalid,
    }
}

/// Lightning's search for a batch size knows a lack of memory only by PyTorch's words for it.
pub fn text_of(error: &Error) -> String {
    match status_of(error) {
        ReplyStatus::OutOfMemory => {
            format!(
                "{error}\nOn the CPU, PyTorch says \"DefaultCPUAllocator: can't allocate memory\"."
            )
        }
        _ => error.to_string(),
    }
}

/// # Safety
/// Unless `length` is 0, `start` must point to that many items, which outlive `'a`.
pub unsafe fn slice<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: as the caller promises. C++ may give a null pointer for nothing, which Rust forbids.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}

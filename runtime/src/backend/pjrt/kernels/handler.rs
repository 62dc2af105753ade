//! The FFI handlers that XLA calls for our custom calls. They unpack the call, and lend XLA's
//! thread pool to the kernel.

use super::abi::{self, CallFrame};
use crate::backend::pjrt::ffi::{RawSlice, StructHeader};
use opwright_kernels::{Call, ElementType, Operand, Output, Threads};
use std::ffi::{CString, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

/// # Safety
/// `frame` must be a call from XLA.
pub unsafe extern "C" fn kernel(frame: *mut CallFrame) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe { answer(frame, |frame| run(frame)) }
}

/// Does nothing, since the result aliases the operand. The call is opaque to XLA, which therefore
/// stores the value and does not recompute it.
///
/// # Safety
/// `frame` must be a call from XLA.
pub unsafe extern "C" fn store(frame: *mut CallFrame) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe {
        answer(frame, |frame| match (listed(&frame.operands), listed(&frame.results)) {
            (&[operand], &[result]) if (*operand).data == (*result).data => Ok(()),
            _ => Err("a value was not stored in place".to_owned()),
        })
    }
}

/// Copies each element of the operand to a result of its own.
///
/// # Safety
/// `frame` must be a call from XLA.
pub unsafe extern "C" fn unpack(frame: *mut CallFrame) -> *mut c_void {
    // SAFETY: the caller's promise. Each result is seen to hold one of the operand's elements.
    unsafe {
        answer(frame, |frame| {
            let unfit =
                || "only a vector can be unpacked, to one number for each element".to_owned();
            let (&[vector], numbers) = (listed(&frame.operands), listed(&frame.results)) else {
                return Err(unfit());
            };
            let abi::FfiBuffer { dtype, data, rank, sizes, .. } = *vector;
            let width =
                abi::NUMBER_WIDTHS.iter().find(|(code, _)| *code == dtype).ok_or_else(unfit)?.1;
            let fits =
                |&number: &*const abi::FfiBuffer| (*number).dtype == dtype && (*number).rank == 0;
            if rank != 1 || *sizes != numbers.len() as i64 || !numbers.iter().all(fits) {
                return Err(unfit());
            }
            for (index, &number) in numbers.iter().enumerate() {
                let element = data.add(index * width);
                (*number).data.copy_from_nonoverlapping(element, width);
            }
            Ok(())
        })
    }
}

/// # Safety
/// The argument must come from a call frame of XLA's.
unsafe fn listed(list: &abi::FfiBuffers) -> &[*const abi::FfiBuffer] {
    // SAFETY: the count is that of XLA's array.
    unsafe { RawSlice { start: list.buffers, length: list.count as usize }.as_slice() }
}

/// Answers XLA's query for the handler's metadata, or else calls `work`. Returns an error, or null.
///
/// # Safety
/// `frame` must be a call from XLA.
unsafe fn answer(
    frame: *mut CallFrame,
    work: impl FnOnce(&CallFrame) -> Result<(), String>,
) -> *mut c_void {
    // SAFETY: the frame and all that it points to live until this returns.
    unsafe {
        let frame = &*frame;
        let extension = frame.header.extension_start.cast::<abi::MetadataExtension>();
        if !extension.is_null() && (*extension).base.kind == abi::METADATA_EXTENSION {
            let metadata = (*extension).metadata;
            let (header, [major, minor]) = (StructHeader::of::<abi::FfiVersion>(), abi::VERSION);
            (*metadata).version = abi::FfiVersion { header, major, minor };
            (*metadata).traits = 0;
            return null_mut();
        }
        let message = match catch_unwind(AssertUnwindSafe(|| work(frame))) {
            Ok(Ok(())) => return null_mut(),
            Ok(Err(message)) => message,
            Err(_) => "a kernel failed".to_owned(),
        };
        let message = CString::new(message).unwrap_or_default();
        let header = StructHeader::of::<abi::CreateErrorArgs>();
        ((*frame.api).create_error)(&mut abi::CreateErrorArgs {
            header,
            message: message.as_ptr(),
            code: abi::INTERNAL,
        })
    }
}

/// # Safety
/// `frame` must be a call from XLA, to execute.
unsafe fn run(frame: &CallFrame) -> Result<(), String> {
    let unfit = || "a kernel takes a name, a plan and tensors of opwright's dtypes".to_owned();
    // SAFETY: the counts are those of XLA's arrays. It gives a result memory that nothing else uses.
    unsafe {
        let (kernel, plan) = attributes(&frame.attributes).ok_or_else(unfit)?;
        let operands = buffers(&frame.operands, |ty, at, count| Operand::from_raw(ty, at, count));
        let results = buffers(&frame.results, |ty, at, count| Output::from_raw(ty, at, count));
        let (operands, results) = &mut operands.zip(results).ok_or_else(unfit)?;
        let call = Call { plan, operands, results, threads: &XlaThreadPool(frame) };
        opwright_kernels::run(kernel, call).map_err(|error| error.to_string())
    }
}

/// # Safety
/// The argument must come from a call frame of XLA's.
unsafe fn attributes(attributes: &abi::Attributes) -> Option<(&str, &[i64])> {
    // SAFETY: each value has the type that its kind says.
    unsafe {
        let kinds = RawSlice { start: attributes.kinds, length: attributes.count as usize };
        let [abi::STRING, abi::ARRAY] = kinds.as_slice() else { return None };
        let [kernel, plan] = *attributes.values.cast::<[*const c_void; 2]>();
        let (kernel, plan) = (&*kernel.cast::<RawSlice<u8>>(), &*plan.cast::<abi::Array>());
        let numbers = (plan.dtype == abi::I64)
            .then_some(RawSlice { start: plan.start, length: plan.length })?;
        Some((str::from_utf8(kernel.as_slice()).ok()?, numbers.as_slice()))
    }
}

/// What `wrap` makes of each buffer's type, start and number of elements, if the kernels know the types.
///
/// # Safety
/// The list must come from a call frame of XLA's.
unsafe fn buffers<T>(
    list: &abi::FfiBuffers,
    wrap: impl Fn(ElementType, *mut u8, usize) -> T,
) -> Option<Vec<T>> {
    // SAFETY: the rank is the length of XLA's array.
    unsafe {
        let each = listed(list).iter().map(|&buffer| {
            let abi::FfiBuffer { dtype, data, rank, sizes, .. } = *buffer;
            let sizes = RawSlice { start: sizes, length: rank as usize };
            Some(wrap(
                element_type(dtype)?,
                data,
                sizes.as_slice().iter().product::<i64>() as usize,
            ))
        });
        each.collect()
    }
}

fn element_type(dtype: c_int) -> Option<ElementType> {
    Some(match dtype {
        abi::PRED => ElementType::Bool,
        abi::I8 | abi::U8 => ElementType::Int8,
        abi::I16 | abi::U16 => ElementType::Int16,
        abi::I32 | abi::U32 => ElementType::Int32,
        abi::I64 | abi::U64 => ElementType::Int64,
        abi::F16 => ElementType::F16,
        abi::BF16 => ElementType::BF16,
        abi::F32 => ElementType::F32,
        abi::F64 => ElementType::F64,
        abi::C64 => ElementType::C64,
        abi::C128 => ElementType::C128,
        _ => return None,
    })
}

/// XLA's own thread pool. The kernels share it, so that they never compete with XLA for a core.
struct XlaThreadPool<'a>(&'a CallFrame);

impl XlaThreadPool<'_> {
    /// Calls a function of the interface, and says whether it succeeded.
    ///
    /// # Safety
    /// `call` must give null or an error of the interface.
    unsafe fn succeeds(&self, call: impl FnOnce(&abi::FfiApi) -> *mut c_void) -> bool {
        // SAFETY: the table lives for good, and the error is ours to destroy.
        unsafe {
            let api = &*self.0.api;
            let error = call(api);
            if !error.is_null() {
                let header = StructHeader::of::<abi::DestroyErrorArgs>();
                (api.destroy_error)(&mut abi::DestroyErrorArgs { header, error });
            }
            error.is_null()
        }
    }
}

type Job = Box<dyn FnOnce() + Send>;

impl Threads for XlaThreadPool<'_> {
    fn count(&self) -> usize {
        let (mut count, header) = (1, StructHeader::of::<abi::CountThreadsArgs>());
        let mut arguments =
            abi::CountThreadsArgs { header, context: self.0.context, count: &mut count };
        // SAFETY: the context is that of the call under way.
        unsafe { self.succeeds(|api| (api.count_threads)(&mut arguments)) };
        opwright_interpreter::thread_limit().min(count as usize)
    }

    fn spawn(&self, task: Job, _: f64) {
        unsafe extern "C" fn start(task: *mut c_void) {
            // SAFETY: XLA calls this once, with the box below.
            unsafe { Box::from_raw(task.cast::<Job>())() }
        }
        let (data, header) =
            (Box::into_raw(Box::new(task)), StructHeader::of::<abi::ScheduleArgs>());
        let mut arguments =
            abi::ScheduleArgs { header, context: self.0.context, task: start, data: data.cast() };
        // SAFETY: the context is that of the call under way. A task that is refused stays ours.
        unsafe {
            if !self.succeeds(|api| (api.schedule)(&mut arguments)) {
                drop(Box::from_raw(data));
            }
        }
    }
}

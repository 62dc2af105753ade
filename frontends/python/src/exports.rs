//! The functions that the bridge calls, in the table that `bridge/core.h` declares.
//!
//! Their pointers and references must be as that header describes them. Only the bridge calls them.

use crate::abi::{CallRequest, FlatValue, RawReply, Reply, Tag, reply, slice};
use crate::autocast::{self, RawCasting};
use crate::handle::Handle;
use crate::profiler::{self, ProfilerHooks};
use crate::usage::{self, RawUsage};
use crate::{call, convert, device, registry, schemas};
use opwright_ir as ir;
use opwright_runtime::Access;
use std::ffi::{CStr, c_char, c_void};
use std::time::Duration;

#[repr(C)]
pub struct Core {
    call: unsafe extern "C" fn(&CallRequest) -> RawReply,
    autocast: unsafe extern "C" fn(
        *const c_char,
        *const c_char,
        i8,
        *const i8,
        usize,
        &mut RawCasting,
    ) -> RawReply,
    reads_offset: unsafe extern "C" fn(*const c_char) -> bool,
    note_schema: unsafe extern "C" fn(*const c_char, bool),
    confirm_fallback: unsafe extern "C" fn(&Reply, *const FlatValue, usize) -> RawReply,
    count_fallback: extern "C" fn(&Reply, f64, u64),
    allocate: extern "C" fn(i64) -> RawReply,
    resize: extern "C" fn(&Handle, i64) -> RawReply,
    release: extern "C" fn(Box<Handle>),
    upload: unsafe extern "C" fn(&FlatValue, *const u8, bool) -> RawReply,
    download: unsafe extern "C" fn(*const FlatValue, usize, *const *mut c_void) -> RawReply,
    lend: unsafe extern "C" fn(*const FlatValue, usize) -> RawReply,
    repay: extern "C" fn(&Reply) -> RawReply,
    sync: extern "C" fn() -> RawReply,
    device_index: extern "C" fn() -> i8,
    name_device_index: extern "C" fn(i8),
    device_count: extern "C" fn() -> i64,
    usage: extern "C" fn() -> RawUsage,
    reset_peaks: extern "C" fn(),
    reset_totals: extern "C" fn(),
    memory_info: extern "C" fn(&mut [u64; 2]) -> RawReply,
    set_profiler: extern "C" fn(&'static ProfilerHooks),
    empty_cache: extern "C" fn(),
    set_threads: extern "C" fn(usize),
    drop_reply: extern "C" fn(Box<Reply>),
}

pub static CORE: Core = Core {
    call,
    autocast,
    reads_offset,
    note_schema,
    confirm_fallback,
    count_fallback,
    allocate,
    resize,
    release,
    upload,
    download,
    lend,
    repay,
    sync,
    device_index: device::index,
    name_device_index: device::name_index,
    device_count: device::count,
    usage: usage::read,
    reset_peaks: usage::reset_peaks,
    reset_totals: usage::reset_totals,
    memory_info,
    set_profiler: profiler::set_profiler,
    empty_cache,
    set_threads,
    drop_reply,
};

/// # Safety
/// `start` must point to text that ends with a zero, and outlives `'a`.
unsafe fn text<'a>(start: *const c_char) -> &'a str {
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(start) }.to_str().unwrap_or_default()
}

unsafe extern "C" fn call(request: &CallRequest) -> RawReply {
    // SAFETY: the names are those of the op's schema, which end with a zero, and `values` is the
    // bridge's vector of `count`. All outlive this call.
    let (name, overload, values) = unsafe {
        (text(request.name), text(request.overload), slice(request.values, request.count))
    };
    reply(|| {
        let default_float = convert::dtype(request.default_float.into())?;
        ir::with_default_float(default_float, || call::call(name, overload, values, request.random))
    })
}

unsafe extern "C" fn autocast(
    name: *const c_char,
    overload: *const c_char,
    low: i8,
    dtypes: *const i8,
    count: usize,
    casting: &mut RawCasting,
) -> RawReply {
    // SAFETY: as in `call`.
    let (name, overload, dtypes) = unsafe { (text(name), text(overload), slice(dtypes, count)) };
    reply(|| {
        *casting = autocast::casting(&call::full_name(name, overload), low, dtypes)?;
        Ok(Reply::default())
    })
}

unsafe extern "C" fn reads_offset(schema: *const c_char) -> bool {
    // SAFETY: the bridge gives the text of a `std::string`, which it holds during this call.
    registry::reads_offset(unsafe { text(schema) })
}

unsafe extern "C" fn note_schema(schema: *const c_char, is_composite: bool) {
    // SAFETY: as in `reads_offset`.
    schemas::note(unsafe { text(schema) }, is_composite);
}

unsafe extern "C" fn confirm_fallback(
    to: &Reply,
    results: *const FlatValue,
    count: usize,
) -> RawReply {
    // SAFETY: `results` is the bridge's vector of `count`, which it holds during this call.
    let results = unsafe { slice(results, count) };
    reply(|| {
        let types: Vec<_> =
            results.iter().map(FlatValue::result_type).collect::<ir::Result<_>>()?;
        to.fallback.iter().try_for_each(|fallback| fallback.confirm(&types))?;
        Ok(Reply::default())
    })
}

extern "C" fn count_fallback(to: &Reply, seconds: f64, bytes: u64) {
    if let (Some(fallback), Some(runtime)) = (&to.fallback, device::started()) {
        fallback.count(runtime, Duration::from_secs_f64(seconds), bytes);
    }
}

extern "C" fn allocate(bytes: i64) -> RawReply {
    reply(|| {
        let data = Handle::leak(&device::runtime()?.allocate(bytes)?);
        Ok(Reply {
            values: vec![FlatValue { data, ..FlatValue::of(Tag::Tensor) }],
            ..Reply::default()
        })
    })
}

extern "C" fn resize(handle: &Handle, bytes: i64) -> RawReply {
    reply(|| {
        device::runtime()?.resize_storage(&handle.tensor, bytes)?;
        handle.set_bytes(bytes);
        Ok(Reply::default())
    })
}

extern "C" fn release(_: Box<Handle>) {}

extern "C" fn drop_reply(_: Box<Reply>) {}

unsafe extern "C" fn upload(target: &FlatValue, elements: *const u8, is_weight: bool) -> RawReply {
    reply(|| {
        let (runtime, target) = (device::current()?, target.tensor()?);
        // SAFETY: the bridge has cast and expanded the source to the target's dtype and sizes, and
        // made it contiguous.
        let elements = unsafe { convert::host_copy(&target, elements) }?;
        let source =
            if is_weight { runtime.upload_weight(elements)? } else { runtime.upload(elements)? };
        runtime.assign(&target, &source)?;
        Ok(Reply::default())
    })
}

unsafe extern "C" fn download(
    tensors: *const FlatValue,
    count: usize,
    destinations: *const *mut c_void,
) -> RawReply {
    // SAFETY: both are vectors of `count` items, which the bridge holds during this call.
    let (tensors, destinations) = unsafe { (slice(tensors, count), slice(destinations, count)) };
    reply(|| {
        let tensors: Vec<_> = tensors.iter().map(FlatValue::tensor).collect::<ir::Result<_>>()?;
        device::current()?.show_all(&tensors, |place, bytes| {
            let destination = destinations[place].cast::<u8>();
            if !bytes.is_empty() {
                // SAFETY: the destination is a contiguous CPU tensor with the dtype and sizes of its
                // tensor, so it is as long. Its memory is PyTorch's, and that of `bytes` is not.
                unsafe { destination.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            }
        })?;
        Ok(Reply::default())
    })
}

unsafe extern "C" fn lend(tensors: *const FlatValue, count: usize) -> RawReply {
    // SAFETY: it is a vector of `count` items, which the bridge holds during this call.
    let tensors = unsafe { slice(tensors, count) };
    reply(|| {
        let access = |value: &FlatValue| match value.integer {
            0 => Access::Read,
            1 => Access::Update,
            _ => Access::Replace,
        };
        let tensors = tensors.iter().map(|value| Ok((value.tensor()?, access(value))));
        let loans = device::current()?.lend(&tensors.collect::<ir::Result<Vec<_>>>()?)?;
        let at =
            |start: *mut u8| FlatValue { data: start.cast(), ..FlatValue::of(Tag::HostTensor) };
        let values = loans.iter().map(|loan| at(loan.start())).collect();
        Ok(Reply { values, loans, ..Reply::default() })
    })
}

extern "C" fn repay(lent: &Reply) -> RawReply {
    reply(|| {
        let runtime = device::runtime()?;
        lent.loans.iter().try_for_each(|loan| runtime.repay(loan))?;
        Ok(Reply::default())
    })
}

extern "C" fn memory_info(free_and_total: &mut [u64; 2]) -> RawReply {
    reply(|| {
        let unknown =
            || ir::Error::Unsupported("The size of this device's memory is unknown.".into());
        *free_and_total = device::runtime()?.memory_info().ok_or_else(unknown)?;
        Ok(Reply::default())
    })
}

extern "C" fn empty_cache() {
    usage::note_reserved();
    device::started().inspect(|runtime| runtime.release_memory());
}

extern "C" fn set_threads(count: usize) {
    opwright_runtime::set_thread_limit(count);
}

extern "C" fn sync() -> RawReply {
    reply(|| device::runtime()?.sync().map(|()| Reply::default()))
}

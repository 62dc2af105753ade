//! Redirects one loaded library's calls of a C function, by patching its global offset table.
#![allow(unsafe_code)]

use elf::ElfStream;
use elf::abi::{PF_W, PT_GNU_RELRO, PT_LOAD};
use elf::endian::NativeEndian;
use libc::{Dl_info, c_void};
use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// A function's name, its address, and the address of what replaces it.
pub type ImportPatch<'a> = (&'a str, [*mut c_void; 2]);

/// Applies all the patches, or else none of them and returns `None`.
///
/// # Safety
/// The library that contains the address `inside` must never be unloaded, and its file must be
/// unchanged. Each replacement must be interchangeable with its original: for example, a block that
/// the original allocated may reach the replacement of `free`.
pub unsafe fn substitute(inside: *const c_void, all: &[ImportPatch]) -> Option<()> {
    // Ask the loader for the file: a plugin can be a shim that returns another library's functions.
    let Dl_info { dli_fbase: base, dli_fname: name, .. } = library_of(inside)?;
    // SAFETY: the loader keeps the name for as long as the library.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes());
    let mut library = ElfStream::<NativeEndian, _>::open_stream(File::open(path).ok()?).ok()?;
    let mut changes = Vec::new();
    for &(name, [original, replacement]) in all {
        let entry = base.wrapping_byte_add(writable_entry(&mut library, name)? as usize);
        (library_of(entry)?.dli_fbase == base).then_some(())?;
        // SAFETY: the entry is an aligned, writable word of the library.
        let entry = unsafe { AtomicPtr::from_ptr(entry.cast::<*mut c_void>()) };
        // With lazy binding, an entry points into the library until its first call. Any other
        // address but the original's means that someone else has patched it.
        let current = entry.load(Relaxed);
        (current == original || library_of(current)?.dli_fbase == base).then_some(())?;
        changes.push((entry, replacement));
    }
    changes.into_iter().for_each(|(entry, replacement)| entry.store(replacement, Relaxed));
    Some(())
}

fn library_of(address: *const c_void) -> Option<Dl_info> {
    let mut found = MaybeUninit::uninit();
    // SAFETY: it takes any address, and fills `found` in if it succeeds.
    unsafe { (libc::dladdr(address, found.as_mut_ptr()) != 0).then(|| found.assume_init()) }
}

/// Where the library keeps the address of this function, unless the loader protects that.
fn writable_entry(library: &mut ElfStream<NativeEndian, File>, name: &str) -> Option<u64> {
    let imports = *library.section_header_by_name(".rela.plt").ok()??;
    let imports: Vec<_> = library.section_data_as_relas(&imports).ok()?.collect();
    let (symbols, names) = library.dynamic_symbol_table().ok()??;
    let name_of = |symbol: u32| names.get(symbols.get(symbol as usize).ok()?.st_name as usize).ok();
    let entry = imports.iter().find(|import| name_of(import.r_sym) == Some(name))?.r_offset;
    let is_in = |kind: u32, flags: u32| {
        let mut segments = library.segments().iter().filter(|segment| segment.p_type == kind);
        segments.any(|each| {
            each.p_flags & flags == flags && entry.wrapping_sub(each.p_vaddr) < each.p_memsz
        })
    };
    (entry.is_multiple_of(8) && is_in(PT_LOAD, PF_W) && !is_in(PT_GNU_RELRO, 0)).then_some(entry)
}

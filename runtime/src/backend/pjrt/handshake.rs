//! Opens a plugin's library, and checks that it and opwright understand each other.

use super::api::{PjrtApi, PjrtStatus, call};
use super::{ffi, kernels};
use crate::backend::BackendError;
use parking_lot::Mutex;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Once};

/// The oldest version of the C API to accept, which is the last to have rearranged the table.
const OLDEST_API: [i64; 2] = [0, 57];

/// The version of StableHLO whose ops and syntax opwright's modules keep to.
const STABLEHLO: [i64; 3] = [1, 4, 0];

/// A plugin that has passed the handshake, and is initialised.
#[derive(Clone)]
pub struct Plugin {
    pub api: PjrtApi,
    pub api_version: String,
    /// The oldest and the newest StableHLO that it reads, if it says.
    pub stablehlo_versions: Option<(String, String)>,
    /// Whether it was given opwright's own kernels.
    pub has_kernels: bool,
    /// Guards the set-up that is done once for each library, and that needs a client to tell the
    /// platform.
    pub first_client: Arc<Once>,
}

impl Plugin {
    /// Loads the plugin at `path`, which stays loaded for good.
    pub fn open(path: &Path) -> Result<Self, BackendError> {
        // A plugin is initialised once, however many paths lead to it, so the key is its table.
        static OPENED: Mutex<Vec<(usize, Plugin)>> = Mutex::new(Vec::new());
        let mut opened = OPENED.lock();
        let table = load_table(path)?;
        if let Some((_, plugin)) = opened.iter().find(|(address, _)| *address == table.addr()) {
            return Ok(plugin.clone());
        }
        // SAFETY: the table came from `GetPjrtApi`, of a library that is never unloaded.
        let plugin = unsafe { Self::shake_hands(path, table) }?;
        opened.push((table.addr(), plugin.clone()));
        Ok(plugin)
    }

    /// # Safety
    /// `table` must point to a `PJRT_Api` of any version, which lives for good.
    unsafe fn shake_hands(path: &Path, table: *const ffi::Table) -> Result<Self, BackendError> {
        // SAFETY: every version of the table begins with these fields.
        let ffi::Table { header, version } = unsafe { &*table };
        let version = [version.major, version.minor].map(i64::from);
        let (found, needed) = (dotted(&version), dotted(&OLDEST_API));
        if version[0] != OLDEST_API[0] || version < OLDEST_API {
            return Err(BackendError::ApiVersion { path: path.into(), found, needed });
        }
        let bytes = header.struct_size.saturating_sub(size_of::<ffi::Table>());
        let length = bytes / size_of::<ffi::FunctionPointer>();
        // SAFETY: the functions fill the rest of the size that the table states.
        let slots = unsafe { std::slice::from_raw_parts(table.add(1).cast(), length) };
        let api = PjrtApi::new(slots).map_err(|function| BackendError::MissingFunction {
            path: path.into(),
            function,
            found,
            needed,
        })?;

        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        // SAFETY: a plugin is never unloaded, and this follows its load.
        unsafe {
            crate::backend::denormals::keep_in(api.address());
            super::threads::limit_cores_of(api.address());
        }

        let cannot_start =
            |status: PjrtStatus| BackendError::Start { path: path.into(), reason: status.message };
        // SAFETY: there are no arguments.
        unsafe { call!(api, Plugin_Initialize {}) }.map_err(cannot_start)?;
        let stablehlo_versions = match stablehlo_range(api).map_err(cannot_start)? {
            Some((oldest, newest)) if !(oldest..=newest).contains(&STABLEHLO.as_slice()) => {
                let [oldest, newest, needed] = [oldest, newest, &STABLEHLO].map(dotted);
                let path = path.into();
                return Err(BackendError::StableHloVersion { path, oldest, newest, needed });
            }
            range => range.map(|(oldest, newest)| (dotted(oldest), dotted(newest))),
        };
        // SAFETY: the list is this plugin's.
        let has_kernels = unsafe { kernels::register(api, header.extension_start) };
        let (api_version, first_client) = (dotted(&version), Arc::new(Once::new()));
        Ok(Self { api, api_version, stablehlo_versions, has_kernels, first_client })
    }
}

fn load_table(path: &Path) -> Result<*const ffi::Table, BackendError> {
    let not_found = |error: io::Error| BackendError::PluginNotFound {
        path: path.into(),
        reason: error.to_string(),
    };
    let not_a_library = |reason| BackendError::NotALibrary { path: path.into(), reason };
    // Given a bare file name, the loader would search the system's folders instead.
    let absolute = std::path::absolute(path).map_err(not_found)?;
    if is_cut_short(&absolute).map_err(not_found)? {
        return Err(not_a_library("the file is cut short".into()));
    }
    // SAFETY: this runs the library's initialisers, which whoever names a plugin has to trust.
    let library = unsafe { libloading::Library::new(&absolute) };
    // XLA's threads and exit handlers outlive every client, so its code has to stay.
    let library = std::mem::ManuallyDrop::new(library.map_err(|e| not_a_library(e.to_string()))?);
    // SAFETY: PJRT gives `GetPjrtApi` this signature.
    let table = unsafe {
        library.get::<unsafe extern "C" fn() -> *const ffi::Table>(b"GetPjrtApi").map(|get| get())
    };
    table
        .ok()
        .filter(|table| !table.is_null())
        .ok_or(BackendError::NotAPlugin { path: path.into() })
}

/// Whether this is a 64-bit ELF file that ends before its section headers do, as an interrupted
/// copy does. The loader would map it all the same, and die of SIGBUS.
fn is_cut_short(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let mut header = Vec::new();
    (&file).take(64).read_to_end(&mut header)?;
    if header.len() < 64 || !header.starts_with(b"\x7fELF\x02\x01") {
        return Ok(false);
    }
    let field = |bytes: &[u8]| bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
    let [offset, size, count] = [0x28..0x30, 0x3a..0x3c, 0x3c..0x3e].map(|at| field(&header[at]));
    Ok(file.metadata()?.len() < offset.saturating_add(size * count))
}

type VersionNumbers = &'static [i64];

fn stablehlo_range(api: PjrtApi) -> Result<Option<(VersionNumbers, VersionNumbers)>, PjrtStatus> {
    // SAFETY: the attributes live as long as the process.
    let attributes = unsafe { call!(api, Plugin_Attributes {})?.attributes.as_slice() };
    let version = |name: &str| {
        let mut lists = attributes.iter().filter(|attribute| attribute.kind == ffi::INT64_LIST);
        // SAFETY: so do their names and values, and the kind says that the value is a list.
        unsafe {
            Some(lists.find(|list| list.name.as_slice() == name.as_bytes())?.value.as_slice())
        }
    };
    Ok(version("stablehlo_minimum_version").zip(version("stablehlo_current_version")))
}

fn dotted(version: &[i64]) -> String {
    version.iter().map(i64::to_string).collect::<Vec<_>>().join(".")
}

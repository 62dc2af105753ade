//! A plugin's client: its devices, and the runs that it has in flight.

use super::api::{PjrtApi, PjrtStatus, call};
use super::ffi;
use crate::backend::process::{Permit, WaitGroup};
use crate::backend::xla_flags::{self, Flag};
use crate::backend::{ClientOption, ClientOptions};
use std::sync::Arc;

/// Buffers and executables hold their client, so it is destroyed after them.
pub struct Client {
    pub api: PjrtApi,
    pub handle: *mut ffi::Client,
    pub platform: String,
    pub platform_version: String,
    pub devices: Vec<PjrtDevice>,
    /// Which of them runs everything.
    pub chosen: usize,
    /// What it compiles with.
    pub flags: Vec<Flag>,
    runs: Arc<WaitGroup>,
}

pub struct PjrtDevice {
    pub handle: *mut ffi::Device,
    pub id: u64,
    pub kind: String,
}

// SAFETY: PJRT's clients and devices are thread-safe.
unsafe impl Send for Client {}
// SAFETY: as above.
unsafe impl Sync for Client {}

impl Client {
    pub fn create(api: PjrtApi, options: &ClientOptions) -> Result<Self, PjrtStatus> {
        let options: Vec<_> = options.0.iter().map(|(name, value)| named(name, value)).collect();
        let create_options = options.as_slice().into();
        // SAFETY: the options outlive the call, and the callbacks may be absent.
        let client = unsafe { call!(api, Client_Create { create_options }) }?.client;
        let mut this = Self {
            api,
            handle: client,
            platform: String::new(),
            platform_version: String::new(),
            devices: Vec::new(),
            chosen: 0,
            flags: Vec::new(),
            runs: Arc::new(WaitGroup::new()),
        };
        // SAFETY: the client is alive, and owns the devices, descriptions and strings.
        unsafe {
            this.platform = call!(api, Client_PlatformName { client })?.name.to_text();
            this.platform_version =
                call!(api, Client_PlatformVersion { client })?.version.to_text();
            for &device in call!(api, Client_AddressableDevices { client })?.devices.as_slice() {
                let description = call!(api, Device_GetDescription { device })?.description;
                let kind = call!(api, DeviceDescription_Kind { description })?.kind.to_text();
                let id = call!(api, DeviceDescription_Id { description })?.id as u64;
                this.devices.push(PjrtDevice { handle: device, id, kind });
            }
        }
        this.flags = xla_flags::for_platform(&this.platform);
        Ok(this)
    }

    /// It must have one.
    pub fn device(&self) -> &PjrtDevice {
        &self.devices[self.chosen % self.devices.len()]
    }

    pub fn is_cpu(&self) -> bool {
        self.platform == "cpu"
    }

    /// Counts a run as in flight until the result is dropped.
    pub fn begin_run(&self, permit: Permit) -> RunGuard {
        self.runs.begin();
        RunGuard { runs: self.runs.clone(), _permit: permit }
    }
}

/// An option as PJRT takes it, which points into the arguments.
fn named(name: &str, value: &ClientOption) -> ffi::NamedValue {
    let number =
        |bits: usize| ffi::RawSlice { start: std::ptr::without_provenance(bits), length: 1 };
    let (kind, value) = match value {
        ClientOption::Bool(flag) => (ffi::BOOL, number(usize::from(*flag))),
        ClientOption::Int(int) => (ffi::INT64, number(*int as usize)),
        ClientOption::Float(float) => (ffi::FLOAT, number(float.to_bits() as usize)),
        ClientOption::Ints(list) => (ffi::INT64_LIST, list.as_slice().into()),
        ClientOption::Text(text) => {
            (ffi::STRING, ffi::RawSlice { start: text.as_ptr().cast(), length: text.len() })
        }
    };
    ffi::NamedValue { name: name.as_bytes().into(), kind, value, ..Default::default() }
}

impl Drop for Client {
    fn drop(&mut self) {
        let Ok(_permit) = Permit::acquire() else { return };
        self.runs.wait();
        // SAFETY: its buffers and executables are gone, and its runs have ended.
        let _ = unsafe { call!(self.api, Client_Destroy { client: self.handle }) };
    }
}

/// A run in flight, which holds up both the client's destruction and the process's exit.
///
/// It does not own the client: it is dropped on one of the threads that the client joins.
pub struct RunGuard {
    runs: Arc<WaitGroup>,
    _permit: Permit,
}

impl Drop for RunGuard {
    fn drop(&mut self) {
        self.runs.end();
    }
}

//! Keeps the CPU plugin from starting more threads than the process's limit allows.
//!
//! It has a thread for each core or for each device, whichever is more, and four devices unless it
//! is told otherwise. On two cores, the surplus threads spin while the others wait for a core.

use super::client::Client;
use crate::backend::{ClientOption, ClientOptions};
use opwright_interpreter::thread_limit;
use parking_lot::Mutex;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::os::fd::{AsFd, AsRawFd};

const DEVICE_COUNT: &str = "cpu_device_count";

/// Makes the plugin count no more cores than the limit. It sizes its pool and splits its loops by that
/// count, and has no option for it.
///
/// # Safety
/// The library that contains the address `inside` must never be unloaded, and its file must be unchanged.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub unsafe fn limit_cores_of(inside: *const libc::c_void) {
    unsafe extern "C" {
        /// What `CPU_COUNT` calls.
        fn __sched_cpucount(bytes: usize, set: *const libc::cpu_set_t) -> libc::c_int;
    }
    unsafe extern "C" fn count(bytes: usize, set: *const libc::cpu_set_t) -> libc::c_int {
        // SAFETY: the caller's arguments are those of the original.
        unsafe { __sched_cpucount(bytes, set) }
            .min(thread_limit().try_into().unwrap_or(libc::c_int::MAX))
    }
    // SAFETY: the substitute has the signature of its original, and calls it.
    _ = unsafe {
        crate::backend::imports::substitute(
            inside,
            &[("__sched_cpucount", [__sched_cpucount as _, count as _])],
        )
    };
}

/// Whether its devices are those that the CPU plugin makes unasked, which all mean the same cores.
pub fn has_spare_devices(client: &Client, options: &ClientOptions) -> bool {
    client.is_cpu() && !options.0.contains_key(DEVICE_COUNT)
}

/// Replaces `client` by one with a single device, if it has more devices than may have threads and
/// the user did not set their number.
pub fn fitted_to_cores(client: Client, options: &ClientOptions) -> Client {
    let cores =
        std::thread::available_parallelism().map_or(usize::MAX, usize::from).min(thread_limit());
    if !has_spare_devices(&client, options) || client.devices.len() <= cores {
        return client;
    }
    let mut options = options.clone();
    options.0.extend([(DEVICE_COUNT.to_owned(), ClientOption::Int(1))]);
    let fitted = without_its_log(|| Client::create(client.api, &options));
    fitted.ok().and_then(Result::ok).filter(|fitted| !fitted.devices.is_empty()).unwrap_or(client)
}

/// The plugin always logs this option to standard error. So that stream is captured during
/// `create`, and all its other lines are passed on afterwards.
fn without_its_log<T>(create: impl FnOnce() -> T) -> io::Result<T> {
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock();
    let mut held = tempfile::tempfile()?;
    let mut original = File::from(io::stderr().as_fd().try_clone_to_owned()?);
    make_standard_error(&held)?;
    let created = create();
    make_standard_error(&original)?;
    held.rewind()?;
    for line in BufReader::new(held).split(b'\n') {
        let line = line?;
        let text = String::from_utf8_lossy(&line);
        if !text.contains(DEVICE_COUNT) && !text.contains("absl::InitializeLog") {
            original.write_all(&[&line[..], b"\n"].concat())?;
        }
    }
    Ok(created)
}

fn make_standard_error(file: &File) -> io::Result<()> {
    // SAFETY: both descriptors are open, and standard error stays so.
    match unsafe { libc::dup2(file.as_raw_fd(), libc::STDERR_FILENO) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

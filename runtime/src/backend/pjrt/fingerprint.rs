//! Identifies the compiler for the disk cache's keys: everything but the module that affects an
//! executable.

use super::PluginDescription;
use super::client::Client;
use super::options::compile_options;
use crate::backend::ClientOptions;
use std::io;

/// Differs between any two plugins, sets of options or machines that may not share executables.
/// XLA itself loads one that was built for another CPU, and dies of an illegal instruction.
pub fn fingerprint(
    plugin: &PluginDescription,
    client: &Client,
    options: &ClientOptions,
) -> io::Result<String> {
    // Hashing the library would take longer than most of the compiles that the cache saves.
    let path = plugin.path.canonicalize()?;
    let file = path.metadata()?;
    let build = (path, file.len(), file.modified()?);
    let versions = (&plugin.api_version, &plugin.stablehlo_versions, &plugin.platform_version);
    let variables = ["XLA_FLAGS", "LIBTPU_INIT_ARGS"].map(std::env::var_os);
    let options = (compile_options(&client.flags, client.device().id), options, variables);
    // XLA splits its loops by the number of threads.
    let machine = (
        &plugin.devices,
        processor()?,
        std::thread::available_parallelism()?,
        opwright_interpreter::thread_limit(),
    );
    Ok(format!("{:?}", (build, versions, options, machine)))
}

/// The CPU's model and features from `cpuid`, as XLA reads them. Under an emulator, `/proc/cpuinfo`
/// differs.
#[cfg(target_arch = "x86_64")]
fn processor() -> io::Result<String> {
    use std::arch::x86_64::__cpuid_count as cpuid;
    let [vendor, model, more, state, extended] =
        [0, 1, 7, 0xd, 0x8000_0001].map(|leaf| cpuid(leaf, 0));
    // `model.ebx` is left out, since it numbers the core.
    let features = (model.ecx, model.edx, more, cpuid(7, 1), extended.ecx, extended.edx);
    Ok(format!("{:?}", (vendor, model.eax, features, state.eax, state.ebx)))
}

/// The CPU's model and features.
#[cfg(not(target_arch = "x86_64"))]
fn processor() -> io::Result<String> {
    let text = std::fs::read_to_string("/proc/cpuinfo")?;
    let varies = |line: &str| ["mips", "mhz", "clock"].iter().any(|word| line.contains(word));
    Ok(text.lines().filter(|line| !varies(&line.to_lowercase())).collect())
}

//! The ways in which finding, loading and running a backend can fail.

use std::path::PathBuf;

/// What to do about a file that is not a usable plugin.
const USE_ANOTHER: &str = "Set OPWRIGHT_PJRT_PLUGIN to a PJRT plugin, or unset it to use OpenXLA's \
                           CPU plugin from the cache. If the file is in the cache, delete it, and \
                           `opwright doctor` fetches it again.";

/// What to do when the plugin cannot be fetched.
const BRING_YOUR_OWN: &str = "set OPWRIGHT_PJRT_PLUGIN to a PJRT plugin that you already have.";

/// Why a backend failed. The causes that a program can do nothing about are hidden: show the message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what the fields hold")]
pub enum BackendError {
    /// An environment variable cannot be understood.
    #[error("{variable}: {reason}")]
    #[doc(hidden)]
    Setting { variable: &'static str, reason: String },

    /// No backend has this name.
    #[error("There is no backend `{0}`. There are `pjrt` and `xla-rs`.")]
    #[doc(hidden)]
    UnknownBackend(String),

    /// The text of a client's option is malformed.
    #[error(
        "`{0}` is no option for a plugin. Write them as in \
         `preallocate=false,memory_fraction=0.5,visible_devices=[0,2]`."
    )]
    #[doc(hidden)]
    ClientOption(String),

    /// The text of a size is malformed.
    #[error("`{0}` is no size. Write it as in `500MB` or `2GiB`, or 0 for none.")]
    #[doc(hidden)]
    Size(String),

    /// xla-rs was asked for in a build that lacks it.
    #[error(
        "This build of opwright has no xla-rs. To get it, run these in opwright's sources:\n  \
         export XLA_EXTENSION_DIR=$(python3 tools/xla_extension.py)\n  \
         cargo build --release --features xla-rs"
    )]
    BuiltWithoutXlaRs,

    /// There is no file where a plugin was said to be.
    #[error("Cannot open the PJRT plugin {path}: {reason}. {USE_ANOTHER}")]
    #[doc(hidden)]
    PluginNotFound { path: PathBuf, reason: String },

    /// The system's loader refused the file.
    #[error("{path} is not a library that this machine can load: {reason}. {USE_ANOTHER}")]
    #[doc(hidden)]
    NotALibrary { path: PathBuf, reason: String },

    /// The library has no PJRT entry point.
    #[error("{path} is not a PJRT plugin: it has no `GetPjrtApi`. {USE_ANOTHER}")]
    #[doc(hidden)]
    NotAPlugin { path: PathBuf },

    /// The plugin's version of the C API is too old, or of another major version.
    #[error(
        "{path} has version {found} of the PJRT C API, and opwright needs {needed} or a later \
         minor version. {USE_ANOTHER}"
    )]
    #[doc(hidden)]
    ApiVersion { path: PathBuf, found: String, needed: String },

    /// The plugin's table is too short, or has a gap.
    #[error(
        "{path} has version {found} of the PJRT C API, but lacks `PJRT_{function}`. opwright needs \
         all the functions of {needed}. {USE_ANOTHER}"
    )]
    #[doc(hidden)]
    MissingFunction { path: PathBuf, function: &'static str, found: String, needed: String },

    /// The plugin does not read the StableHLO that opwright writes.
    #[error(
        "{path} reads StableHLO {oldest} to {newest}, and opwright writes {needed}. {USE_ANOTHER}"
    )]
    #[doc(hidden)]
    StableHloVersion { path: PathBuf, oldest: String, newest: String, needed: String },

    /// The plugin refuses a compile option that right answers need.
    #[error(
        "{path} refuses the compile option `{option}`, without which XLA's answers differ from \
         PyTorch's: {reason}. {USE_ANOTHER}"
    )]
    #[doc(hidden)]
    MissingOption { path: PathBuf, option: String, reason: String },

    /// The plugin passed the handshake, but gave no client or no device.
    #[error("The PJRT plugin {path} could not start: {reason}. {USE_ANOTHER}")]
    #[doc(hidden)]
    Start { path: PathBuf, reason: String },

    /// The plugin gave no client with these options.
    #[error(
        "The PJRT plugin {path} could not start with `{options}`: {reason}. Check \
         OPWRIGHT_PJRT_OPTIONS against the plugin's documentation."
    )]
    #[doc(hidden)]
    StartWithOptions { path: PathBuf, options: String, reason: String },

    /// No plugin is named, and the cache has none.
    #[error(
        "There is no PJRT plugin at {path}. Run `opwright doctor` to fetch OpenXLA's CPU plugin, \
         or {BRING_YOUR_OWN}"
    )]
    #[non_exhaustive]
    PluginNotFetched { path: PathBuf },

    /// No plugin is named, and none is pinned for this platform.
    #[error(
        "opwright knows no prebuilt XLA plugin for {platform}. Build OpenXLA's, or {BRING_YOUR_OWN}"
    )]
    #[doc(hidden)]
    NoPinnedPlugin { platform: String },

    /// The user has no home folder to hold the cache.
    #[error("There is no home folder to keep a cache in. Set OPWRIGHT_CACHE_DIR to a folder.")]
    #[doc(hidden)]
    NoCacheDir,

    /// The cache folder cannot be written.
    #[error(
        "Cannot write to the cache at {path}: {reason}. Set OPWRIGHT_CACHE_DIR to a folder that \
         you can write to, with 400 MB free."
    )]
    #[doc(hidden)]
    CacheUnwritable { path: PathBuf, reason: String },

    /// Python or its pip is absent.
    #[error(
        "Fetching the XLA plugin needs `python3 -m pip`: {reason}. Install Python 3 with pip, or \
         {BRING_YOUR_OWN}"
    )]
    #[doc(hidden)]
    NoPip { reason: String },

    /// pip did not deliver the wheel.
    #[error(
        "pip could not download {requirement}:\n{reason}\nCheck the network and pip's index, or \
         {BRING_YOUR_OWN}"
    )]
    #[doc(hidden)]
    Download { requirement: String, reason: String },

    /// pip delivered another file than the pinned one.
    #[error(
        "The download of {requirement} has the sha256 {found}, not the pinned {expected}, so it \
         was discarded. Check pip's index and cache, or {BRING_YOUR_OWN}"
    )]
    #[doc(hidden)]
    WrongHash { requirement: String, expected: String, found: String },

    /// XLA refused a program.
    #[error("XLA could not compile the graph: {0}")]
    Compile(String),

    /// XLA refused a program, and pointed to a line that this op's lowering emitted.
    #[error("{op}: XLA could not compile its lowering: {reason}")]
    #[non_exhaustive]
    CompileOp { op: String, reason: String },

    /// A buffer was used after a run had consumed it.
    #[error("The buffer was donated to an earlier run, which has overwritten it.")]
    #[doc(hidden)]
    Donated,

    /// A run was given too few or too many arguments.
    #[error("The executable takes {expected} arguments, but {given} were given.")]
    #[doc(hidden)]
    ArgumentCount { expected: usize, given: usize },

    /// A run was given an argument of the wrong dtype or sizes.
    #[error("Argument {index} of the executable must be {expected}, but it is {given}.")]
    #[doc(hidden)]
    ArgumentShape { index: usize, expected: String, given: String },

    /// A buffer or an executable was given to a backend that did not make it.
    #[error("The {0} belongs to another backend. Use it with the backend that made it.")]
    #[doc(hidden)]
    Foreign(&'static str),

    /// A tensor has a type that either XLA or opwright lacks.
    #[error("opwright and XLA cannot exchange tensors of {0}.")]
    #[doc(hidden)]
    UnsupportedType(String),

    /// There is no memory for an upload, an output, a temporary or a download.
    #[error("opwright ran out of memory. {0}\nUse a smaller batch or model, or free some memory.")]
    OutOfMemory(String),

    /// A transfer or a run failed.
    #[error("XLA failed to {action}: {reason}")]
    #[doc(hidden)]
    Failed { action: &'static str, reason: String },

    /// This process is a fork of the one that started XLA.
    #[error(
        "XLA was started in process {parent}, and cannot be used in a fork of it. Start child \
         processes with `spawn`, or fork before the first use of opwright."
    )]
    #[doc(hidden)]
    Forked { parent: u32 },

    /// Another thread has called `exit`.
    #[error("XLA takes no more work, because the process is exiting.")]
    Exiting,
}

impl BackendError {
    /// XLA's `reason` as an error, where `action` completes "XLA failed to".
    pub(super) fn during(action: &'static str, reason: String) -> Self {
        // A temporary that cannot be allocated arrives as INTERNAL, so only the text tells.
        if reason.contains("Out of memory") {
            Self::OutOfMemory(reason)
        } else {
            Self::Failed { action, reason }
        }
    }
}

//! Runs PyTorch's operators and exported models on XLA, with no Python.
//!
//! # Running an archive
//!
//! [`open`] checks a file from `torch.export.save`, [`start`] loads XLA, and [`Program::load`] moves
//! the weights to it.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
//! opwright::fetch_plugin(|notice| eprintln!("{notice}"))?;
//! let runtime = opwright::start(opwright::Options::default())?;
//! let model = opwright::open("examples/lenet.pt2")?.load(&runtime)?;
//!
//! let outputs = model.run(opwright::read_tensors("examples/lenet.in.safetensors")?)?;
//! let probabilities = outputs[0].as_ref().expect("this output is a tensor");
//! assert_eq!(probabilities.sizes(), [2, 10]);
//! assert!(runtime.report().fallbacks.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Exporting an archive
//!
//! [`Program::export`] gives one StableHLO module for other tools, with its weights and a manifest.
//! It needs no XLA.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
//! # let temporary = tempfile::tempdir()?;
//! # let folder = temporary.path();
//! let program = opwright::open("examples/lenet.pt2")?;
//! let inputs = program.example_inputs()?;
//! let export = program.export(&inputs, opwright::Target::Cpu)?;
//! opwright::write_export(folder, &export)?;
//!
//! let manifest = opwright::read_manifest(folder.join("manifest.json"))?;
//! assert_eq!(manifest.arguments[0].name, "images");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Calling an op
//!
//! [`Runtime::call`] takes an op's full name, and its arguments in the order of its schema. It
//! checks them at once, but nothing is computed until a value is needed.
//!
//! ```
//! use opwright::{HostTensor, Options};
//!
//! # opwright::fetch_plugin(|notice| eprintln!("{notice}"))?;
//! let runtime = opwright::start(Options::default())?;
//! let x = runtime.upload(HostTensor::from_slice(&[3], &[1.0_f32, 2.0, 3.0])?)?;
//!
//! // add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
//! let mut results = runtime.call("aten::add.Tensor", vec![(&x).into(), x.into(), 10.into()])?;
//! let sum = results.remove(0).into_tensor().expect("the schema returns a tensor");
//! assert_eq!(runtime.download(&sum)?.as_slice::<f32>()?, [11.0, 22.0, 33.0]);
//! # Ok::<(), opwright::Error>(())
//! ```
//!
//! # Adding ops
//!
//! A crate can compile a registry of its own with `opwright-codegen`, and write its rules and
//! kernels with [`ir`] and [`rules`]. [`start_with`] and [`open_with`] take the table that
//! `default_ops().with(OPS)` gives, and [`command_with`] is the whole `opwright` command with those ops in it.
//!
//! # Features
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `command`, the default | [`command_with`], [`coverage`], [`write_outputs`], the files of an export, and `all-ops` |
//! | `all-ops` | [`default_ops`], with [`open`], [`start`] and [`start_on`], and `linalg` |
//! | `linalg` | The factorizations and solvers of `torch.linalg` |
//! | `xla-rs` | The backend on the `xla` crate |
//!
//! With none, `opwright_codegen::Config::keep_only_in` compiles the ops of one model.

#[cfg(feature = "command")]
#[doc(hidden)]
pub mod command;
#[cfg(feature = "command")]
pub mod coverage;
mod error;
#[cfg(feature = "command")]
mod export_folder;
#[cfg(feature = "command")]
mod registry;
mod tensor_file;

pub use error::{Error, Result};
pub use opwright_ir::{Arg, DType, HostTensor, MemoryFormat, Meta, Scalar, Target, Tensor};
#[doc(hidden)]
pub use opwright_ops;
pub use opwright_ops::{ir, rules};
pub use opwright_pt2::{self as pt2, Inputs, Model, Program};
pub use opwright_runtime::backend::{self, Backend, BackendConfig, BackendKind, Download};
pub use opwright_runtime::{Compile, CompilePolicy, Event, Fallbacks, Observer, Options};
pub use opwright_runtime::{DuplicateOps, OpTable, RandomState, Runtime};
pub use opwright_runtime::{Error as RuntimeError, OpError};
pub use opwright_runtime::{Report, Runs, Scalars};
pub use tensor_file::read_tensors;
#[cfg(feature = "command")]
pub use {
    export_folder::{read_manifest, write_export},
    registry::Registry,
    tensor_file::write_outputs,
};

use opwright_runtime::backend::plugin;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Opens a `.pt2` archive, and checks that it can be run. This needs no XLA and reads no weight.
///
/// If the model uses ops that the registry lacks, the error lists them all.
#[cfg(feature = "all-ops")]
pub fn open(path: impl AsRef<Path>) -> Result<Program> {
    open_with(path, &default_ops())
}

/// Like [`open`], with a table of one's own. Give the same table to [`start_with`].
pub fn open_with(path: impl AsRef<Path>, ops: &OpTable) -> Result<Program> {
    Program::new(pt2::Archive::open(path)?, ops).map_err(|error| match error.cause {
        pt2::Cause::MissingOps(_) if cfg!(not(feature = "all-ops")) => Error::NotKept(error),
        _ => error.into(),
    })
}

/// Gives a runtime with all the registry's ops, on the backend that [`BackendConfig::from_env`]
/// describes. This never downloads the plugin: see [`fetch_plugin`].
#[cfg(feature = "all-ops")]
pub fn start(options: Options) -> Result<Arc<Runtime>> {
    start_with(options, default_ops())
}

/// Like [`start`], with a table of one's own.
pub fn start_with(options: Options, ops: OpTable) -> Result<Arc<Runtime>> {
    let backend = BackendConfig::from_env()?.start(Download::Never)?;
    Ok(Arc::new(Runtime::new(backend, ops, options)))
}

/// Gives a runtime with all the registry's ops, on a backend of your choice.
///
/// ```
/// use opwright::{BackendConfig, BackendKind, Download, Options};
///
/// let mut config = BackendConfig::from_env()?;
/// config.kind = BackendKind::Pjrt;
/// config.disk_cache = None;
/// let runtime = opwright::start_on(config.start(Download::IfMissing)?, Options::default());
/// # Ok::<(), opwright::Error>(())
/// ```
#[cfg(feature = "all-ops")]
pub fn start_on(backend: Arc<dyn Backend>, options: Options) -> Arc<Runtime> {
    Arc::new(Runtime::new(backend, default_ops(), options))
}

/// Makes sure that [`start`] will find a plugin, and gives its path.
///
/// If none is named and the cache has none, this gives `announce` a line for the user, downloads
/// OpenXLA's CPU plugin with pip, and verifies its hash.
pub fn fetch_plugin(announce: impl FnOnce(&str)) -> Result<PathBuf> {
    Ok(plugin::locate_or_fetch(announce)?)
}

/// Runs the `opwright` command on this process's arguments, with the ops of `registries` beside the
/// default ones. Each is put on top of those before it. It is all that a `main` needs to call.
#[cfg(feature = "command")]
pub fn command_with(registries: &[Registry]) -> std::process::ExitCode {
    command::run_with(std::env::args_os(), registries, None).into()
}

/// The `OPS` of each registry behind [`default_ops`], for `opwright_samples::Suite`.
#[cfg(feature = "all-ops")]
pub const DEFAULT_TABLES: &[&[&ir::OpDef]] = &[opwright_generated::OPS, opwright_vision::OPS];

/// The ops that come with opwright: ATen's and torchvision's. [`OpTable::with`] adds to them.
#[cfg(feature = "all-ops")]
pub fn default_ops() -> OpTable {
    let ops = OpTable::new(opwright_generated::OPS).with(opwright_vision::OPS);
    ops.expect("the generator has checked the one registry against the other")
}

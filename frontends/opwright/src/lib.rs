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
//! let mut model = opwright::open("examples/lenet.pt2")?.load(&runtime)?;
//!
//! let outputs = model.run(opwright::read_tensors("examples/lenet.in.safetensors")?)?;
//! let probabilities = outputs[0].as_ref().expect("this output is a tensor");
//! assert_eq!(probabilities.sizes(), [2, 10]);
//! assert!(runtime.report().fallbacks.is_empty());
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

mod error;
mod tensor_file;

pub use error::{Error, Result};
pub use opwright_ir::{Arg, DType, HostTensor, MemoryFormat, Meta, Scalar, Tensor};
pub use opwright_pt2::{self as pt2, Inputs, Model, Program};
pub use opwright_runtime::{Event, Fallbacks, OpTable, Options, Report, Runtime};
pub use tensor_file::{read_tensors, write_outputs};

use opwright_runtime::backend::{Pjrt, plugin};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Opens a `.pt2` archive, and checks that it can be run. This needs no XLA and reads no weight.
///
/// If the model uses ops that the registry lacks, the error lists them all.
pub fn open(path: impl AsRef<Path>) -> Result<Program> {
    open_with(path, &default_ops())
}

/// Like [`open`], with a table of one's own. Give the same table to [`start_with`].
pub fn open_with(path: impl AsRef<Path>, ops: &OpTable) -> Result<Program> {
    Ok(Program::new(pt2::Archive::open(path)?, ops)?)
}

/// Loads XLA, and gives a runtime with the [`default_ops`].
///
/// XLA is the PJRT plugin that `OPWRIGHT_PJRT_PLUGIN` names, or else the one in the cache. This
/// never downloads it: see [`fetch_plugin`].
pub fn start(options: Options) -> Result<Arc<Runtime>> {
    start_with(options, default_ops())
}

/// Like [`start`], with a table of one's own.
pub fn start_with(options: Options, ops: OpTable) -> Result<Arc<Runtime>> {
    let backend = Pjrt::load(&plugin::locate()?)?;
    Ok(Arc::new(Runtime::new(Arc::new(backend), ops, options)))
}

/// Makes sure that [`start`] will find a plugin, and gives its path.
///
/// If none is named and the cache has none, this gives `announce` a line for the user, downloads
/// OpenXLA's CPU plugin with pip, and verifies its hash. Nothing else here uses the network.
pub fn fetch_plugin(announce: impl FnOnce(&str)) -> Result<PathBuf> {
    Ok(plugin::locate_or_fetch(announce)?)
}

/// The ops that come with opwright.
pub fn default_ops() -> OpTable {
    OpTable::new(opwright_generated::OPS)
}

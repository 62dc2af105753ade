//! Reads and runs the `.pt2` archives that `torch.export.save` writes. It needs no Python, and
//! never evaluates a pickle.
//!
//! Each stage finds its own faults before the next, costlier one begins:
//!
//! | Stage | Holds | Needs |
//! | --- | --- | --- |
//! | [`Archive`] | the parsed graph | the file |
//! | [`Program`] | the graph, resolved to ops and slots, and where its weights lie | a table of ops |
//! | [`Model`] | the weights, on the device | a runtime |
//!
//! In place of the last, [`Program::export`] gives an [`Export`]: one StableHLO module for other tools.
//!
//! The `opwright` crate has the table of all ATen's ops, and starts the runtime. With a table that
//! lacks a model's ops, the second stage lists them:
//!
//! ```
//! use opwright_pt2::{Archive, Cause, Program};
//! use opwright_runtime::OpTable;
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
//! let archive = Archive::open("examples/lenet.pt2")?;
//! let error = Program::new(archive, &OpTable::default()).unwrap_err();
//! let Cause::MissingOps(missing) = error.cause else { panic!("{error}") };
//! assert_eq!((&*missing[0].name, missing[0].count), ("aten::conv2d", 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod arithmetic;
mod autocast;
mod call;
mod container;
mod dry_run;
mod effects;
mod error;
mod export;
mod expression;
mod forward;
mod graph;
mod input;
mod interpreter;
mod limits;
mod manifest;
mod model;
mod origin;
mod other_files;
mod program;
mod regions;
mod repacked;
mod replay;
mod resolve;
mod scan;
mod schema;
mod signature;
mod slices;
mod symbols;
mod target;
mod values;
mod vmap;
mod weights;

pub use archive::Archive;
pub use error::{Cause, Error, MissingOp};
pub use export::Export;
pub use input::{Input, Inputs};
pub use manifest::{Argument, ArgumentKind, Check, Manifest, Output, OutputKind};
pub use model::Model;
pub use program::Program;
// For the coverage of a model.
#[doc(hidden)]
pub use {call::Call, dry_run::Route};

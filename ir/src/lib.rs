//! The vocabulary that opwright's generated code and its runtime share.
//!
//! Each strategy of a registry entry sees one kind of tensor, and nothing else:
//!
//! | Strategy | Sees | And can |
//! | --- | --- | --- |
//! | rules, `view` | [`Meta`] | give sizes, dtypes and strides |
//! | `lower` | [`Value`] | call the builder's functions, such as [`select`] and [`dot`] |
//! | `decompose`, `read` | [`Tensor`] | call other ops, through [`Decomposing`] |
//! | `host` | [`HostTensor`] | read and write elements |
//!
//! A rule, a lowering and a host kernel for the length of each row:
//!
//! ```
//! use opwright_ir::{DType, HostTensor, Meta, Result, Value, ensure, sqrt, sum_over};
//!
//! fn lengths_output(rows: &Meta) -> Result<Meta> {
//!     ensure!(rows.rank() == 2 && rows.numel() > 0, "It takes a matrix, not {rows}.");
//!     Meta::contiguous(rows.dtype(), &rows.sizes()[..1])
//! }
//!
//! fn lengths(rows: Value) -> Value {
//!     sqrt(sum_over(rows * rows, &[1]))
//! }
//!
//! fn lengths_on_host(rows: &HostTensor) -> Result<HostTensor> {
//!     let each = rows.as_slice::<f32>()?.chunks(rows.sizes()[1] as usize);
//!     let each: Vec<f32> = each.map(|row| row.iter().fold(0.0, |sum, x| x.hypot(sum))).collect();
//!     HostTensor::from_slice(&rows.sizes()[..1], &each)
//! }
//!
//! let rows = HostTensor::from_slice(&[2, 2], &[3.0_f32, 4.0, 0.0, 2.0])?;
//! assert_eq!(lengths_output(&Meta::contiguous(DType::F32, rows.sizes())?)?.sizes(), [2]);
//! assert_eq!(lengths_on_host(&rows)?.as_slice::<f32>()?, [5.0, 2.0]);
//! # let graph = opwright_ir::Graph::open(Default::default());
//! # assert_eq!(lengths(graph.parameter(0, DType::F32, &[2, 2], false)?).sizes(), [2]);
//! # Ok::<(), opwright_ir::Error>(())
//! ```
//!
//! Items that are hidden from this documentation serve opwright's own crates, and may change in any
//! release.

mod arg;
mod binding;
mod builder;
mod checked;
mod context;
mod derivation;
mod dtype;
mod error;
mod expect;
mod host_tensor;
mod meta;
mod modes;
mod op;
mod output;
mod passes;
#[doc(hidden)]
pub mod program;
mod scalar;
mod strides;
mod tensor;

pub use arg::*;
pub use binding::*;
pub use builder::*;
pub use checked::*;
pub use context::*;
pub use derivation::*;
pub use dtype::*;
pub use error::*;
pub use expect::*;
pub use host_tensor::*;
pub use meta::*;
pub use modes::*;
pub use op::*;
pub use output::*;
#[doc(hidden)]
pub use program::{
    AttentionDropout, AttentionForm, Composite, KERNEL_TARGET, Parameter, Program, Rank,
    RecurrentCell, Relayout, STORE_TARGET, UNPACK_TARGET,
};
pub use scalar::*;
pub use strides::*;
pub use tensor::*;

//! The vocabulary that opwright's generated code and its runtime share.
//!
//! Each strategy of a registry entry sees one kind of tensor, and nothing else:
//!
//! | Strategy | Sees | Through |
//! | --- | --- | --- |
//! | rules, `view` | [`Meta`] | |
//! | `lower` | [`Value`] | the builder's functions |
//! | `decompose`, `read` | [`Tensor`] | [`Dispatch`] |
//! | `host` | [`HostTensor`] | [`Host`] |

mod arg;
mod binding;
mod builder;
mod checked;
mod context;
mod derivation;
mod dtype;
mod error;
mod host_tensor;
mod meta;
mod modes;
mod op;
mod output;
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
pub use host_tensor::*;
pub use meta::*;
pub use modes::*;
pub use op::*;
pub use output::*;
pub use scalar::*;
pub use strides::*;
pub use tensor::*;

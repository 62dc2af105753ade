//! An op that is lowered and one that decomposes, each with its gradient, and one for the host.

#[path = "../ops/host/mod.rs"]
mod host;

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

/// These ops, for a command or a Python package.
pub const REGISTRY: opwright::Registry = opwright::registry!(OPS);

#[cfg(feature = "python")]
opwright_python::extension!(REGISTRY);

//! Three ops: one that is lowered, one that decomposes, and one that runs on the host.

#[path = "../ops/host/mod.rs"]
mod host;

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

//! All of opwright, but its default ops have one wrong entry.

pub use opwright::*;

mod wrong {
    include!(concat!(env!("OUT_DIR"), "/ops.rs"));
}

pub fn default_ops() -> OpTable {
    opwright::default_ops().with(wrong::OPS).unwrap()
}

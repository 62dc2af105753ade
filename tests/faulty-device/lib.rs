//! The device's core, with one wrong entry and some unusual ones.

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

opwright_python::extension!(opwright::registry!(OPS));

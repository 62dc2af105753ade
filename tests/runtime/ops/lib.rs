//! A registry whose ops each show one thing about the runtime. Some are wrong on purpose.

mod host;

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

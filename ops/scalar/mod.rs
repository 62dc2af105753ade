//! Numbers read from a tensor or its metadata, and assertions about them.

mod assertion;

pub use assertion::*;

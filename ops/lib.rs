//! The Rust that registry entries name.

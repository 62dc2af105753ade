//! The sample pipeline, which holds every registry entry to PyTorch's recorded answers.
//!
//! `plan` turns an entry's samples into cases, for its op and for each of its forms. [`record`]
//! puts those to PyTorch and writes a [`recording`]. [`Subject::replay`] runs the same cases on
//! XLA, and compares.

mod adapt;
mod call;
mod case;
mod compare;
mod entry;
mod explore;
mod inspect;
pub mod outcome;
mod plan;
mod pytorch;
mod record;
pub mod recording;
mod replay;
mod request;
mod summary;
#[cfg(test)]
mod tampering;
mod vary;

pub use entry::Entry;
pub use record::record;
pub use replay::{Subject, Verdict};

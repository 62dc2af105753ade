//! Tests every entry of a registry against PyTorch's recorded answers. [`Suite`] shows its use.
//!
//! `plan` turns an entry's samples into cases, for its op and for each derived form. `record` runs
//! those on PyTorch and writes a `recording`. `replay` runs the same cases on XLA, and compares.

mod adapt;
mod caching;
mod call;
mod case;
mod compare;
#[cfg(test)]
mod effects;
mod entry;
mod explore;
mod failure;
mod growth;
mod inspect;
mod outcome;
mod plan;
mod pytorch;
mod record;
mod recording;
mod replay;
mod request;
mod spelling;
#[cfg(test)]
mod stored;
mod suite;
mod summary;
#[cfg(test)]
mod tampering;
mod vary;

use entry::SampledEntry;
use replay::TestSubject;
pub use suite::Suite;

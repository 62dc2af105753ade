//! The limits on an archive's size and nesting. docs/archives.md states them.

use crate::Cause;

/// An upper bound, with what it counts.
pub(crate) struct Limit {
    most: u64,
    unit: &'static str,
}

pub(crate) const ENTRIES: Limit = Limit { most: 1_000_000, unit: "entries" };
pub(crate) const TEXT_BYTES: Limit = Limit { most: 2 << 30, unit: "bytes" };
/// Many of PyTorch's own ops take no more.
pub(crate) const AXES: Limit = Limit { most: 64, unit: "axes" };
/// An export writes each round of such a loop out.
pub(crate) const UNROLLED_ROUNDS: Limit = Limit { most: 10_000, unit: "rounds" };
/// Each op within it is called for each element.
pub(crate) const VMAP_BATCH: Limit = Limit { most: 1_000_000, unit: "elements" };

/// The deepest subgraph that serde_json's own limit on nesting lets through.
pub(crate) const GRAPH_DEPTH: usize = 16;
/// This keeps the parser within its stack.
pub(crate) const EXPRESSION_DEPTH: usize = 100;

impl Limit {
    pub fn check(&self, holder: impl std::fmt::Display, count: u64) -> Result<(), Cause> {
        let Self { most, unit } = *self;
        if count <= most {
            return Ok(());
        }
        Err(Cause::Limit(format!("{holder} has {count} {unit}, and the limit is {most}.")))
    }
}

/// Keeps a small file from filling the memory. Real weights and graphs deflate far less.
pub(crate) fn check_unzipped(what: &str, bytes: u64, file_bytes: u64) -> Result<(), Cause> {
    if bytes <= file_bytes.saturating_mul(100).saturating_add(1 << 30) {
        return Ok(());
    }
    Err(Cause::Limit(format!(
        "{what} would unzip to {bytes} bytes, and the limit is 1 GiB more than 100 times the \
         file's size. Zip it with no compression, as `torch.export.save` does."
    )))
}

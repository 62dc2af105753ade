//! What a runtime has done that costs time: fallbacks and compiles.

use std::collections::BTreeMap;
use std::time::Duration;

/// The fallbacks and compiles since the runtime began, or its report was reset.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The ops that ran on the host, by name. Reads and transfers are not among them.
    pub fallbacks: BTreeMap<&'static str, Fallbacks>,
    /// How many executables were not in memory.
    pub compiles: usize,
    /// How many of them were loaded from the disk cache. XLA built the others.
    pub disk_hits: usize,
    /// How long XLA took over them.
    pub compile_time: Duration,
}

/// The calls of one op that ran on the host.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Fallbacks {
    /// Why, as the op's entry says it.
    pub reason: &'static str,
    /// How many calls there were.
    pub count: usize,
    /// Their time in the kernel and in the upload of its results.
    pub time: Duration,
    /// What they moved, in both directions.
    pub bytes: u64,
}

impl Report {
    pub(crate) fn add_compile(&mut self, time: Duration, is_from_disk: bool) {
        self.compiles += 1;
        self.disk_hits += usize::from(is_from_disk);
        self.compile_time += time;
    }

    pub(crate) fn add_fallback(
        &mut self,
        op: &'static str,
        reason: &'static str,
        time: Duration,
        bytes: u64,
    ) {
        let fallbacks = self.fallbacks.entry(op).or_default();
        fallbacks.reason = reason;
        fallbacks.count += 1;
        fallbacks.time += time;
        fallbacks.bytes += bytes;
    }
}

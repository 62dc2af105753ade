//! What a runtime has done that costs time: runs, fallbacks and compiles.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

/// Sizes that depend on the data can compile without end.
const LOGGED_COMPILES: usize = 1000;

/// The runs, fallbacks and compiles since the runtime began, or its report was reset.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The ops that ran on the host, by name. Reads and transfers are not among them.
    pub fallbacks: BTreeMap<String, Fallbacks>,
    /// The graphs that the interpreter ran.
    pub interpreted: Runs,
    /// The graphs that XLA ran.
    pub compiled: Runs,
    /// The runs of both, by the place in the user's program that needed them, with its waits for compiles.
    pub sites: BTreeMap<Arc<str>, Runs>,
    /// How many executables were not in memory.
    pub compiles: usize,
    /// How many of them were loaded from the disk cache. XLA built the others.
    pub disk_hits: usize,
    /// How long XLA took over them.
    pub compile_time: Duration,
    /// The last thousand of them, oldest first.
    pub compile_log: VecDeque<Compile>,
}

/// Some runs of graphs.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Runs {
    /// How many there were.
    pub count: usize,
    /// How long the program waited for them. XLA also works while the program goes on.
    pub time: Duration,
}

impl Runs {
    pub(crate) fn add(&mut self, time: Duration) {
        self.count += 1;
        self.time += time;
    }
}

/// The calls of one op that ran on the host.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Fallbacks {
    /// Why, as the op's entry says it.
    pub reason: String,
    /// How many calls there were.
    pub count: usize,
    /// Their time in the kernel and in the upload of its results.
    pub time: Duration,
    /// What they moved, in both directions.
    pub bytes: u64,
    /// The places that they came from, each with its count.
    pub sites: BTreeMap<Arc<str>, usize>,
}

/// One executable that was not in memory.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compile {
    /// The size of its graph.
    pub ops: usize,
    /// What sets it apart from the graphs before it.
    pub cause: String,
    /// The place that needed it.
    pub site: Option<Arc<str>>,
    /// How long its ops took to lower to a typed program, with all the passes.
    pub lowering_time: Duration,
    /// How long XLA took.
    pub time: Duration,
    /// Whether it was loaded from the disk cache.
    pub is_from_disk: bool,
}

impl Report {
    /// Counts a wait for the result of a run of XLA's, which `site` needed.
    pub(crate) fn add_wait(&mut self, site: Option<&Arc<str>>, time: Duration) {
        self.compiled.time += time;
        site.and_then(|site| self.sites.get_mut(site))
            .into_iter()
            .for_each(|runs| runs.time += time);
    }

    pub(crate) fn add_compile(&mut self, compile: Compile) {
        self.compiles += 1;
        self.disk_hits += usize::from(compile.is_from_disk);
        self.compile_time += compile.time;
        if self.compile_log.len() == LOGGED_COMPILES {
            self.compile_log.pop_front();
        }
        self.compile_log.push_back(compile);
    }
}

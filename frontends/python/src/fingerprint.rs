//! Tells whether the memory of a CPU weight still holds what it held, however it may be written.
//!
//! It compares hashes. Memory that has not changed is then watched for writes, so that later calls
//! need not read it.

use crate::write_watch::{WriteWatch, page_size};
use pyo3::prelude::*;
use std::ops::Range;
use twox_hash::XxHash3_128;

/// For fewer bytes than this, a hash is as quick as the system call of a watch.
const LEAST_WATCHED: usize = 32 << 10;
/// Fewer bytes than this are not worth starting a thread for.
const LEAST_FOR_A_THREAD: usize = 1 << 20;
/// A write to watched memory costs about as much as ten hashes of it. So memory that has been
/// written is watched only once it has matched this often.
const PATIENCE: usize = 10;

/// The memory must be readable whenever a method is called. They keep the interpreter's lock, so
/// that no other thread of Python frees it meanwhile.
#[pyclass(module = "opwright_core._native")]
pub struct Fingerprint {
    memory: Range<usize>,
    /// The pages that lie within `memory`. The bytes around them share pages with other data.
    pages: Range<usize>,
    edges: [u128; 2],
    /// The hashes of `pages`, one for each thread.
    parts: Vec<u128>,
    watch: Option<WriteWatch>,
    /// How many more matches there must be before a watch is tried.
    patience: Option<usize>,
}

#[pymethods]
impl Fingerprint {
    #[new]
    fn new(address: usize, length: usize, threads: usize, was_written: bool) -> Self {
        let (memory, page) = (address..address + length, page_size());
        // The first edge is never empty, so that a change of every element shows in it.
        let pages = (address + 1).next_multiple_of(page)..memory.end / page * page;
        let pages = if pages.len() < LEAST_WATCHED { address..address } else { pages };
        let threads = threads.min(pages.len() / LEAST_FOR_A_THREAD).max(1);
        let (edges, parts) = (hash_edges(&memory, &pages), hash_parts(&pages, threads));
        let patience = (!pages.is_empty()).then_some(if was_written { PATIENCE } else { 0 });
        Self { memory, pages, edges, parts, watch: None, patience }
    }

    fn matches(&mut self, address: usize) -> bool {
        if address != self.memory.start || hash_edges(&self.memory, &self.pages) != self.edges {
            return false;
        }
        if self.watch.as_ref().is_some_and(WriteWatch::is_unwritten) {
            return true;
        }
        if self.watch.take().is_some() {
            self.patience = Some(PATIENCE);
        }
        // The watch starts before the hash, so that no write falls between the two.
        if self.patience == Some(0) {
            self.watch = WriteWatch::start(self.pages.clone());
        }
        self.patience = self.patience.and_then(|count| count.checked_sub(1));
        let matches = hash_parts(&self.pages, self.parts.len()) == self.parts;
        self.watch.take_if(|_| !matches);
        matches
    }
}

fn hash_edges(memory: &Range<usize>, pages: &Range<usize>) -> [u128; 2] {
    [memory.start..pages.start, pages.end..memory.end].map(hash)
}

fn hash_parts(memory: &Range<usize>, count: usize) -> Vec<u128> {
    let bound = |part: usize| memory.start + memory.len() * part / count;
    let hash_part = |part: usize| hash(bound(part)..bound(part + 1));
    std::thread::scope(|scope| {
        let spawn = |part| std::thread::Builder::new().spawn_scoped(scope, move || hash_part(part));
        let others: Vec<_> = (1..count).map(|part| (part, spawn(part).ok())).collect();
        let others = others.into_iter().map(|(part, thread)| {
            thread.and_then(|thread| thread.join().ok()).unwrap_or_else(|| hash_part(part))
        });
        std::iter::once(hash_part(0)).chain(others).collect()
    })
}

fn hash(memory: Range<usize>) -> u128 {
    let start = std::ptr::with_exposed_provenance(memory.start);
    // SAFETY: the package gives only memory that lies within a storage which it holds.
    XxHash3_128::oneshot(unsafe { crate::abi::slice(start, memory.len()) })
}

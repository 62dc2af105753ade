//! The bounds on what the generator reads. They keep its time, memory and stack small whatever a
//! file holds. docs/registry.md states them, and a release may only raise them.

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// A YAML file, and also its text with every alias written out.
pub const FILE_BYTES: usize = 4 * MIB;
/// Each fault keeps its line.
pub const LINE_BYTES: usize = 64 * KIB;
/// Keys, values and collections, with every alias written out.
pub const FILE_NODES: usize = 500_000;
/// The same, in an entry or under one key of the root.
pub const ENTRY_NODES: usize = 5_000;
pub const YAML_DEPTH: usize = 32;

pub const SCHEMA_BYTES: usize = 8 * KIB;
pub const FORMULA_BYTES: usize = 8 * KIB;
/// `syn` and the visitors recurse once for each level.
pub const FORMULA_DEPTH: usize = 128;
/// Decompositions that call decompositions.
pub const CALL_DEPTH: usize = 64;

pub const SAMPLE_BYTES: usize = 64 * KIB;
/// A tensor's axes, and the brackets around its elements.
pub const SAMPLE_RANK: usize = 64;
pub const TENSOR_ELEMENTS: i64 = 1 << 22;
pub const SAMPLE_ELEMENTS: i64 = 1 << 24;

pub const BASELINE_BYTES: usize = 64 * MIB;

/// A check stops once it has found this many.
pub const FAULTS: usize = 1_000;

pub const HELP: &str = "docs/registry.md lists the limits";

/// A limit as a message gives it.
pub fn in_words(bytes: usize) -> String {
    if bytes < MIB { format!("{} KiB", bytes / KIB) } else { format!("{} MiB", bytes / MIB) }
}

/// Refuses a `text` of more than `limit` bytes. `what` is such as "a formula".
pub fn check_length(what: &str, text: &str, limit: usize) -> Result<(), String> {
    match text.len() > limit {
        true => Err(format!("{what} has at most {}", in_words(limit))),
        false => Ok(()),
    }
}

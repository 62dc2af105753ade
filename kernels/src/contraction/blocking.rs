//! Cuts a contraction into blocks that fit the caches, and that keep every thread busy.

use super::mapping::{GemmMapping, Vectorization};
use super::tile::ROWS;
use super::{A, B, OUT};

/// The elements of `B` that one block takes, which stay in the second-level cache.
const PACKED_ELEMENTS: usize = 96 << 10;
/// The elements of the output that one block takes.
const OUTPUT_ELEMENTS: usize = 48 << 10;
const MOST_COLUMNS: usize = 256;
/// Enough that a thread which starts late, or runs slowly, holds nothing up.
const TASKS_PER_THREAD: usize = 4;
/// With at most this many rows, packing `B` costs more than it saves.
const FEW_ROWS: usize = 2 * ROWS;
/// With this many tiles of rows in a block, the cost of reading `B` again is negligible.
const TILES_PER_READ: usize = 128;
/// The elements in a line of the cache.
pub(super) const LINE: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Blocking {
    /// The columns of a tile.
    pub panel: usize,
    /// The columns of a block: whole panels.
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    /// The row stride of `B`, if it is read in place rather than packed.
    pub b_stride: Option<isize>,
    /// Whether `A` is packed too, because its stride along the depth is large.
    pub packs_a: bool,
    /// Whether tiles store to the output itself.
    pub writes_in_place: bool,
}

impl Blocking {
    /// For tiles of up to `vectors` vectors of `lanes` each.
    pub fn new(mapping: &GemmMapping, lanes: usize, vectors: usize, threads: usize) -> Self {
        let GemmMapping { batch, rows, columns, depth, kind, .. } = mapping;
        let tasks =
            if threads > 1 { (TASKS_PER_THREAD * threads).div_ceil(batch.length) } else { 1 };
        let panel = evenly(columns.length.div_ceil(lanes), vectors) * lanes;
        let strip = strip_of(mapping, panel);
        let width = strip.unwrap_or_else(|| block_width(mapping, panel, tasks));
        let has_vectors = (strip.is_some() || columns.run(B) == columns.length)
            && columns.length.is_multiple_of(lanes);
        let is_bearable = |step: &isize| {
            !is_far(*step) || *kind == Vectorization::Lanewise || rows.length <= FEW_ROWS
        };
        let b_stride = depth.constant_stride(B).filter(|step| has_vectors && is_bearable(step));
        let is_spread = is_far(depth.inner().strides[A]) && rows.run(A) >= LINE;
        let mut blocking = Self {
            panel,
            width,
            height: rows.length,
            depth: block_depth(mapping, width, b_stride),
            b_stride,
            packs_a: *kind == Vectorization::Outer && is_spread && width > panel,
            writes_in_place: columns.run(OUT) == columns.length,
        };
        blocking.height = blocking.block_height(mapping, tasks);
        blocking
    }

    fn block_height(
        &self,
        GemmMapping { rows, columns, depth, .. }: &GemmMapping,
        tasks: usize,
    ) -> usize {
        // A thread reuses its packed `B` from task to task, unless the depth is split into several
        // blocks.
        let reads_again = self.depth < depth.length;
        let tasks = if reads_again { tasks.div_ceil(TASKS_PER_THREAD) } else { tasks };
        let least_tiles = if reads_again && !self.packs_a { TILES_PER_READ } else { 1 };
        let most_tiles = (OUTPUT_ELEMENTS / self.width / ROWS).max(least_tiles);
        let (tiles, across) = (rows.length.div_ceil(ROWS), columns.length.div_ceil(self.width));
        let blocks = tiles.div_ceil(most_tiles).next_multiple_of(tasks.div_ceil(across));
        (tiles.div_ceil(blocks) * ROWS).next_multiple_of(rows.group)
    }
}

/// Rows with such a stride map to few of the cache's sets, and evict each other before they are
/// reused.
fn is_far(step: isize) -> bool {
    step.unsigned_abs() > 8 * LINE
}

/// If `B` is already stored in strips of columns, their width. Each strip is then one block.
fn strip_of(GemmMapping { columns, .. }: &GemmMapping, panel: usize) -> Option<usize> {
    let strip = columns.run(B);
    (strip < columns.length && strip.is_multiple_of(panel) && strip <= MOST_COLUMNS)
        .then_some(strip)
}

/// Each block of columns reads all of `A`, and each block of rows all of `B`. So the work is split
/// among threads along whichever is longer.
fn block_width(
    GemmMapping { rows, columns, .. }: &GemmMapping,
    panel: usize,
    tasks: usize,
) -> usize {
    let panels = columns.length.div_ceil(panel);
    let most = if columns.length > rows.length { panels.div_ceil(tasks) } else { panels };
    evenly(panels, most.min(MOST_COLUMNS / panel)) * panel
}

fn block_depth(
    GemmMapping { rows, depth, .. }: &GemmMapping,
    width: usize,
    b_stride: Option<isize>,
) -> usize {
    // The more lines of the cache each term touches, the fewer terms fit.
    let most = match b_stride {
        Some(step) if is_far(step) && rows.length <= FEW_ROWS => 64,
        _ if depth.run(A) == 1 => 256,
        _ => 1024,
    };
    let most_groups = (most.min(PACKED_ELEMENTS / width) / depth.group).max(1);
    evenly(depth.length / depth.group, most_groups) * depth.group
}

/// Splits `length` into as few near-equal parts of at most `most` as possible, and returns their
/// size.
fn evenly(length: usize, most: usize) -> usize {
    length.div_ceil(length.div_ceil(most).max(1)).max(1)
}

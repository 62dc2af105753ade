//! Cuts a contraction into blocks that fit the caches, and that keep every thread busy.

use super::mapping::{GemmMapping, Vectorization};
use super::tile::{self, NARROW_ROWS, ROWS};
use super::{A, B, OUT};
use crate::loops::block;
use pulp::Simd;
use std::ops::Range;

/// The elements of `B` that one block takes, which stay in the second-level cache.
const PACKED_ELEMENTS: usize = 96 << 10;
/// The same, if the next block is fetched beside it.
const STREAMED_ELEMENTS: usize = 16 << 10;
/// The elements of the output that one block takes.
const OUTPUT_ELEMENTS: usize = 48 << 10;
/// An operand is streamed if each of its elements is multiplied no more often than this.
const MOST_STREAMED_USES: usize = 320;
const MOST_COLUMNS: usize = 256;
/// Enough that a thread which starts late, or runs slowly, holds nothing up.
const TASKS_PER_THREAD: usize = 4;
/// With at most this many rows, packing `B` costs more than it saves.
const FEW_ROWS: usize = 2 * ROWS;
/// The same, if `B` is prefetched.
const MOST_UNPACKED_ROWS: usize = 96;
/// With this many tiles of rows in a block, the cost of reading `B` again is negligible.
const TILES_PER_READ: usize = 128;
/// The elements in a line of the cache, and in a page.
pub(super) const LINE: usize = 16;
const PAGE: isize = 1024;

/// A block of the output, which is one task.
pub(super) struct OutputBlock {
    pub item: usize,
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

/// The operand that is taken to come from memory, as a weight does, and is prefetched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Streamed {
    A,
    B,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Blocking {
    /// The most rows of a tile, and its columns.
    pub tile_rows: usize,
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
    pub streamed: Option<Streamed>,
}

impl Blocking {
    pub fn new<S: Simd>(mapping: &GemmMapping, is_b_narrow: bool, threads: usize) -> Self {
        let (lanes, vectors, streamed) =
            (S::F32_LANES, tile::most_vectors::<S>(), streamed(mapping));
        let GemmMapping { batch, rows, columns, depth, kind, .. } = mapping;
        let tasks =
            if threads > 1 { (TASKS_PER_THREAD * threads).div_ceil(batch.length) } else { 1 };
        let panel = evenly(columns.length.div_ceil(lanes), vectors) * lanes;
        let strip = strip_of(mapping, panel);
        let width = strip.unwrap_or_else(|| block_width(mapping, panel, tasks));
        let has_vectors = (strip.is_some() || columns.run(B) == columns.length)
            && columns.length.is_multiple_of(lanes)
            && !is_b_narrow;
        let is_bearable = |&step: &isize| {
            // A panel of one line, a whole number of pages apart, would use one set of the cache.
            let is_prefetched = streamed == Some(Streamed::B) && (panel > LINE || step % PAGE != 0);
            let most_rows = if is_prefetched { MOST_UNPACKED_ROWS } else { FEW_ROWS };
            !is_far(step) || *kind == Vectorization::Lanewise || rows.length <= most_rows
        };
        let b_stride = depth.constant_stride(B).filter(|step| has_vectors && is_bearable(step));
        let is_spread = is_far(depth.inner().strides[A]) && rows.run(A) >= LINE;
        let elements =
            if streamed == Some(Streamed::B) { STREAMED_ELEMENTS } else { PACKED_ELEMENTS };
        let mut blocking = Self {
            tile_rows: if panel < vectors * lanes { NARROW_ROWS } else { ROWS },
            streamed,
            panel,
            width,
            height: rows.length,
            depth: block_depth(mapping, elements / width, b_stride),
            b_stride,
            packs_a: *kind == Vectorization::Outer && is_spread && width > panel,
            writes_in_place: columns.run(OUT) == columns.length,
        };
        blocking.height = blocking.block_height(mapping, tasks);
        blocking
    }

    /// How many blocks there are along the rows, and along the columns.
    fn grid(&self, GemmMapping { rows, columns, .. }: &GemmMapping) -> (usize, usize) {
        (rows.length.div_ceil(self.height), columns.length.div_ceil(self.width))
    }

    pub fn count(&self, mapping: &GemmMapping) -> usize {
        let (down, across) = self.grid(mapping);
        mapping.batch.length * across * down
    }

    pub fn task(&self, mapping: &GemmMapping, task: usize) -> OutputBlock {
        let (down, across) = self.grid(mapping);
        OutputBlock {
            item: task / down / across,
            columns: block(task / down % across, self.width, mapping.columns.length),
            rows: block(task % down, self.height, mapping.rows.length),
        }
    }

    /// The columns and the terms of the block of `B` that a thread is likely to need next, if that is a new one.
    pub fn next_block(
        &self,
        GemmMapping { rows, columns, depth, .. }: &GemmMapping,
        task: &OutputBlock,
        terms: &Range<usize>,
    ) -> Option<[Range<usize>; 2]> {
        let after = |range: &Range<usize>, size: usize, length: usize| {
            range.end..length.min(range.end + size)
        };
        if terms.end < depth.length {
            return Some([task.columns.clone(), after(terms, self.depth, depth.length)]);
        }
        (task.rows.end == rows.length && task.columns.end < columns.length).then(|| {
            [after(&task.columns, self.width, columns.length), 0..self.depth.min(depth.length)]
        })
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
        let most_tiles = (OUTPUT_ELEMENTS / self.width / self.tile_rows).max(least_tiles);
        let (tiles, across) =
            (rows.length.div_ceil(self.tile_rows), columns.length.div_ceil(self.width));
        let blocks = tiles.div_ceil(most_tiles).next_multiple_of(tasks.div_ceil(across));
        (tiles.div_ceil(blocks) * self.tile_rows).next_multiple_of(rows.group)
    }
}

/// The larger operand, if it is read in long runs, and is not used often enough to hide the wait for it.
fn streamed(GemmMapping { kind, rows, columns, depth, .. }: &GemmMapping) -> Option<Streamed> {
    let (larger, uses) = (rows.length.max(columns.length), rows.length.min(columns.length));
    if *kind != Vectorization::Outer
        || uses > MOST_STREAMED_USES
        || larger * depth.length < STREAMED_ELEMENTS
    {
        return None;
    }
    if rows.length > columns.length && depth.run(A) == depth.length {
        return (depth.length >= 8 * LINE).then_some(Streamed::A);
    }
    // With very few rows, a block's tiles have too few terms in which to fetch the next.
    let is_large = (FEW_ROWS + 1..=MOST_STREAMED_USES).contains(&rows.length)
        && columns.length * depth.length >= STREAMED_ELEMENTS;
    (is_large && (columns.run(B).max(depth.run(B)) >= LINE || depth.group > 1))
        .then_some(Streamed::B)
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
    room: usize,
    b_stride: Option<isize>,
) -> usize {
    // The more lines of the cache each term touches, the fewer terms fit.
    let most = match b_stride {
        Some(step) if is_far(step) && rows.length <= FEW_ROWS => 64,
        _ if depth.run(A) == 1 => 256,
        _ => 1024,
    };
    let most_groups = (most.min(room) / depth.group).max(1);
    evenly(depth.length / depth.group, most_groups) * depth.group
}

/// Splits `length` into as few near-equal parts of at most `most` as possible, and returns their
/// size.
fn evenly(length: usize, most: usize) -> usize {
    length.div_ceil(length.div_ceil(most).max(1)).max(1)
}

//! Cuts a contraction into blocks that fit the caches, and that keep every thread busy.

use super::method::{Kind, Method};
use super::tile::ROWS;
use super::{A, B, OUT};

/// The elements of `B` that one block takes, which stay in the second-level cache.
const PACKED_ELEMENTS: usize = 96 << 10;
/// The elements of the output that one block takes.
const OUTPUT_ELEMENTS: usize = 48 << 10;
const MOST_COLUMNS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(super) struct Blocking {
    /// The columns of a tile.
    pub panel: usize,
    /// The columns of a block: whole panels.
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    /// How far apart the rows of `B` lie, if it is read in place.
    pub b_step: Option<isize>,
    /// Whether `A` is copied too, since its terms lie far apart.
    pub packs_a: bool,
    /// Whether tiles store to the output itself.
    pub writes_in_place: bool,
}

impl Blocking {
    /// For tiles of up to `vectors` vectors of `lanes` each.
    pub fn new(method: &Method, lanes: usize, vectors: usize, threads: usize) -> Self {
        let Method { batch, rows, columns, depth, kind, .. } = method;
        let panel = evenly(columns.length.div_ceil(lanes), vectors) * lanes;
        let panels = columns.length.div_ceil(panel);
        let tasks = if threads > 1 { (4 * threads).div_ceil(batch.length) } else { 1 };

        // Blocks of columns each read all of `A`, and blocks of rows all of `B`.
        let splits_columns = columns.length > rows.length;
        let most_panels = if splits_columns { panels.div_ceil(tasks) } else { panels };
        // `B` may have been laid out in strips, each of which is then a block.
        let strip = columns.run(B);
        let is_in_strips = strip < columns.length && strip % panel == 0 && strip <= MOST_COLUMNS;
        let width = match is_in_strips {
            true => strip,
            false => evenly(panels, most_panels.min(MOST_COLUMNS / panel)) * panel,
        };
        let has_rows = is_in_strips || strip == columns.length;

        // Far-apart rows crowd a few of the cache's sets, which matters if they are read again.
        let suits = |step: &isize| {
            let is_near = step.unsigned_abs() <= 128 || *kind == Kind::Lanewise;
            let has_vectors = has_rows && columns.length % lanes == 0;
            has_vectors && (is_near || rows.length <= 2 * ROWS)
        };
        let b_step = depth.even_step(B).filter(suits);

        let is_spread = depth.inner().steps[A].unsigned_abs() >= 256 && rows.run(A) >= 16;
        let packs_a = *kind == Kind::Outer && is_spread && width > panel;
        let most_depth = if depth.run(A) > 1 { 1024 } else { 256 };
        let most_depth = if b_step.is_some_and(|step| step > 128) && rows.length <= 2 * ROWS {
            64
        } else {
            most_depth
        };
        let most_groups = (most_depth.min(PACKED_ELEMENTS / width) / depth.group).max(1);
        let block_depth = evenly(depth.length / depth.group, most_groups) * depth.group;

        // A thread keeps its block of `B` from task to task, unless the depth takes several.
        let reads_again = block_depth < depth.length;
        let tasks = if reads_again { tasks.div_ceil(4) } else { tasks };
        let row_blocks = tasks.div_ceil(columns.length.div_ceil(width));
        let (tiles, most_tiles) = (rows.length.div_ceil(ROWS), OUTPUT_ELEMENTS / width / ROWS);
        let most_tiles = if reads_again && !packs_a { most_tiles.max(128) } else { most_tiles };
        let row_blocks = tiles.div_ceil(most_tiles).next_multiple_of(row_blocks);
        let height = (tiles.div_ceil(row_blocks) * ROWS).next_multiple_of(rows.group);

        let writes_in_place = columns.run(OUT) == columns.length;
        Self { panel, width, height, depth: block_depth, b_step, packs_a, writes_in_place }
    }
}

/// The size of the fewest equal parts of `length` that are at most `most`.
fn evenly(length: usize, most: usize) -> usize {
    length.div_ceil(length.div_ceil(most).max(1)).max(1)
}

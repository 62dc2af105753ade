//! Cuts a loop's elements into tiles, along axes that suit every tensor in it.

use crate::copy::{CopyAxes, merge};
use crate::expression::TILE;
use crate::view::View;
use opwright_kernels::Axis;
use smallvec::{SmallVec, smallvec};

/// For each axis of the grid of tiles, the bytes from one tile to the next.
pub(super) type Steps = SmallVec<[isize; 3]>;

/// The axes of a loop, as the number of elements within each: 1 first, and then rising, so that each
/// divides the next. The last is the number of all the elements.
pub(super) struct TileFactors(SmallVec<[i64; 6]>);

/// A view's axes after merging, innermost first: the elements within each, and its stride.
fn merged_axes(view: &View) -> SmallVec<[(i64, i64); 4]> {
    let (mut axes, mut within) = (SmallVec::<[(i64, i64); 4]>::new(), 1);
    for (size, stride) in view.varying_axes() {
        if axes.last().is_none_or(|&(start, step)| stride != step * (within / start)) {
            axes.push((within, stride));
        }
        within *= size;
    }
    axes
}

impl TileFactors {
    pub fn new(elements: i64) -> Self {
        Self(smallvec![1, elements])
    }

    /// Splits axes so that `view` has one stride along each, and says whether that can be done.
    pub fn split_for(&mut self, view: &View) -> bool {
        let axes = merged_axes(view);
        let fits = |new: i64| self.0.iter().all(|old| old % new == 0 || new % old == 0);
        if !axes.iter().skip(1).all(|&(within, _)| fits(within)) {
            return false;
        }
        for &(within, _) in axes.iter().skip(1) {
            if let Err(place) = self.0.binary_search(&within) {
                self.0.insert(place, within);
            }
        }
        true
    }

    fn rank(&self) -> usize {
        self.0.len() - 1
    }

    fn size(&self, axis: usize) -> usize {
        (self.0[axis + 1] / self.0[axis]) as usize
    }

    /// The stride of `view` along each axis, innermost first.
    fn strides(&self, view: &View) -> SmallVec<[isize; 5]> {
        let axes = merged_axes(view);
        let stride = |&within: &i64| match axes.iter().rfind(|(start, _)| *start <= within) {
            Some((start, step)) => (step * (within / start)) as isize,
            None => view.width() as isize,
        };
        self.0[..self.rank()].iter().map(stride).collect()
    }
}

/// A tile has a part of one axis, and all of the axes within that.
pub(super) struct Tiling {
    factors: TileFactors,
    /// The axis that is cut, and how many of its indices a tile takes.
    cut: usize,
    chunk: usize,
    /// The axes of the grid of tiles, outermost first. Those that are reduced come last.
    grid: SmallVec<[usize; 3]>,
    /// The number of tiles along each of them.
    pub counts: SmallVec<[usize; 3]>,
    /// The place in `grid` of the axis that is cut.
    cut_place: usize,
    /// How many consecutive tiles go into the same totals.
    pub depth: usize,
    /// Whether the innermost axis is reduced.
    pub reduces_rows: bool,
    /// The elements in a row of a tile, if it has both reduced and kept axes.
    pub row: Option<usize>,
}

impl Tiling {
    /// `totals` is the result of the reduction, if there is one, with stride 0 along what is reduced.
    pub fn new(factors: TileFactors, totals: Option<&View>) -> Self {
        let strides = totals.map(|totals| factors.strides(totals));
        let is_reduced = |axis: usize| strides.as_ref().is_some_and(|strides| strides[axis] == 0);
        // To a reducer, a tile is a matrix, so it can change between reduced and kept only once.
        let mut changes =
            (1..factors.rank()).filter(|&axis| is_reduced(axis) != is_reduced(axis - 1));
        let (first_change, end) = (changes.next(), changes.next().unwrap_or(factors.rank()));
        let cut = (1..end).rfind(|&axis| 2 * factors.0[axis] <= TILE as i64).unwrap_or(0);
        let (size, within) = (factors.size(cut), factors.0[cut] as usize);
        let even = size.div_ceil(size.div_ceil(TILE / within));
        // Whole vectors leave no elements to a scalar loop.
        let vectors = 16 >> within.trailing_zeros().min(4);
        let chunk = even.next_multiple_of(vectors).min(TILE / within).min(size);

        let mut grid: SmallVec<[usize; 3]> = (cut..factors.rank()).rev().collect();
        grid.sort_by_key(|&axis| is_reduced(axis));
        let count =
            |axis: usize| if axis == cut { size.div_ceil(chunk) } else { factors.size(axis) };
        Self {
            counts: grid.iter().map(|&axis| count(axis)).collect(),
            cut_place: grid.iter().position(|&axis| axis == cut).unwrap_or(0),
            depth: grid.iter().filter(|&&axis| is_reduced(axis)).map(|&axis| count(axis)).product(),
            reduces_rows: is_reduced(0),
            row: first_change.filter(|&axis| axis <= cut).map(|axis| factors.0[axis] as usize),
            factors,
            cut,
            chunk,
            grid,
        }
    }

    pub fn elements(&self) -> usize {
        self.factors.0[self.factors.rank()] as usize
    }

    /// The elements at one index of the axis that is cut.
    pub fn within(&self) -> usize {
        self.factors.0[self.cut] as usize
    }

    /// The most elements in a tile.
    pub fn tile_elements(&self) -> usize {
        self.chunk * self.within()
    }

    /// How many indices of the axis that is cut the tile at this place in the grid has.
    pub fn chunk_at(&self, cursor: &[usize]) -> usize {
        let left =
            self.factors.0[self.cut + 1] as usize - cursor[self.cut_place] * self.tile_elements();
        if left >= self.tile_elements() { self.chunk } else { left / self.within() }
    }

    pub fn steps(&self, view: &View) -> Steps {
        let strides = self.factors.strides(view);
        let step =
            |&axis: &usize| strides[axis] * if axis == self.cut { self.chunk as isize } else { 1 };
        self.grid.iter().map(step).collect()
    }

    /// The axes that copy one index of the cut axis to a register, unless a tile of `view` is dense.
    /// For more indices, the size of the first is multiplied.
    pub fn staging(&self, view: &View) -> Option<CopyAxes> {
        let strides = self.factors.strides(view);
        let axis = |axis: usize| Axis {
            size: if axis == self.cut { 1 } else { self.factors.size(axis) },
            strides: [self.factors.0[axis] as isize * view.width() as isize, strides[axis]],
        };
        let mut axes: CopyAxes = (0..=self.cut).rev().map(axis).collect();
        merge(&mut axes);
        axes.iter().any(|axis| axis.strides[0] != axis.strides[1]).then_some(axes)
    }
}

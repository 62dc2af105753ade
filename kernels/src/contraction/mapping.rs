//! Maps the axes of a contraction to the batch, rows, columns and depth of a matrix product, in the
//! way that a cost model finds fastest.

use super::matrix::SIDE;
use super::{A, B, OUT};
use crate::loops::{Axis, Loops};

/// What one core reads from memory.
const BYTES_PER_CYCLE: f64 = 8.0;

/// What the lanes of a vector hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Vectorization {
    /// Columns, all multiplied by one element of `A`: the usual matrix product.
    Outer,
    /// Columns that index `A` too, like the channels of a depthwise convolution.
    Lanewise,
    /// Terms of one sum, for a product with too few columns to fill a vector.
    Inner,
}

#[derive(Clone, Debug)]
pub(super) struct GemmMapping {
    pub kind: Vectorization,
    /// Whether `A` is the second operand.
    pub is_swapped: bool,
    pub batch: Loops<3>,
    /// The axes with stride 0 in `B`.
    pub rows: Loops<3>,
    /// The axes with stride 0 in `A`, or with stride 1 if the kind is `Lanewise`.
    pub columns: Loops<3>,
    /// The axes that are summed.
    pub depth: Loops<3>,
}

impl GemmMapping {
    /// The fastest mapping for vectors of this many lanes, and its estimated cycles.
    pub fn fastest(axes: &[Axis<3>], lanes: usize) -> (Self, f64) {
        let estimated = |mapping: Self| {
            let cycles = mapping.cycles(lanes);
            (mapping, cycles)
        };
        let [plain, swapped] = [false, true].map(|is_swapped| Self::outer(axes, is_swapped));
        let others = [&plain, &swapped]
            .map(|outer| [outer.lanewise(axes), outer.inner(), outer.in_output_order()]);
        let others = others.into_iter().flatten().flatten().chain([swapped]).map(estimated);
        others.fold(estimated(plain), |best, other| if other.1 < best.1 { other } else { best })
    }

    /// The faster of the two that multiply a vector of columns by one element.
    #[cfg(target_arch = "x86_64")]
    pub fn fastest_outer(axes: &[Axis<3>], lanes: usize) -> Self {
        let [plain, swapped] = [false, true].map(|is_swapped| Self::outer(axes, is_swapped));
        if swapped.cycles(lanes) < plain.cycles(lanes) { swapped } else { plain }
    }

    /// The fastest that reads the second operand in contiguous runs, which can be widened, and its cycles.
    pub fn for_narrow(axes: &[Axis<3>], lanes: usize) -> Option<(Self, f64)> {
        let swapped = Self::outer(axes, true);
        let choices = if swapped.depth.length > 1 && swapped.depth.run(A) == swapped.depth.length {
            [swapped.inner(), Some(swapped)]
        } else {
            let plain = Self::outer(axes, false);
            [(plain.columns.run(B) == plain.columns.length).then_some(plain), None]
        };
        let estimated = choices.into_iter().flatten().map(|each| (each.cycles(lanes), each));
        estimated.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(cycles, mapping)| (mapping, cycles))
    }

    /// Whether its blocks are made of runs of the output that are long enough for an epilogue's vectors.
    pub fn can_have_epilogue(&self) -> bool {
        self.kind != Vectorization::Inner && self.columns.run(OUT).max(self.rows.run(OUT)) >= SIDE
    }

    pub fn outer(axes: &[Axis<3>], is_swapped: bool) -> Self {
        let those = |has_part: fn([isize; 3]) -> bool, leader| {
            Loops::new(oriented(axes, is_swapped).filter(|axis| has_part(axis.strides)), leader)
        };
        let columns = those(|[a, b, out]| out != 0 && a == 0 && b != 0, B);
        let transposable = |across: Loops<3>, buffer: usize| {
            let is_scattered =
                columns.run(buffer) < columns.length.min(SIDE) && across.run(buffer) < SIDE;
            is_scattered.then(|| across.grouped_for(buffer)).flatten().unwrap_or(across)
        };
        Self {
            kind: Vectorization::Outer,
            is_swapped,
            batch: those(|[a, b, out]| out != 0 && a != 0 && b != 0, OUT),
            rows: transposable(those(|[_, b, out]| out != 0 && b == 0, A), OUT),
            depth: transposable(those(|[_, _, out]| out == 0, A), B),
            columns,
        }
    }

    fn lanewise(&self, axes: &[Axis<3>]) -> Option<Self> {
        let moves_b = |axis: &Axis<3>| axis.strides[OUT] != 0 && axis.strides[B] != 0;
        let mut batch: Vec<_> = oriented(axes, self.is_swapped).filter(moves_b).collect();
        let lanes = batch.remove(batch.iter().position(|axis| axis.strides[A] == 1)?);
        let (batch, columns) = (Loops::new(batch, OUT), Loops::new([lanes], A));
        Some(Self { kind: Vectorization::Lanewise, batch, columns, ..self.clone() })
    }

    fn in_output_order(&self) -> Option<Self> {
        let is_there = self.columns.run(OUT) == self.columns.length;
        (!is_there).then(|| Self { columns: self.columns.led_by(OUT), ..self.clone() })
    }

    fn inner(&self) -> Option<Self> {
        let is_dense = [A, B].iter().all(|&operand| self.depth.run(operand) == self.depth.length);
        (is_dense && self.depth.length > 0)
            .then(|| Self { kind: Vectorization::Inner, ..self.clone() })
    }

    pub fn cycles(&self, lanes: usize) -> f64 {
        let [rows, columns, depth] =
            [&self.rows, &self.columns, &self.depth].map(|loops| loops.length as f64);
        let vectors = |loops: &Loops<3>| loops.length.div_ceil(lanes) as f64;
        // A core issues two loads in a cycle, and two multiply-adds if enough of them are
        // independent.
        let products = match self.kind {
            Vectorization::Inner => {
                let per_vector = if columns < 4.0 { 0.9 } else { 0.55 };
                // Each tile of rows reads all the columns, which is slower once they outgrow the L1
                // cache.
                let streaming = if columns > rows || columns * depth > 8192.0 { 1.5 } else { 1.0 };
                let each = vectors(&self.depth) * per_vector * streaming + 6.0;
                return self.batch.length as f64 * (rows.max(4.0) * columns * each + 100.0);
            }
            Vectorization::Outer => (vectors(&self.columns) * 0.5).max(0.7) * self.striding(),
            Vectorization::Lanewise => vectors(&self.columns) * 0.8,
        };
        // Scattered writes cost more than scattered reads.
        let packing = moving(&self.columns, &self.depth, B, 2.0) * depth * columns;
        let writing = moving(&self.columns, &self.rows, OUT, 4.0) * rows * columns;
        self.batch.length as f64 * (products * rows.max(3.0) * depth + packing + writing + 300.0)
    }

    /// The cycles that its larger operand takes to come from memory, if each element has this many bytes.
    pub fn fetching(&self, width: usize) -> f64 {
        let elements =
            self.batch.length * self.depth.length * self.rows.length.max(self.columns.length);
        elements as f64 * width as f64 / BYTES_PER_CYCLE
    }

    /// The slowdown from reading `A` across its rows.
    fn striding(&self) -> f64 {
        if self.depth.run(A) > 1 { 1.0 } else { 1.2 }
    }
}

fn oriented(axes: &[Axis<3>], is_swapped: bool) -> impl Iterator<Item = Axis<3>> {
    axes.iter().map(move |&Axis { size, strides: [a, b, out] }| Axis {
        size,
        strides: if is_swapped { [b, a, out] } else { [a, b, out] },
    })
}

/// The cycles that it takes to move one element between `buffer` and a row of vectors.
fn moving(columns: &Loops<3>, across: &Loops<3>, buffer: usize, one_by_one: f64) -> f64 {
    match columns.run(buffer) {
        run if run == columns.length || run.is_multiple_of(64) => 0.2,
        run @ SIDE.. => 0.3 + 8.0 / run as f64,
        _ if across.run(buffer) >= SIDE => 0.8,
        _ if across.group > 1 => 1.0,
        _ => one_by_one,
    }
}

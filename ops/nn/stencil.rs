//! Linear maps along one axis, in which each result is a weighted sum of a few elements.
//!
//! Resampling, the spreading of an average and the cutting of patches are such maps, and the
//! gradient of each is its transpose. So a gradient reads, as the op does, and never scatters.
//! A dense product would do too, but would spread one infinity over a whole row.

use super::sliding_window::gather_in_place;
use crate::prelude::{before_axes, filled};
use opwright_ir::{
    DType, Error, Result, Span, Value, broadcast_to, cast, constants, maximum, minimum, reshape,
    select, shift_right_arithmetic, slice, stored, sum_over, widen,
};
use std::ops::Range;

/// The tables are constants of the graph, so they must stay of a size that can be compiled.
const MOST_ENTRIES: usize = 1 << 24;

/// Up to this many taps for each result are added one by one, and more by a reduction.
const MOST_UNROLLED_TAPS: usize = 32;

/// An index along the axis, and the weight of the element there.
pub(super) type Tap = (i64, f64);

pub(super) struct Stencil {
    /// The size of the axis that it reads.
    length: i64,
    /// The taps of each result.
    rows: Vec<Vec<Tap>>,
}

impl Stencil {
    /// From `length` elements to `places` results, each with the taps that `row` gives.
    pub(super) fn new(length: i64, places: i64, row: impl Fn(i64) -> Vec<Tap>) -> Result<Self> {
        require_room(length.max(places) as usize, 1)?;
        let checked = |taps: Vec<Tap>| require_room(places as usize, taps.len()).map(|()| taps);
        Ok(Self { length, rows: (0..places).map(row).map(checked).collect::<Result<_>>()? })
    }

    /// The map that takes the gradient of this one's results to that of its elements.
    pub(super) fn transposed(&self) -> Result<Self> {
        let mut rows = vec![Vec::new(); self.length as usize];
        for (place, taps) in (0..).zip(&self.rows) {
            taps.iter().for_each(|&(index, weight)| rows[index as usize].push((place, weight)));
        }
        let transposed = Self { length: self.rows.len() as i64, rows };
        require_room(transposed.rows.len(), transposed.depth()).map(|()| transposed)
    }

    /// `x`, mapped along `axis`. Sums of `f16` and `bf16` come as `f32`.
    pub(super) fn apply(&self, x: Value, axis: usize) -> Value {
        let depth = self.depth();
        if depth == 0 || x.numel() == 0 {
            return filled(x.dtype(), &self.sizes_from(x, axis), 0);
        }
        let x = if depth > 1 { widen(x) } else { x };
        let sums = if depth > MOST_UNROLLED_TAPS {
            sum_over(self.terms(x, axis, 0..depth), &[axis + 1])
        } else {
            let term = |tap: usize| self.terms(x, axis, tap..tap + 1);
            (1..depth).map(term).fold(term(0), |a, b| a + b)
        };
        // Or the next axis would compute these sums anew for each of its taps.
        if depth > 2 { stored(sums) } else { sums }
    }

    /// As [`Self::apply`] for `u8`, in the fixed point that PyTorch and Pillow use: the weights are
    /// scaled to fill an `i16`.
    pub(super) fn apply_to_bytes(&self, x: Value, axis: usize) -> Value {
        let merged = |taps: &Vec<Tap>| -> Vec<Tap> {
            let runs = taps.chunk_by(|a, b| a.0 == b.0);
            runs.map(|run| (run[0].0, run.iter().map(|tap| tap.1).sum())).collect()
        };
        let mut rows: Vec<Vec<Tap>> = self.rows.iter().map(merged).collect();
        let peak = rows.iter().flatten().fold(0.0, |peak, tap| tap.1.max(peak));
        let scaled = |weight: f64, bits: i64| (weight * (1_i64 << bits) as f64).round();
        let bits = (1..22).find(|&bits| scaled(peak, bits + 1) > i16::MAX.into()).unwrap_or(22);
        rows.iter_mut().flatten().for_each(|tap| tap.1 = scaled(tap.1, bits));
        let sums = Self { rows, ..*self }.apply(cast(x, DType::I32), axis);
        let rounded = shift_right_arithmetic(sums + (1_i64 << (bits - 1)), bits);
        cast(minimum(maximum(rounded, 0), 255), DType::U8)
    }

    /// How many taps the longest row has.
    fn depth(&self) -> usize {
        self.rows.iter().map(Vec::len).max().unwrap_or(0)
    }

    fn sizes_from(&self, x: Value, axis: usize) -> Vec<i64> {
        let mut sizes = x.sizes();
        sizes[axis] = self.rows.len() as i64;
        sizes
    }

    /// The products for these taps of every row, with zero where a row has no such tap. Several
    /// taps lie along a new axis after `axis`.
    fn terms(&self, x: Value, axis: usize, taps: Range<usize>) -> Value {
        let table: Vec<Option<Tap>> =
            self.rows.iter().flat_map(|row| taps.clone().map(|at| row.get(at).copied())).collect();
        let sizes = [self.rows.len() as i64, taps.len() as i64];
        let sizes = &sizes[..taps.len().min(2)];
        let along = |numbers: Value| before_axes(reshape(numbers, sizes), x.rank() - axis - 1);

        let indices: Vec<i64> = table.iter().map(|tap| tap.map_or(0, |tap| tap.0)).collect();
        let mut terms = match even_step(&indices).filter(|_| taps.len() == 1) {
            Some(step) => self.strided(x, axis, indices[0], step),
            None => gather_in_place(x, axis, reshape(constants(DType::I64, indices), sizes)),
        };
        if table.iter().flatten().any(|tap| tap.1 != 1.0) {
            let weights = table.iter().map(|tap| tap.map_or(0.0, |tap| tap.1));
            terms = widen(terms) * along(constants(x.dtype().widened(), weights));
        }
        if table.contains(&None) {
            let is_present = along(constants(DType::Bool, table.iter().map(Option::is_some)));
            terms = select(is_present, terms, cast(0, terms.dtype()));
        }
        terms
    }

    /// One element for each row, from `start` and `step` apart.
    fn strided(&self, x: Value, axis: usize, start: i64, step: i64) -> Value {
        let mut spans: Vec<Span> =
            x.sizes().iter().map(|&size| Span::stepping(0, size, 1)).collect();
        let count = if step == 0 { 1 } else { self.rows.len() as i64 };
        spans[axis] = Span::stepping(start, count, step.max(1));
        broadcast_to(slice(x, &spans), &self.sizes_from(x, axis))
    }
}

/// The distance from each index to the next, if it is always the same and is not negative.
fn even_step(indices: &[i64]) -> Option<i64> {
    let step = indices.get(1).map_or(0, |second| second - indices[0]);
    (step >= 0 && indices.windows(2).all(|pair| pair[1] - pair[0] == step)).then_some(step)
}

fn require_room(rows: usize, taps: usize) -> Result<()> {
    if rows.saturating_mul(taps) > MOST_ENTRIES {
        let message = format!("One axis would need more than {MOST_ENTRIES} weights.");
        return Err(Error::Unsupported(message));
    }
    Ok(())
}

//! Loops over rows of equal length, which the compiler vectorises.

use crate::{KernelError, scratch};
use std::array::from_fn;

const LANES: usize = 16;
/// How many terms are added in `f32`, before their sum joins the total.
const STRETCH: usize = 64;

/// Sets each element of `out` to `f` of those at its place.
#[inline(always)]
pub(super) fn map<const N: usize>(out: &mut [f32], rows: [&[f32]; N], f: impl Fn([f32; N]) -> f32) {
    update(
        out,
        rows,
        #[inline(always)]
        |_, elements| f(elements),
    )
}

/// The same, where `f` gets the old element too.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "so the compiler sees that each index is in range")]
pub(super) fn update<const N: usize>(
    out: &mut [f32],
    mut rows: [&[f32]; N],
    f: impl Fn(f32, [f32; N]) -> f32,
) {
    for row in &mut rows {
        *row = &row[..out.len()];
    }
    for place in 0..out.len() {
        out[place] = f(out[place], from_fn(|row| rows[row][place]));
    }
}

/// The sum of `f` of the elements at each place.
#[inline(always)]
pub(super) fn sum<const N: usize>(rows: [&[f32]; N], f: impl Fn([f32; N]) -> f32) -> f32 {
    let (length, mut total) = (rows[0].len(), 0.0);
    for start in (0..length).step_by(STRETCH * LANES) {
        let (mut lanes, end) = ([0.0; LANES], length.min(start + STRETCH * LANES));
        let whole = end - (end - start) % LANES;
        for first in (start..whole).step_by(LANES) {
            let vectors: [&[f32]; N] = from_fn(|row| &rows[row][first..first + LANES]);
            update(&mut lanes, vectors, |sum, elements| sum + f(elements));
        }
        let rest: f32 = (whole..end).map(|place| f(from_fn(|row| rows[row][place]))).sum();
        total += f64::from(join(lanes, |a, b| a + b) + rest);
    }
    total as f32
}

/// The largest element that is not NaN.
#[inline(always)]
pub(super) fn peak(row: &[f32]) -> f32 {
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    let (mut lanes, (vectors, rest)) = ([f32::NEG_INFINITY; LANES], row.as_chunks::<LANES>());
    for vector in vectors {
        update(&mut lanes, [vector], |peak, [x]| larger(peak, x));
    }
    rest.iter().copied().fold(join(lanes, larger), larger)
}

#[inline(always)]
fn join(lanes: [f32; LANES], f: impl Fn(f32, f32) -> f32) -> f32 {
    // Otherwise the compiler may split the loop before this into vectors as short as these steps.
    let lanes = std::hint::black_box(lanes);
    let half: [f32; 8] = from_fn(|lane| f(lanes[lane], lanes[lane + 8]));
    let [a, b, c, d] = from_fn(|lane| f(half[lane], half[lane + 4]));
    f(f(a, c), f(b, d))
}

/// The sums of the columns of the rows that it has been given.
pub(super) struct ColumnSums {
    recent: Vec<f32>,
    rows: usize,
    earlier: Vec<f64>,
}

impl ColumnSums {
    pub fn new(width: usize) -> Result<Self, KernelError> {
        Ok(Self {
            recent: scratch::filled(0.0, width)?,
            rows: 0,
            earlier: scratch::filled(0.0, width)?,
        })
    }

    /// Adds a row of `f` of the elements at each place. It may be short.
    #[inline(always)]
    pub fn add<const N: usize>(&mut self, rows: [&[f32]; N], f: impl Fn([f32; N]) -> f32) {
        update(&mut self.recent[..rows[0].len()], rows, |sum, elements| sum + f(elements));
        self.rows += 1;
        if self.rows.is_multiple_of(STRETCH) {
            for (earlier, recent) in self.earlier.iter_mut().zip(&mut self.recent) {
                *earlier += f64::from(std::mem::take(recent));
            }
        }
    }

    /// Writes the totals of all the `parts`, whose columns repeat with the length of `totals`.
    pub fn join<'a>(
        parts: impl Iterator<Item = &'a Self>,
        totals: &mut [f32],
    ) -> Result<(), KernelError> {
        let mut wide = scratch::filled(0.0, totals.len())?;
        for Self { recent, earlier, .. } in parts {
            for (recent, earlier) in recent.chunks(totals.len()).zip(earlier.chunks(totals.len())) {
                for ((total, &recent), earlier) in wide.iter_mut().zip(recent).zip(earlier) {
                    *total += earlier + f64::from(recent);
                }
            }
        }
        totals.iter_mut().zip(wide).for_each(|(total, wide)| *total = wide as f32);
        Ok(())
    }
}

//! `reduce`: reduces the middle axis of `[outer, length, inner]`, or of the product of two such.
//!
//! The plan is 0 for sums or 1 for maxima, then `length` and `inner`. Short chunks are summed in
//! `f32` and their totals in `f64`, so the error does not grow with the length.

use crate::threads::{Team, Threads};
use crate::{InvalidCall, Invocation, KernelError, scratch};
use pulp::{Arch, Simd, WithSimd};
use std::marker::PhantomData;

const SUM: i64 = 0;
const MAX: i64 = 1;

/// How many terms are added in `f32`, in each lane.
const CHUNK: usize = 64;
/// How many accumulators a row is spread over.
const LANES: usize = 32;
/// Narrow rows are taken together until they have this many elements.
const WIDE: usize = 256;

trait Reducer {
    const IDENTITY: f32;
    fn combine(a: f32, b: f32) -> f32;
    fn combine_totals(a: f64, b: f64) -> f64;
}

struct Sum;

impl Reducer for Sum {
    const IDENTITY: f32 = 0.0;

    #[inline(always)]
    fn combine(a: f32, b: f32) -> f32 {
        a + b
    }

    #[inline(always)]
    fn combine_totals(a: f64, b: f64) -> f64 {
        a + b
    }
}

/// The largest, or NaN if there is one.
struct Max;

impl Reducer for Max {
    const IDENTITY: f32 = f32::NEG_INFINITY;

    #[inline(always)]
    fn combine(a: f32, b: f32) -> f32 {
        if (b > a) | b.is_nan() { b } else { a }
    }

    #[inline(always)]
    fn combine_totals(a: f64, b: f64) -> f64 {
        if (b > a) | b.is_nan() { b } else { a }
    }
}

pub(crate) fn reduce(arch: Arch, call: Invocation) -> Result<(), KernelError> {
    let Invocation { plan, operands, output, threads } = call;
    let &[kind, length @ (1..), inner @ (1..)] = plan else {
        return Err(InvalidCall("a wrong plan"));
    };
    let (length, inner) = (length as usize, inner as usize);
    let fits = |operand: &&[f32]| output.len().checked_mul(length) == Some(operand.len());
    if output.is_empty() || !output.len().is_multiple_of(inner) || !operands.iter().all(fits) {
        return Err(InvalidCall("a plan that leaves its buffers"));
    }
    let job = ReduceJob { arch, threads, length, inner };
    match (kind, operands) {
        (SUM, &[x]) => job.run::<Sum, false>([x, x], output),
        (SUM, &[x, y]) => job.run::<Sum, true>([x, y], output),
        (MAX, &[x]) => job.run::<Max, false>([x, x], output),
        _ => Err(InvalidCall("a wrong plan")),
    }
}

#[derive(Clone, Copy)]
struct ReduceJob<'a> {
    arch: Arch,
    threads: &'a dyn Threads,
    length: usize,
    inner: usize,
}

impl ReduceJob<'_> {
    fn run<F: Reducer, const MULTIPLIES: bool>(
        self,
        factors: [&[f32]; 2],
        output: &mut [f32],
    ) -> Result<(), KernelError> {
        let Self { arch, length, inner, .. } = self;
        let team = Team::for_work(self.threads, factors[0].len() as f64 / 3.0);
        let (outer, wanted) = (output.len() / inner, if team.size > 1 { 4 * team.size } else { 1 });
        let rows_per_part =
            length.div_ceil(wanted.div_ceil(outer)).next_multiple_of(CHUNK).min(length);
        let parts = length.div_ceil(rows_per_part);
        let mut partial = scratch::filled(0.0, if parts > 1 { output.len() * parts } else { 0 })?;
        let results = if parts > 1 { &mut partial[..] } else { &mut *output };

        let each = (outer * parts).div_ceil(wanted);
        team.try_share(results.chunks_mut(each * inner).enumerate(), |tasks| {
            let columns = &mut Columns::new(inner)?;
            for (task, results) in tasks {
                let (matrix, part) = (task * each / parts, task * each % parts);
                let first = (matrix * length + part * rows_per_part) * inner;
                arch.dispatch(Parts::<F, MULTIPLIES> {
                    factors: factors.map(|factor| &factor[first..]),
                    rows_left: length - part * rows_per_part,
                    sizes: [length, rows_per_part, inner],
                    results,
                    columns,
                    reducer: PhantomData,
                });
            }
            Ok(())
        })?;
        if parts > 1 {
            let alone = Self { length: parts, ..self };
            alone.run::<F, false>([&partial, &partial], output)?;
        }
        Ok(())
    }
}

/// Consecutive blocks of rows, each of which is reduced to one row of results.
struct Parts<'a, F, const MULTIPLIES: bool> {
    factors: [&'a [f32]; 2],
    /// The rows up to the end of the first matrix.
    rows_left: usize,
    /// The number of rows in a matrix and in a block, and the width of a row.
    sizes: [usize; 3],
    results: &'a mut [f32],
    columns: &'a mut Columns,
    reducer: PhantomData<F>,
}

impl<F: Reducer, const MULTIPLIES: bool> WithSimd for Parts<'_, F, MULTIPLIES> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self {
            factors: [mut x, mut y], mut rows_left, sizes: [length, most_rows, inner], ..
        } = self;
        for result in self.results.chunks_exact_mut(inner) {
            let rows = rows_left.min(most_rows);
            rows_left = if rows == rows_left { length } else { rows_left - rows };
            let factors = [&x[..rows * inner], &y[..rows * inner]];
            (x, y) = (&x[rows * inner..], &y[rows * inner..]);
            match result {
                [only] => *only = reduce_row::<F, MULTIPLIES>(factors),
                _ => self.columns.reduce::<F, MULTIPLIES>(factors, result),
            }
        }
    }
}

/// Combines each term into the accumulator at the same index.
#[inline(always)]
fn accumulate<F: Reducer, const MULTIPLIES: bool>(running: &mut [f32], x: &[f32], y: &[f32]) {
    for ((running, &x), &y) in running.iter_mut().zip(x).zip(y) {
        *running = F::combine(*running, if MULTIPLIES { x * y } else { x });
    }
}

#[inline(always)]
fn reduce_row<F: Reducer, const MULTIPLIES: bool>([x, y]: [&[f32]; 2]) -> f32 {
    let mut total = f64::from(F::IDENTITY);
    for (x, y) in x.chunks(LANES * CHUNK).zip(y.chunks(LANES * CHUNK)) {
        let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
        let mut running = [F::IDENTITY; LANES];
        for (x, y) in x.iter().zip(y) {
            accumulate::<F, MULTIPLIES>(&mut running, x, y);
        }
        let mut lanes = running;
        accumulate::<F, MULTIPLIES>(&mut lanes, x_rest, y_rest);
        for half in [16, 8, 4, 2, 1] {
            let (low, high) = lanes.split_at_mut(half);
            accumulate::<F, false>(low, high, high);
        }
        total = F::combine_totals(total, lanes[0].into());
    }
    total as f32
}

/// The scratch memory for reducing the columns of a matrix.
struct Columns {
    running: Vec<f32>,
    totals: Vec<f64>,
}

impl Columns {
    fn new(inner: usize) -> Result<Self, KernelError> {
        let width = if inner > 1 { inner * WIDE.div_ceil(inner) } else { 0 };
        Ok(Self { running: scratch::with_capacity(width)?, totals: scratch::with_capacity(width)? })
    }

    #[inline(always)]
    fn reduce<F: Reducer, const MULTIPLIES: bool>(
        &mut self,
        [x, y]: [&[f32]; 2],
        results: &mut [f32],
    ) {
        let Self { running, totals } = self;
        let width =
            results.len() * WIDE.div_ceil(results.len()).min(x.len() / results.len() / 8).max(1);
        totals.clear();
        totals.resize(width, F::IDENTITY.into());
        for (x, y) in x.chunks(width * CHUNK).zip(y.chunks(width * CHUNK)) {
            running.clear();
            running.resize(width, F::IDENTITY);
            for (x, y) in x.chunks(width).zip(y.chunks(width)) {
                accumulate::<F, MULTIPLIES>(running, x, y);
            }
            for (total, &running) in totals.iter_mut().zip(&*running) {
                *total = F::combine_totals(*total, running.into());
            }
        }
        let (first, others) = totals.split_at_mut(results.len());
        for other in others.chunks_exact(results.len()) {
            first
                .iter_mut()
                .zip(other)
                .for_each(|(total, &other)| *total = F::combine_totals(*total, other));
        }
        results.iter_mut().zip(first).for_each(|(result, total)| *result = *total as f32);
    }
}

//! The backward pass. It computes each block of weights again, and adds that block's share to the
//! three gradients.

use super::dropout::RandomWords;
use super::matrix::{LINE, Matrix, MatrixProduct, Source, with_matrices};
use super::plan::{
    AttentionPlan, D_KEY, D_QUERY, D_VALUE, KEY, OUTPUT, Offsets, QUERY, Row, STATISTICS, VALUE,
};
use super::{KEYS, Problem, STRIP, SharedResult, blocks};
use crate::threads::Team;
use crate::vector::{MOST_EXPONENT, exp};
use crate::{Call, InvalidCall, KernelError};
use pulp::{Arch, Simd, WithSimd};
use std::ops::Range;

pub(crate) fn attention_gradient(arch: Arch, call: Call) -> Result<(), KernelError> {
    let (
        [query, key, value, scale, d_output, peaks, totals, projections, optional @ ..],
        [d_query, d_key, d_value],
    ) = (call.operands, call.results)
    else {
        return Err(InvalidCall("the wrong operands"));
    };
    let mut problem = Problem::new(call.plan, [query, key, value, scale], optional)?;
    let (plan, d_output) = (&problem.plan, d_output.elements()?);
    let statistics = [peaks.elements()?, totals.elements()?, projections.elements()?];
    let results = [d_query.elements()?, d_key.elements()?, d_value.elements()?];
    plan.check_reads(OUTPUT, d_output.len())?;
    statistics.iter().try_for_each(|each| plan.check_reads(STATISTICS, each.len()))?;
    plan.check_writes(
        (D_QUERY, results[0].len()),
        &[plan.group, plan.queries],
        Some(plan.features),
    )?;
    plan.check_writes((D_KEY, results[1].len()), &[plan.keys], Some(plan.features))?;
    plan.check_writes((D_VALUE, results[2].len()), &[plan.keys], Some(plan.channels))?;

    let team = problem.team(call.threads, 5);
    problem.consider_skipping(arch, team, d_output, &statistics);
    let results = results.map(|result| SharedResult(result.as_mut_ptr()));
    arch.dispatch(Backward { pass: &BackwardCall { problem, d_output, statistics, results }, team })
}

/// A call whose plan has been checked.
struct BackwardCall<'a> {
    problem: Problem<'a>,
    d_output: &'a [f32],
    /// The peaks, the totals and the projections.
    statistics: [&'a [f32]; 3],
    /// The gradients of the query, the key and the value.
    results: [SharedResult; 3],
}

struct Backward<'a> {
    pass: &'a BackwardCall<'a>,
    team: Team<'a>,
}

impl WithSimd for Backward<'_> {
    type Output = Result<(), KernelError>;

    /// Where items are few, an item's queries and its keys are each dealt into parts. In one round,
    /// each part of the keys meets a different part of the queries, so no two tasks add to one row.
    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { pass, team } = self;
        let plan @ AttentionPlan { items, keys, features, channels, .. } = &pass.problem.plan;
        let (strips, key_blocks) = (blocks(plan.rows(), STRIP, 2), blocks(keys.size, KEYS, LINE));
        let is_balanced = |parts: &usize| {
            let tasks = items.length * parts;
            tasks.is_multiple_of(team.size) || tasks >= 4 * team.size
        };
        let most_parts = strips.clone().count().min(key_blocks.clone().count());
        let parts = (1..most_parts).find(is_balanced).unwrap_or(most_parts);
        let (rows, width) = (plan.rows().min(STRIP), keys.size.min(KEYS));
        let shapes = [
            [rows, features.size],
            [rows, channels.size],
            [width, features.size],
            [features.size, width],
            [channels.size, width],
            [rows, width],
            [rows, width],
        ];
        (0..parts).try_for_each(|round| {
            team.try_share(0..items.length * parts, |tasks| {
                with_matrices(shapes, |matrices| {
                    let mut worker = Worker::new(simd, pass, matrices);
                    for task in tasks {
                        let (item, part) = (items.offsets_at(task / parts), task % parts);
                        let strips = strips.clone().skip((part + round) % parts).step_by(parts);
                        let key_blocks = key_blocks.clone().skip(part).step_by(parts);
                        if round == 0 {
                            // SAFETY: as below.
                            unsafe { worker.clear(&item, strips.clone(), key_blocks.clone()) }
                        }
                        for keys in key_blocks {
                            // SAFETY: in this round, no other task has these queries or these keys.
                            unsafe { worker.meet(&item, strips.clone(), keys) }
                        }
                    }
                })
            })
        })
    }
}

struct Worker<'a, S> {
    simd: S,
    pass: &'a BackwardCall<'a>,
    /// A strip of queries, times the scale.
    queries: Matrix<'a>,
    d_outputs: Matrix<'a>,
    /// A block of keys, times the scale.
    keys: Matrix<'a>,
    /// The keys and the values, one in each column.
    keys_across: Matrix<'a>,
    values_across: Matrix<'a>,
    /// The scores, and then the weights after dropout.
    weights: Matrix<'a>,
    /// The gradients of those weights, and then of the scores.
    d_scores: Matrix<'a>,
    rows: Vec<Row>,
    words: RandomWords,
}

impl<'a, S: Simd> Worker<'a, S> {
    fn new(simd: S, pass: &'a BackwardCall, matrices: [Matrix<'a>; 7]) -> Self {
        let [queries, d_outputs, keys, keys_across, values_across, weights, d_scores] = matrices;
        let (rows, words) = (Vec::new(), [0; _]);
        Self {
            simd,
            pass,
            queries,
            d_outputs,
            keys,
            keys_across,
            values_across,
            weights,
            d_scores,
            rows,
            words,
        }
    }

    /// Zeroes the gradients of these queries and keys.
    ///
    /// # Safety
    /// No other thread may use them.
    unsafe fn clear(
        &mut self,
        item: &Offsets,
        strips: impl Iterator<Item = Range<usize>>,
        key_blocks: impl Iterator<Item = Range<usize>>,
    ) {
        let BackwardCall {
            problem: Problem { plan, .. }, results: [d_query, d_key, d_value], ..
        } = self.pass;
        // SAFETY: the plan has been checked, and the rows are this thread's.
        let clear = |result: &SharedResult, start, length| unsafe {
            result.0.offset(start).write_bytes(0, length)
        };
        for strip in strips {
            plan.list_rows(item, strip, &mut self.rows);
            self.rows
                .iter()
                .for_each(|row| clear(d_query, row.offsets[D_QUERY], plan.features.size));
        }
        for keys in key_blocks {
            plan.key_starts(item, &keys, D_KEY).for_each(|at| clear(d_key, at, plan.features.size));
            plan.key_starts(item, &keys, D_VALUE)
                .for_each(|at| clear(d_value, at, plan.channels.size));
        }
    }

    /// # Safety
    /// No other thread may use the gradients of these queries and keys.
    unsafe fn meet(
        &mut self,
        item: &Offsets,
        strips: impl Iterator<Item = Range<usize>>,
        keys: Range<usize>,
    ) {
        let (problem, mut is_packed) = (&self.pass.problem, false);
        for strip in strips {
            problem.plan.list_rows(item, strip, &mut self.rows);
            let seen = problem.visible(&self.rows, keys.clone());
            if seen.is_empty() {
                continue;
            }
            if !std::mem::replace(&mut is_packed, true) {
                self.pack_keys(item, &keys);
            }
            self.score(seen.len());
            self.simd.vectorize(
                #[inline(always)]
                || self.differentiate(&seen),
            );
            // SAFETY: the caller's promise.
            unsafe { self.accumulate(item, &seen) }
        }
    }

    fn pack_keys(&mut self, item: &Offsets, keys: &Range<usize>) {
        let problem @ Problem { plan, scale, .. } = &self.pass.problem;
        self.keys.pack(self.simd, problem.keys(), plan.key_starts(item, keys, KEY), *scale);
        for (matrix, source, buffer) in [
            (&mut self.keys_across, problem.keys(), KEY),
            (&mut self.values_across, problem.values(), VALUE),
        ] {
            let step = plan.keys.strides[buffer];
            let start = item[buffer] + keys.start as isize * step;
            // SAFETY: the plan has been checked, and the matrix has room for a block.
            unsafe { matrix.pack_transposed(source, start, step, keys.len()) }
        }
    }

    /// Computes the scores of `count` keys, and the gradients of their weights.
    fn score(&mut self, count: usize) {
        let BackwardCall { problem, d_output, .. } = self.pass;
        let (AttentionPlan { features, channels, .. }, simd) = (&problem.plan, self.simd);
        let starts = |buffer: usize| self.rows.iter().map(move |row| row.offsets[buffer]);
        self.queries.pack(simd, problem.queries(), starts(QUERY), problem.scale);
        self.d_outputs.pack(simd, Source::new(d_output, channels, OUTPUT), starts(OUTPUT), 1.0);
        for (left, right, terms, out) in [
            (&self.queries, &self.keys_across, features.size, &mut self.weights),
            (&self.d_outputs, &self.values_across, channels.size, &mut self.d_scores),
        ] {
            let sizes = [self.rows.len(), terms, count];
            let product = MatrixProduct { left: left.factor(0), right: right.factor(0), sizes };
            // SAFETY: all three are matrices with room for these sizes.
            unsafe { product.write_to(simd, out) }
        }
    }

    #[inline(always)]
    fn differentiate(&mut self, keys: &Range<usize>) {
        let (simd, BackwardCall { problem, statistics, .. }) = (self.simd, self.pass);
        let width = keys.len().next_multiple_of(S::F32_LANES);
        for (place, row) in self.rows.iter().enumerate() {
            let (weights, d_scores) =
                (self.weights.row(place, width), self.d_scores.row(place, width));
            problem.prefetch_next_item(row);
            problem.apply_masks(row, keys, weights);
            let mut words: &[u32] = &[];
            if let Some(dropout) = &problem.dropout {
                words = dropout.draw(row, keys.start, keys.len(), &mut self.words);
                dropout.apply(words, d_scores);
            }
            let at = row.offsets[STATISTICS] as usize;
            let statistics = [statistics[0][at], statistics[1][at], statistics[2][at]];
            differentiate_softmax(simd, weights, d_scores, statistics);
            if let Some(dropout) = &problem.dropout {
                dropout.apply(words, weights);
            }
        }
    }

    /// # Safety
    /// No other thread may use the gradients of the listed queries, and of these keys.
    unsafe fn accumulate(&self, item: &Offsets, keys: &Range<usize>) {
        let BackwardCall {
            problem: Problem { plan, .. }, results: [d_query, d_key, d_value], ..
        } = self.pass;
        let (weights, d_scores, rows) =
            (self.weights.factor(0), self.d_scores.factor(0), &self.rows);
        for (left, right, columns, out, buffer) in [
            (weights, &self.d_outputs, plan.channels.size, d_value, D_VALUE),
            (d_scores, &self.queries, plan.features.size, d_key, D_KEY),
        ] {
            let place =
                |key| item[buffer] + (keys.start + key) as isize * plan.keys.strides[buffer];
            let (left, sizes) = (left.transposed(), [keys.len(), rows.len(), columns]);
            // SAFETY: the factors are matrices of these sizes, and the plan has been checked.
            unsafe {
                MatrixProduct { left, right: right.factor(0), sizes }
                    .add_to(self.simd, out.0, place)
            }
        }
        let sizes = [rows.len(), keys.len(), plan.features.size];
        let product = MatrixProduct { left: d_scores, right: self.keys.factor(0), sizes };
        // SAFETY: as above.
        unsafe { product.add_to(self.simd, d_query.0, |row| rows[row].offsets[D_QUERY]) }
    }
}

/// Turns one query's `scores` into its weights, and the `gradients` of those into the scores'.
#[inline(always)]
fn differentiate_softmax<S: Simd>(
    simd: S,
    scores: &mut [f32],
    gradients: &mut [f32],
    [peak, total, projection]: [f32; 3],
) {
    let factor = simd.splat_f32s(if total == 0.0 { 1.0 } else { total.recip() });
    let (peak, projection) = (simd.splat_f32s(peak), simd.splat_f32s(projection));
    let most = simd.splat_f32s(MOST_EXPONENT);
    for (x, gradient) in
        S::as_mut_simd_f32s(scores).0.iter_mut().zip(S::as_mut_simd_f32s(gradients).0)
    {
        let exponent = simd.sub_f32s(*x, peak);
        let exponent = simd.select_f32s(simd.greater_than_f32s(exponent, most), most, exponent);
        *x = simd.mul_f32s(exp(simd, exponent), factor);
        *gradient = simd.mul_f32s(*x, simd.sub_f32s(*gradient, projection));
    }
}

//! The forward pass. Some queries meet one block of keys after another, and each keeps its largest
//! score so far, and its sums relative to that.

use super::dropout::RandomWords;
use super::matrix::{LINE, Matrix, MatrixProduct, StridedMatrix, spaced, with_matrices};
use super::plan::{AttentionPlan, KEY, OUTPUT, Offsets, QUERY, Row, STATISTICS, VALUE};
use super::{KEYS, Problem, STRIP, SharedResult, blocks};
use crate::contraction::inner_products_of_rows;
use crate::contraction::tile::ROWS;
use crate::loops::block;
use crate::threads::Team;
use crate::vector::{exponentiate, largest};
use crate::{Call, InvalidCall, KernelError, scratch};
use pulp::{Arch, Simd, WithSimd};
use std::ops::Range;

/// The most queries in a task. They share the cost of packing each block of keys.
const TASK_ROWS: usize = 3 * STRIP;
/// Up to this many queries read the keys and the values in place.
const FEW_ROWS: usize = 8;
/// Enough that a thread which starts late, or runs slowly, holds nothing up.
const TASKS_PER_THREAD: usize = 4;

pub(crate) fn attention(arch: Arch, call: Call) -> Result<(), KernelError> {
    let ([query, key, value, scale, optional @ ..], [output, peaks, totals]) =
        (call.operands, call.results)
    else {
        return Err(InvalidCall("the wrong operands"));
    };
    let mut problem = Problem::new(call.plan, [query, key, value, scale], optional)?;
    let results = [output.elements()?, peaks.elements()?, totals.elements()?];
    let (plan, rows) = (&problem.plan, [problem.plan.group, problem.plan.queries]);
    plan.check_writes((OUTPUT, results[0].len()), &rows, Some(plan.channels))?;
    plan.check_writes((STATISTICS, results[1].len()), &rows, None)?;
    plan.check_writes((STATISTICS, results[2].len()), &rows, None)?;
    let team = problem.team(call.threads, 2);
    problem.consider_skipping(arch, team, &[], &[]);
    arch.dispatch(Forward { problem: &problem, team, results })
}

struct Forward<'a> {
    problem: &'a Problem<'a>,
    team: Team<'a>,
    /// The output, the peaks and the totals.
    results: [&'a mut [f32]; 3],
}

impl WithSimd for Forward<'_> {
    type Output = Result<(), KernelError>;

    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { problem, team, mut results } = self;
        let plan = &problem.plan;
        let threads = if team.size > 1 { TASKS_PER_THREAD * team.size } else { 1 };
        let tasks_per_item = threads.div_ceil(plan.items.length);
        let down = tasks_per_item.min(plan.rows().div_ceil(STRIP / 2));
        let height = plan.rows().div_ceil(down).next_multiple_of(ROWS).min(TASK_ROWS);
        // With few queries, the threads share the keys.
        let parts = (tasks_per_item / down).min(plan.keys.size.div_ceil(KEYS));
        let width = plan.keys.size.div_ceil(parts);
        if parts == 1 {
            return attend(simd, problem, team, [height, width], &mut [results]);
        }
        let lengths = results.each_ref().map(|result| result.len());
        let mut room = scratch::filled(0.0, parts * lengths.iter().sum::<usize>())?;
        let mut rest = &mut room[..];
        let mut part = |_| lengths.map(|length| rest.split_off_mut(..length).unwrap_or_default());
        let mut partial: Vec<_> = (0..plan.keys.size.div_ceil(width)).map(&mut part).collect();
        attend(simd, problem, team, [height, width], &mut partial)?;
        merge(plan, &partial, &mut results);
        Ok(())
    }
}

/// Fills one set of `results` for each `width` keys, in tasks of `height` queries.
fn attend<S: Simd>(
    simd: S,
    problem: &Problem,
    team: Team,
    [height, width]: [usize; 2],
    results: &mut [[&mut [f32]; 3]],
) -> Result<(), KernelError> {
    let AttentionPlan { items, keys, features, channels, .. } = &problem.plan;
    let shared = |set: &mut [&mut [f32]; 3]| set.each_mut().map(|x| SharedResult(x.as_mut_ptr()));
    let results: Vec<_> = results.iter_mut().map(shared).collect();
    let (rows, parts) = (problem.plan.rows(), results.len());
    let (down, most_rows, most_keys) = (rows.div_ceil(height), rows.min(height), width.min(KEYS));
    team.try_share(0..items.length * parts * down, |tasks| {
        let shapes = [
            [most_rows, features.size],
            [features.size, most_keys],
            [most_keys, channels.size],
            [most_rows.min(STRIP), most_keys],
            [most_rows, channels.size],
        ];
        with_matrices(shapes, |[queries, keys_across, values, scores, sums]| {
            let (rows_listed, running, words) = (Vec::new(), Vec::new(), [0; _]);
            let mut worker = Worker {
                simd,
                problem,
                queries,
                keys_across,
                values,
                scores,
                sums,
                rows: rows_listed,
                running,
                words,
            };
            for task in tasks {
                let (item, part) = (items.offsets_at(task / down / parts), task / down % parts);
                worker.start(&item, block(task % down, height, rows));
                worker.meet(&item, block(part, width, keys.size));
                // SAFETY: the plan has been checked, and no other task has these rows of this part.
                unsafe { worker.finish(results[part]) }
            }
        })
    })
}

/// A query's largest score so far, and the sum of its weights relative to that.
#[derive(Clone, Copy)]
struct Running {
    peak: f32,
    total: f32,
}

impl Running {
    const START: Self = Self { peak: f32::NEG_INFINITY, total: 0.0 };

    /// What is subtracted from the scores.
    fn shift(self) -> f32 {
        if self.peak == f32::NEG_INFINITY { 0.0 } else { self.peak }
    }

    /// Raises the peak, and scales the total and `sums` to match.
    #[inline(always)]
    fn raise(&mut self, peak: f32, sums: &mut [f32]) {
        if peak > self.peak {
            if self.total != 0.0 {
                let factor = (self.peak - peak).exp();
                self.total *= factor;
                sums.iter_mut().for_each(|sum| *sum *= factor);
            }
            self.peak = peak;
        }
    }

    /// Divides `sums` by the total, and gives the peak and the total as the results have them.
    #[inline(always)]
    fn conclude(self, sums: &mut [f32]) -> [f32; 2] {
        let factor = if self.total == 0.0 { 1.0 } else { self.total.recip() };
        sums.iter_mut().for_each(|sum| *sum *= factor);
        [if self.total.is_nan() { f32::NAN } else { self.shift() }, self.total]
    }
}

struct Worker<'a, S> {
    simd: S,
    problem: &'a Problem<'a>,
    /// The task's queries, times the scale.
    queries: Matrix<'a>,
    /// A block of keys, one in each column.
    keys_across: Matrix<'a>,
    values: Matrix<'a>,
    scores: Matrix<'a>,
    sums: Matrix<'a>,
    rows: Vec<Row>,
    running: Vec<Running>,
    words: RandomWords,
}

impl<S: Simd> Worker<'_, S> {
    fn start(&mut self, item: &Offsets, rows: Range<usize>) {
        let Problem { plan, scale, .. } = self.problem;
        plan.list_rows(item, rows.clone(), &mut self.rows);
        let starts = self.rows.iter().map(|row| row.offsets[QUERY]);
        self.queries.pack(self.simd, self.problem.queries(), starts, *scale);
        self.running.clear();
        self.running.resize(rows.len(), Running::START);
        self.sums.row(0, rows.len() * self.sums.stride).fill(0.0);
    }

    /// Adds the values of these keys to each query's sums.
    fn meet(&mut self, item: &Offsets, all: Range<usize>) {
        let (simd, problem, plan) = (self.simd, self.problem, &self.problem.plan);
        let are_few = self.rows.len() <= FEW_ROWS;
        let packs_keys = !are_few || plan.features.strides[KEY] != 1;
        let packs_values = !are_few
            || plan.channels.strides[VALUE] != 1
            || !plan.channels.size.is_multiple_of(S::F32_LANES);
        for keys in blocks(all.len(), KEYS, LINE) {
            let (keys, mut is_packed) = (all.start + keys.start..all.start + keys.end, false);
            let start =
                |buffer: usize| item[buffer] + keys.start as isize * plan.keys.strides[buffer];
            for strip in blocks(self.rows.len(), STRIP, 2) {
                let seen = problem.visible(&self.rows[strip.clone()], keys.clone());
                if seen.is_empty() {
                    continue;
                }
                if !std::mem::replace(&mut is_packed, true) {
                    if packs_keys {
                        let step = plan.keys.strides[KEY];
                        // SAFETY: the plan has been checked, and the matrix has room for a block.
                        unsafe {
                            self.keys_across.pack_transposed(
                                problem.keys(),
                                start(KEY),
                                step,
                                keys.len(),
                            )
                        }
                    }
                    if packs_values {
                        self.values.pack(
                            simd,
                            problem.values(),
                            plan.key_starts(item, &keys, VALUE),
                            1.0,
                        );
                    }
                }
                self.score(&strip, seen.len(), (!packs_keys).then(|| start(KEY)));
                simd.vectorize(
                    #[inline(always)]
                    || self.weigh(&strip, &seen),
                );
                self.gather(&strip, seen.len(), (!packs_values).then(|| start(VALUE)));
            }
        }
    }

    /// Scores `count` keys: the packed ones, or those from the offset `in_place` on.
    fn score(&mut self, strip: &Range<usize>, count: usize, in_place: Option<isize>) {
        let AttentionPlan { keys, features, .. } = &self.problem.plan;
        let left = self.queries.factor(strip.start);
        let Some(start) = in_place else {
            let (right, sizes) = (self.keys_across.factor(0), [strip.len(), features.size, count]);
            // SAFETY: all three are matrices with room for these sizes.
            return unsafe {
                MatrixProduct { left, right, sizes }.write_to(self.simd, &mut self.scores)
            };
        };
        let rows = [keys.strides[KEY] as usize, 1].map(spaced::<KEYS>);
        let columns = [left.strides[0], self.scores.stride].map(spaced::<FEW_ROWS>);
        // SAFETY: the plan has been checked, and the features of these keys have no gaps.
        unsafe {
            inner_products_of_rows(
                self.simd,
                (self.problem.key[start as usize..].as_ptr(), left.start, self.scores.at(0)),
                rows.each_ref().map(|offsets| &offsets[..count]),
                columns.each_ref().map(|offsets| &offsets[..strip.len()]),
                features.size,
            );
        }
    }

    /// Turns the scores into weights, which are not yet divided by their totals.
    #[inline(always)]
    fn weigh(&mut self, strip: &Range<usize>, keys: &Range<usize>) {
        let Self { simd, problem, scores, sums, rows, running, words, .. } = self;
        let width = keys.len().next_multiple_of(S::F32_LANES);
        for (place, row) in strip.clone().enumerate() {
            let scores = scores.row(place, width);
            problem.apply_masks(&rows[row], keys, scores);
            running[row].raise(largest(*simd, scores), sums.row(row, problem.plan.channels.size));
        }
        for (place, row) in strip.clone().enumerate() {
            let (weights, running) = (scores.row(place, width), &mut running[row]);
            problem.prefetch_next_item(&rows[row]);
            running.total += exponentiate(*simd, weights, running.shift());
            if let Some(dropout) = &problem.dropout {
                dropout.apply(dropout.draw(&rows[row], keys.start, keys.len(), words), weights);
            }
        }
    }

    /// Adds `count` values, times their weights: the packed ones, or those from the offset `in_place` on.
    fn gather(&mut self, strip: &Range<usize>, count: usize, in_place: Option<isize>) {
        let Problem { plan, value, .. } = self.problem;
        let right = in_place.map_or(self.values.factor(0), |start| StridedMatrix {
            start: value[start as usize..].as_ptr(),
            strides: [plan.keys.strides[VALUE] as usize, 1],
        });
        let (left, sizes) = (self.scores.factor(0), [strip.len(), count, plan.channels.size]);
        let (stride, sums) = (self.sums.stride, self.sums.at(strip.start));
        // SAFETY: the matrices have room for these sizes, and values in place are whole vectors.
        unsafe {
            MatrixProduct { left, right, sizes }
                .add_to(self.simd, sums, |row| (row * stride) as isize)
        }
    }

    /// # Safety
    /// The results must have the plan's layout, and no other thread may use these rows of them.
    unsafe fn finish(&mut self, [output, peaks, totals]: [SharedResult; 3]) {
        for (place, (Row { offsets, .. }, running)) in
            self.rows.iter().zip(&self.running).enumerate()
        {
            let sums = self.sums.row(place, self.problem.plan.channels.size);
            let [peak, total] = running.conclude(sums);
            // SAFETY: the caller's promise.
            unsafe {
                output
                    .0
                    .offset(offsets[OUTPUT])
                    .copy_from_nonoverlapping(sums.as_ptr(), sums.len());
                *peaks.0.offset(offsets[STATISTICS]) = peak;
                *totals.0.offset(offsets[STATISTICS]) = total;
            }
        }
    }
}

/// Joins the results for each part of the keys.
fn merge(
    plan: &AttentionPlan,
    parts: &[[&mut [f32]; 3]],
    [output, peaks, totals]: &mut [&mut [f32]; 3],
) {
    let mut rows = Vec::new();
    output.fill(0.0);
    for item in 0..plan.items.length {
        plan.list_rows(&plan.items.offsets_at(item), 0..plan.rows(), &mut rows);
        for Row { offsets, .. } in &rows {
            let (start, at) = (offsets[OUTPUT] as usize, offsets[STATISTICS] as usize);
            let (sums, mut running) = (&mut output[start..][..plan.channels.size], Running::START);
            for [output, peaks, totals] in parts {
                let peak = if totals[at] == 0.0 { f32::NEG_INFINITY } else { peaks[at] };
                running.raise(peak, sums);
                let weight = totals[at] * (peak - running.shift()).exp();
                running.total += weight;
                sums.iter_mut().zip(&output[start..]).for_each(|(sum, mean)| *sum += weight * mean);
            }
            [peaks[at], totals[at]] = running.conclude(sums);
        }
    }
}

//! `attention` and `attention_gradient`: `softmax(query keyᵀ scale + mask) value`, one block of
//! scores at a time. `plan` describes their plan.
//!
//! | Kernel | Operands | Results |
//! | --- | --- | --- |
//! | `attention` | query, key, value, scale, (mask), (state) | output, peak, total |
//! | `attention_gradient` | query, key, value, scale, d_output, peak, total, projection, (mask), (state) | d_query, d_key, d_value |
//!
//! A query's weights are `exp(score - peak) / total`. If all its scores are −∞, its peak, its total and
//! its weights are 0. Its projection is the inner product of its output and the gradient of that.
//! The state is Philox's, for dropout.
#![allow(unsafe_code)]

mod backward;
mod dropout;
mod forward;
mod mask;
mod matrix;
mod plan;

pub(crate) use backward::attention_gradient;
pub(crate) use forward::attention;

use crate::loops::block;
use crate::threads::{Team, Threads};
use crate::{InvalidCall, KernelError, Operand};
use dropout::Dropout;
use mask::Mask;
use matrix::Source;
use plan::{AttentionPlan, KEY, MASK, QUERY, Row, VALUE};
use pulp::Arch;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The most keys in a block of scores.
const KEYS: usize = 256;
/// The most queries in one.
const STRIP: usize = 128;
/// The elements that one task scans.
const TASK_ELEMENTS: usize = 32 << 10;
/// No score of numbers below this overflows.
const MODERATE: f32 = 1e10;

/// What both kernels read.
struct Problem<'a> {
    plan: AttentionPlan,
    query: &'a [f32],
    key: &'a [f32],
    value: &'a [f32],
    scale: f32,
    mask: Option<Mask<'a>>,
    dropout: Option<Dropout>,
    /// Whether masked scores can be left out. Their weights are 0, but 0 times NaN is not.
    may_skip: bool,
}

impl<'a> Problem<'a> {
    /// `optional` has the operands after the required ones.
    fn new(
        plan: &[i64],
        [query, key, value, scale]: [&Operand<'a>; 4],
        mut optional: &[Operand<'a>],
    ) -> Result<Self, KernelError> {
        let plan = AttentionPlan::parse(plan)?;
        let state = if plan.dropout > 0.0 { optional.split_off_last() } else { None };
        let dropout = state.map(|state| Dropout::new(state, plan.dropout)).transpose()?;
        let (&[scale], [] | [_], true) =
            (scale.elements()?, optional, dropout.is_some() || plan.dropout == 0.0)
        else {
            return Err(InvalidCall("the wrong operands"));
        };
        let mask = optional.first().map(Mask::new).transpose()?;
        let (query, key, value) = (query.elements()?, key.elements()?, value.elements()?);
        for (buffer, elements) in [(QUERY, query), (KEY, key), (VALUE, value)] {
            plan.check_reads(buffer, elements.len())?;
        }
        mask.map_or(Ok(()), |mask| plan.check_reads(MASK, mask.len()))?;
        Ok(Self { plan, query, key, value, scale, mask, dropout, may_skip: false })
    }

    fn queries(&self) -> Source<'a> {
        Source::new(self.query, &self.plan.features, QUERY)
    }

    fn keys(&self) -> Source<'a> {
        Source::new(self.key, &self.plan.features, KEY)
    }

    fn values(&self) -> Source<'a> {
        Source::new(self.value, &self.plan.channels, VALUE)
    }

    /// Fetches this row of the next item, and its key and value at the same position. A short
    /// sequence would otherwise spend much of its time waiting for them.
    #[inline(always)]
    fn prefetch_next_item(&self, row: &Row) {
        let (AttentionPlan { items, keys, .. }, position) = (&self.plan, row.position as isize);
        if keys.size <= KEYS {
            let next = |buffer: usize| row.offsets[buffer] + items.inner().strides[buffer];
            self.queries().prefetch(next(QUERY));
            self.keys().prefetch(next(KEY) + position * keys.strides[KEY]);
            self.values().prefetch(next(VALUE) + position * keys.strides[VALUE]);
        }
    }

    /// The threads for this many products with each score.
    fn team<'t>(&self, threads: &'t dyn Threads, products: usize) -> Team<'t> {
        let AttentionPlan { items, keys, features, channels, .. } = &self.plan;
        // To read a key costs as much as some queries do.
        let sizes = [items.length, self.plan.rows() + 8, keys.size, features.size + channels.size];
        let terms = sizes.iter().map(|&size| size as f64).product::<f64>();
        Team::for_work(threads, terms * products as f64 / 64.0)
    }

    /// Allows skipping, if that can repay a scan of the operands and `also_moderate` and `finite`.
    fn consider_skipping(
        &mut self,
        arch: Arch,
        team: Team,
        also_moderate: &[f32],
        finite: &[&[f32]],
    ) {
        let AttentionPlan { is_causal, queries, keys, .. } = self.plan;
        let is_worthwhile = is_causal && (self.plan.rows() > STRIP || keys.size > 2 * queries.size)
            || (self.mask.is_some() && self.plan.rows() > STRIP && keys.size > KEYS / 2);
        let moderate = [self.query, self.key, self.value, &[self.scale], also_moderate];
        self.may_skip = is_worthwhile
            && moderate.iter().all(|numbers| are_within(arch, team, numbers, MODERATE))
            && finite.iter().all(|numbers| are_within(arch, team, numbers, f32::MAX));
    }

    /// The keys of this block, without those at its end that none of `rows` attends to.
    fn visible(&self, rows: &[Row], mut keys: Range<usize>) -> Range<usize> {
        if !self.may_skip {
            return keys;
        }
        if self.plan.is_causal {
            let end = rows.last().map_or(0, |row| row.position + 1);
            keys.end = end.clamp(keys.start, keys.end);
        }
        if let Some(mask) = self.mask {
            keys.end = mask.visible_end(&self.plan, rows, keys.clone());
        }
        keys
    }

    /// Masks one query's scores for `keys`. The lanes after them become −∞.
    #[inline(always)]
    fn apply_masks(&self, row: &Row, keys: &Range<usize>, scores: &mut [f32]) {
        let (scores, lanes_after) = scores.split_at_mut(keys.len());
        lanes_after.fill(f32::NEG_INFINITY);
        if let Some(mask) = self.mask {
            mask.apply(&self.plan, row, keys.start, scores);
        }
        if self.plan.is_causal {
            let seen = (row.position + 1).saturating_sub(keys.start).min(keys.len());
            for score in &mut scores[seen..] {
                *score = mask::barred(*score, self.plan.hides_future);
            }
        }
    }
}

/// Whether no magnitude is NaN or above `bound`.
fn are_within(arch: Arch, team: Team, numbers: &[f32], bound: f32) -> bool {
    let holds = AtomicBool::new(true);
    team.share(numbers.chunks(TASK_ELEMENTS), |chunks| {
        for chunk in chunks {
            let largest = arch.dispatch(
                #[inline(always)]
                || chunk.iter().fold(0, |all, number| all.max(number.abs().to_bits())),
            );
            holds.fetch_and(largest <= bound.to_bits(), Relaxed);
        }
    });
    holds.into_inner()
}

/// `length` indices, in as few near-equal blocks of at most `most` as possible. All but the last
/// have a multiple of `unit`, which divides `most`.
fn blocks(length: usize, most: usize, unit: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let size = length.div_ceil(length.div_ceil(most)).next_multiple_of(unit);
    (0..length.div_ceil(size)).map(move |index| block(index, size, length))
}

/// The start of a result, of which no two tasks use the same element at once.
#[derive(Clone, Copy)]
struct SharedResult(*mut f32);

// SAFETY: see the type.
unsafe impl Sync for SharedResult {}

#[cfg(test)]
mod tests;

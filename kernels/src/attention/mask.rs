//! A mask, read as it lies.

use super::plan::{AttentionPlan, MASK, Row};
use crate::{ElementType, Flag, KernelError, Operand};
use std::ops::Range;

/// How many keys are tested at once for being masked.
const RUN: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Mask<'a> {
    /// True where a query attends to a key.
    Flags(&'a [Flag]),
    /// Added to the scores.
    Biases(&'a [f32]),
}

/// The score of a key that is masked.
#[inline(always)]
pub(super) fn barred(score: f32, hides: bool) -> f32 {
    if hides { f32::NEG_INFINITY } else { score + f32::NEG_INFINITY }
}

impl<'a> Mask<'a> {
    pub fn new(operand: &Operand<'a>) -> Result<Self, KernelError> {
        match operand.ty() {
            ElementType::Bool => operand.elements().map(Self::Flags),
            _ => operand.elements().map(Self::Biases),
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Flags(flags) => flags.len(),
            Self::Biases(biases) => biases.len(),
        }
    }

    /// Masks one query's `scores`, for the keys from `first` on.
    #[inline(always)]
    pub fn apply(self, plan: &AttentionPlan, row: &Row, first: usize, scores: &mut [f32]) {
        let step = plan.keys.strides[MASK] as usize;
        let (start, hides) = (row.offsets[MASK] as usize + first * step, plan.hides_masked);
        match self {
            Self::Flags(flags) => combine(scores, &flags[start..], step, |score, Flag(is_seen)| {
                if is_seen != 0 { score } else { barred(score, hides) }
            }),
            Self::Biases(biases) => combine(scores, &biases[start..], step, |a, b| a + b),
        }
    }

    /// A key after which none of `rows` attends to any of `keys`.
    pub fn visible_end(self, plan: &AttentionPlan, rows: &[Row], keys: Range<usize>) -> usize {
        if plan.keys.strides[MASK] != 1 {
            return keys.end;
        }
        let (mut end, mut previous) = (keys.start, None);
        // A later query tends to see more.
        for start in rows.iter().rev().map(|row| row.offsets[MASK] as usize) {
            if end < keys.end && previous.replace(start) != Some(start) {
                let unseen = start + end..start + keys.end;
                end += match self {
                    Self::Flags(flags) => seen_length(&flags[unseen], |flag| flag.0 != 0),
                    Self::Biases(biases) => {
                        seen_length(&biases[unseen], |bias| bias != f32::NEG_INFINITY)
                    }
                };
            }
        }
        end
    }
}

#[inline(always)]
fn combine<T: Copy>(scores: &mut [f32], mask: &[T], step: usize, with: impl Fn(f32, T) -> f32) {
    if step == 1 {
        for (score, &element) in scores.iter_mut().zip(mask) {
            *score = with(*score, element);
        }
    } else {
        for (index, score) in scores.iter_mut().enumerate() {
            *score = with(*score, mask[index * step]);
        }
    }
}

/// The length of `mask` up to the last run in which an element is seen.
fn seen_length<T: Copy>(mask: &[T], is_seen: impl Fn(T) -> bool) -> usize {
    let has_any = |run: &[T]| run.iter().fold(false, |any, &element| any | is_seen(element));
    mask.chunks(RUN).rposition(has_any).map_or(0, |run| mask.len().min((run + 1) * RUN))
}

//! Dropout of the weights. Each takes the word of Philox's stream that it would in a dropout of all
//! the weights at once, so any block can be drawn alone, and drawn again.

use super::KEYS;
use super::plan::{DRAWS, Row};
use crate::{InvalidCall, KernelError, Operand, philox};

/// A word has a fraction from 0 to 1 in this many of its highest bits.
const DIGITS: u32 = f32::MANTISSA_DIGITS;

/// Room for the words of one query's block, which may start within a counter's four.
pub(super) type RandomWords = [u32; KEYS + 4];

pub(super) struct Dropout {
    key: u64,
    counter: u128,
    /// A weight is kept if its fraction's digits are below this.
    threshold: u32,
    gain: f32,
}

impl Dropout {
    pub fn new(state: &Operand, probability: f64) -> Result<Self, KernelError> {
        let &[key, low, high] = state.elements::<u64>()? else {
            return Err(InvalidCall("the wrong operands"));
        };
        let kept = 1.0 - probability;
        Ok(Self {
            key,
            counter: u128::from(low) | u128::from(high) << 64,
            threshold: (kept as f32 * (1 << DIGITS) as f32).ceil() as u32,
            gain: if kept == 0.0 { 0.0 } else { kept.recip() as f32 },
        })
    }

    /// The words of one query, for `count` keys from `first` on.
    #[inline(always)]
    pub fn draw<'w>(
        &self,
        row: &Row,
        first: usize,
        count: usize,
        words: &'w mut RandomWords,
    ) -> &'w [u32] {
        let start = row.offsets[DRAWS] as usize + first;
        let words = &mut words[..start % 4 + count];
        philox(self.key, self.counter.wrapping_add(start as u128 / 4), words);
        &words[start % 4..]
    }

    /// Zeroes or scales up each of `weights`, by its word.
    #[inline(always)]
    pub fn apply(&self, words: &[u32], weights: &mut [f32]) {
        let Self { threshold, gain, .. } = *self;
        for (weight, word) in weights.iter_mut().zip(words) {
            *weight *= if word >> (u32::BITS - DIGITS) < threshold { gain } else { 0.0 };
        }
    }
}

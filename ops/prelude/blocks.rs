//! Loops over blocks of an axis, for a lowering whose temporaries would be far larger than its tensors.

use super::lanes::{counter, lanes, with_lane};
use opwright_ir::{Value, iota, lt, while_loop};

/// About how many elements a block's temporaries have. They stay in the cache, and repay a round of a loop.
const BLOCK_ELEMENTS: i64 = 1 << 18;

/// Consecutive indices of an axis.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    start: Value,
    pub length: i64,
}

impl Block {
    /// Its part of `x`.
    pub fn of(self, x: Value, axis: usize) -> Value {
        lanes(x, axis, self.start, self.length)
    }

    /// Its indices, as a vector.
    pub fn indices(self) -> Value {
        iota(&[self.length], 0) + self.start
    }
}

/// Applies `step` to the state with each block of `0..length` in turn. One index takes temporaries
/// of `width` elements. `step` cannot make a check.
pub(crate) fn fold_blocks(
    [length, width]: [i64; 2],
    start: Value,
    step: impl Fn(Value, Block) -> Value,
) -> Value {
    let each = (BLOCK_ELEMENTS / width.max(1)).max(1);
    let looped = if length > 2 * each { length - length % each } else { 0 };
    let mut state = start;
    if looped > 0 {
        [_, state] = while_loop(
            [counter(0), state],
            |[start, _]| lt(start, looped),
            |[start, state]| [start + each, step(state, Block { start, length: each })],
        );
    }
    let rest = Block { start: counter(looped), length: length - looped };
    if rest.length > 0 { step(state, rest) } else { state }
}

/// A tensor like `blank`, with what `part` gives for each block along `axis`.
pub(crate) fn map_blocks(
    blank: Value,
    axis: usize,
    width: i64,
    part: impl Fn(Block) -> Value,
) -> Value {
    fold_blocks([blank.sizes()[axis], width], blank, |whole, block| {
        with_lane(whole, axis, block.start, part(block))
    })
}

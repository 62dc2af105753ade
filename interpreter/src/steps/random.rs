//! Random bits from Philox 4×32 with ten rounds, in the order in which XLA gives them.

use super::moving;
use crate::elements::vectorized;
use crate::planner::Planner;
use crate::threads::team;
use opwright_ir::program::Instruction;

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
/// What is added to the key's halves after each round.
const BUMPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

/// How many counters go through the rounds together.
const LANES: usize = 32;
const WORDS_PER_TASK: usize = 8192;

/// Four words for each counter from `first` on. The pointer is to memory that only this call uses.
#[derive(Clone, Copy)]
struct Draw {
    key: u64,
    first: u128,
    words: *mut [u32],
}

/// The state is the key, and the low and the high half of the counter.
pub(crate) fn philox(planner: &mut Planner, Instruction { operands, results, .. }: &Instruction) {
    let state = planner.dense(operands[0]);
    let [next, bits] = [0, 1].map(|place| planner.new_result(results[place]));
    // SAFETY: see `Draw`.
    let fill = vectorized(
        #[inline(always)]
        |Draw { key, first, words }: Draw| fill(key, first, unsafe { &mut *words }),
    );
    planner.step([state.slot(), next.slot(), bits.slot()], moving(bits.bytes()), move |frame| {
        // SAFETY: the states are of `u64`. A result of `u64` has two words in each element, the low first.
        let (state, next, words) = unsafe {
            let words = std::slice::from_raw_parts_mut(
                frame.allocate(bits.slot())?.cast::<u32>(),
                bits.bytes() / 4,
            );
            (frame.read::<u64>(&state), frame.write::<u64>(&next)?, words)
        };
        let (key, counter) = (state[0], u128::from(state[1]) | u128::from(state[2]) << 64);
        let end = counter.wrapping_add(words.len().div_ceil(4) as u128);
        next.copy_from_slice(&[key, end as u64, (end >> 64) as u64]);
        team(2.0 * words.len() as f64).share(
            words.chunks_mut(WORDS_PER_TASK).enumerate(),
            |tasks| {
                for (task, words) in tasks {
                    // SAFETY: no other task has these words.
                    unsafe {
                        fill(Draw {
                            key,
                            first: counter.wrapping_add((task * WORDS_PER_TASK / 4) as u128),
                            words,
                        })
                    }
                }
            },
        );
        Ok(())
    });
}

#[inline(always)]
fn fill(key: u64, mut first: u128, words: &mut [u32]) {
    for words in words.chunks_mut(4 * LANES) {
        let mut blocks = [[0; 4]; LANES];
        let (low, high) = (first as u64, (first >> 64) as u64);
        for (lane, block) in (0..).zip(&mut blocks) {
            let (low, carry) = low.overflowing_add(lane);
            *block = encrypt(key, low, high.wrapping_add(carry.into()));
        }
        words.copy_from_slice(&blocks.as_flattened()[..words.len()]);
        first = first.wrapping_add(LANES as u128);
    }
}

#[inline(always)]
fn encrypt(key: u64, low: u64, high: u64) -> [u32; 4] {
    let halves = |word: u64| [word as u32, (word >> 32) as u32];
    let ([mut a, mut b], [mut c, mut d], mut key) = (halves(low), halves(high), halves(key));
    for _ in 0..10 {
        let [first, second] =
            [halves(u64::from(a) * MULTIPLIERS[0]), halves(u64::from(c) * MULTIPLIERS[1])];
        [a, b, c, d] = [second[1] ^ b ^ key[0], second[0], first[1] ^ d ^ key[1], first[0]];
        key = [key[0].wrapping_add(BUMPS[0]), key[1].wrapping_add(BUMPS[1])];
    }
    [a, b, c, d]
}

//! Random bits.

use super::moving;
use crate::elements::vectorized;
use crate::planner::Planner;
use crate::threads::team;
use opwright_ir::program::Instruction;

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
    let fill = vectorized(
        #[inline(always)]
        |Draw { key, first, words }: Draw| {
            // SAFETY: see `Draw`.
            opwright_kernels::philox(key, first, unsafe { &mut *words })
        },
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

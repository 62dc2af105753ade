//! A small pooling window, as a pointwise function of shifted slices.

use crate::builder::state::or_poison;
use crate::builder::{common_sizes, emit};
use crate::passes::rewrite::value_of;
use crate::program::{Block, Instruction, ValueId};
use crate::{Result, Slide, Value, broadcast_to, pad_for_window, stored, tap_count, window_taps};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Up to this many taps at once, slices are faster than XLA's CPU code for `reduce_window`.
const MOST_SLICED_TAPS: i64 = 16;

pub(in crate::passes) fn as_slices(old: &Instruction, window: &[Slide]) -> Option<Vec<Value>> {
    // A scan's window is mostly padding, and its function may be too long to repeat for each tap.
    let suits = |slide: &Slide| slide.size <= MOST_SLICED_TAPS && slide.padding.0 <= slide.size / 2;
    let combiner = &old.regions[0];
    let is_pointwise = combiner.instructions.iter().all(|each| each.op.is_pointwise());
    if !is_pointwise || !window.iter().all(suits) || value_of(old.results[0]).numel() == 0 {
        return None;
    }
    let operands = old.all_operands();
    let (inputs, starts) = operands.split_at(old.results.len());
    or_poison(None, || fold_slices(inputs, starts, window, combiner).map(Some))
}

/// A large window is folded one axis at a time.
fn fold_slices(
    inputs: &[Value],
    starts: &[Value],
    window: &[Slide],
    combiner: &Block,
) -> Result<Vec<Value>> {
    if window.len() > 1 && window[0] == Slide::STILL {
        return fold_slices(inputs, starts, &window[1..], combiner);
    }
    if tap_count(window) > MOST_SLICED_TAPS {
        let first = [&window[..1], &vec![Slide::STILL; window.len() - 1]].concat();
        let partial = fold_slices(inputs, starts, &first, combiner)?.into_iter().map(stored);
        return fold_slices(&partial.collect_vec(), starts, &window[1..], combiner);
    }
    let taps_of =
        |(&x, &start): (&Value, &Value)| window_taps(pad_for_window(x, start, window), window);
    let taps = inputs.iter().zip(starts).map(taps_of).collect_vec();
    let tap = |index: usize| taps.iter().map(|taps| taps[index]).collect_vec();
    (1..taps[0].len()).map(tap).try_fold(tap(0), |a, b| apply(combiner, &[a, b].concat()))
}

/// The results of a pointwise region, on whole tensors in place of its 0-d arguments.
fn apply(region: &Block, tensors: &[Value]) -> Result<Vec<Value>> {
    let sizes = common_sizes(tensors)?;
    let mut known: FxHashMap<ValueId, Value> =
        region.arguments.iter().copied().zip(tensors.iter().copied()).collect();
    let look_up = |known: &FxHashMap<_, Value>, values: &[ValueId]| {
        let tensor =
            |id| known.get(id).copied().unwrap_or_else(|| broadcast_to(value_of(*id), &sizes));
        values.iter().map(tensor).collect_vec()
    };
    for each in &region.instructions {
        let result = emit(each.op.clone(), &look_up(&known, &each.operands), each.dtype(), &sizes)?;
        known.insert(each.results[0], result);
    }
    Ok(look_up(&known, &region.results))
}

//! The stateless random numbers of `torch.func._random`, which are PyTorch's own, word for word.
//! A key is a seed and an offset, and each word of 32 bits is held in a `u64`.

use crate::prelude::{before_axes, broadcasts_to};
use opwright_ir::{
    DType, Meta, Result, Value, broadcast_to, cast, concatenate, cos, ensure, iota, log, move_axis,
    narrow, reshape, shift_left, shift_right_logical, sin, sqrt, widen,
};
use std::f64::consts::TAU;

const LOW_WORD: i64 = 0xFFFF_FFFF;

/// Philox 4x32-10 of each key's offset plus `steps`. The keys' last axis becomes that of the steps.
fn philox_words(keys: Value, steps: Value) -> [Value; 4] {
    let halves = |x: Value| [x & LOW_WORD, shift_right_logical(x, 32)];
    let [seed, offset] = [0, 1].map(|at| narrow(keys, keys.rank() - 1, at, 1));
    let (mut key, [low, high]) = (halves(seed), halves(offset + cast(steps, DType::U64)));
    let mut words = [low, high, cast(0, DType::U64), cast(0, DType::U64)];
    for _ in 0..10 {
        let [low_0, high_0] = halves(words[0] * 0xD251_1F53_i64);
        let [low_1, high_1] = halves(words[2] * 0xCD9E_8D57_i64);
        words = [high_1 ^ words[1] ^ key[0], low_1, high_0 ^ words[3] ^ key[1], low_0];
        key = [key[0] + 0x9E37_79B9_i64, key[1] + 0xBB67_AE85_i64].map(|half| half & LOW_WORD);
    }
    words
}

/// `parts`, along a new last axis.
fn side_by_side(parts: &[Value]) -> Value {
    let columns: Vec<_> = parts.iter().map(|&part| before_axes(part, 1)).collect();
    concatenate(&columns, parts[0].rank())
}

/// For a vector of `steps`, the keys `[steps, ..batch, 2]` that come from `keys`.
pub fn derived_keys(keys: Value, steps: Value) -> Value {
    let words = philox_words(keys, steps);
    let halves = [0, 2].map(|at| words[at] | shift_left(words[at + 1], 32));
    move_axis(side_by_side(&halves), keys.rank() - 1, 0)
}

/// Refuses `keys` unless they are one key, or a batch that has the axes of `x` and broadcasts to it.
pub fn require_keys_for(keys: &Meta, x: &Meta) -> Result<()> {
    let batch = Meta::contiguous(x.dtype(), &keys.sizes()[..keys.rank() - 1])?;
    ensure!(
        batch.rank() == 0 || (batch.rank() == x.rank() && broadcasts_to(&batch, x)),
        "The keys, {keys}, must have an axis for each of {x}, and broadcast to it."
    );
    Ok(())
}

/// A tensor of the sizes of `out`. Each key fills the last axes, along which the batch has a size
/// of 1, with what `convert` makes of each four words: two numbers of 64 bits, or else four.
fn filled_from_keys(keys: Value, out: &Meta, convert: impl Fn([Value; 4]) -> Vec<Value>) -> Value {
    let batch = &keys.sizes()[..keys.rank() - 1];
    let keyed = batch.iter().rposition(|&size| size != 1).map_or(0, |axis| axis + 1);
    let (outer, inner) = out.sizes().split_at(keyed);
    let own = reshape(keys, &[&batch[..keyed], &[2]].concat());
    let count = inner.iter().fold(1_i64, |count, &size| count.saturating_mul(size));
    let each = if out.dtype().bytes() == 8 { 2 } else { 4 };
    let steps = count / each + i64::from(count % each > 0);
    let numbers = side_by_side(&convert(philox_words(own, iota(&[steps], 0))));
    let rows = reshape(numbers, &[&batch[..keyed], &[steps.saturating_mul(each)]].concat());
    let used = narrow(rows, keyed, 0, count);
    reshape(broadcast_to(used, &[outer, &[count]].concat()), out.sizes())
}

/// A word for each element of `out`, or two joined if it has 64 bits.
fn keyed_bits(keys: Value, out: &Meta) -> Value {
    filled_from_keys(keys, out, |words| match out.dtype().bytes() {
        8 => [0, 2].map(|at| shift_left(words[at], 32) | words[at + 1]).into(),
        _ => words.into(),
    })
}

/// Floats spread evenly from `low` to `high`, which rounding can reach.
pub fn keyed_uniform(keys: Value, low: Value, high: Value, out: &Meta) -> Value {
    let digits = match out.dtype() {
        DType::F64 => 53,
        DType::F16 => 11,
        DType::BF16 => 8,
        _ => 24,
    };
    let bits = keyed_bits(keys, out) & ((1_i64 << digits) - 1);
    let fraction = cast(bits, out.dtype().widened()) * 0.5_f64.powi(digits);
    let [low, high] = [low, high].map(|bound| cast(bound, out.dtype()));
    cast(fraction * widen(high - low) + widen(low), out.dtype())
}

/// Standard normal numbers by Box and Muller's method, in the widened dtype of `out`.
pub fn keyed_normal(keys: Value, out: &Meta) -> Value {
    let (dtype, unit) = (out.dtype().widened(), 0.5_f64.powi(32));
    let centred = |word: Value| (cast(word, dtype) + 0.5) * unit;
    let pair = |[length, turn]: [Value; 2]| {
        let (radius, angle) = (sqrt(log(length) * -2.0), turn * TAU);
        [radius * cos(angle), radius * sin(angle)]
    };
    filled_from_keys(keys, out, |words| match dtype {
        DType::F64 => {
            pair([0, 2].map(|at| (cast(words[at], dtype) + centred(words[at + 1])) * unit)).into()
        }
        _ => [0, 2].map(|at| pair([words[at], words[at + 1]].map(centred))).concat(),
    })
}

/// The first of the integers from `low` to just below `high`, and their number, in the wrapping
/// arithmetic of PyTorch's kernel. It is `None` for all that `dtype` has.
pub fn keyed_range(low: Option<i64>, high: Option<i64>, dtype: DType) -> Result<Option<[i64; 2]>> {
    let bits = 8 * dtype.bytes().min(8);
    let least = if dtype.is_unsigned() { 0 } else { -1_i64 << (bits - 1) };
    let (low, end) = (low.unwrap_or(least), (i128::from(least) + (1 << bits)) as i64);
    if low == least && high.is_none() {
        return Ok(None);
    }
    let count = high.unwrap_or(end).wrapping_sub(low) & if bits == 64 { -1 } else { LOW_WORD };
    ensure!(count != 0, "The range is empty. For all of the dtype's, give no `high`.");
    ensure!(
        bits == 64 || count < 1 << 28 || count.count_ones() == 1,
        "A range of {count} would be drawn unevenly from 32 bits. Use a dtype of 64."
    );
    Ok(Some([low, count]))
}

/// Integers in a [`keyed_range`].
pub fn keyed_integers(keys: Value, range: Option<[i64; 2]>, out: &Meta) -> Value {
    let bits = keyed_bits(keys, out);
    let range = range.map(|range| range.map(|number| cast(number, DType::U64)));
    cast(range.map_or(bits, |[low, count]| bits % count + low), out.dtype())
}

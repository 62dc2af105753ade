//! Pixel and channel shuffles.

use opwright_ir::{Meta, Value, reshape, transpose, zeros};

/// `x` as a batch of tensors of `parts`, with their axes put in `order`, and then as `out`.
pub fn regrouped(x: Value, parts: [i64; 5], order: [usize; 5], out: &Meta) -> Value {
    if out.numel() == 0 {
        return zeros(out);
    }
    let batch = x.numel() / parts.iter().product::<i64>();
    let order = [&[0], &order.map(|axis| axis + 1)[..]].concat();
    reshape(transpose(reshape(x, &[&[batch], &parts[..]].concat()), &order), out.sizes())
}

/// `x`, with its channels dealt from each of `groups` in turn.
pub fn shuffle_channels(x: Value, groups: i64) -> Value {
    if x.numel() == 0 {
        return zeros(x);
    }
    let sizes = x.sizes();
    let split = [sizes[0], groups, sizes[1] / groups, sizes[2..].iter().product()];
    reshape(transpose(reshape(x, &split), &[0, 2, 1, 3]), &sizes)
}

//! Weights of four bits, in the layouts that PyTorch's kernels pack them in.

use crate::pointwise::round_to_zero;
use crate::prelude::before_axes;
use opwright_ir::{
    DType, Value, cast, concatenate, dot, eq, gt, iota, max_over, maximum, min_over, minimum,
    narrow, reshape, round, select, shift_left, shift_right_logical, sum_over, transpose,
};

/// The places of the levels within an integer that holds `count`, along the last of `rank` axes.
fn shifts(rank: usize, count: i64) -> Value {
    cast(iota(&[vec![1; rank - 1], vec![count]].concat(), rank - 1) * 4, DType::I32)
}

/// The first `count` levels of each integer, from its lowest bits up, along a new last axis.
fn split_levels(packed: Value, count: i64) -> Value {
    let column = reshape(cast(packed, DType::I32), &[packed.sizes(), vec![1]].concat());
    shift_right_logical(column, shifts(column.rank(), count)) & 15
}

/// The inverse of [`split_levels`].
fn join_levels(levels: Value) -> Value {
    let last = levels.rank() - 1;
    sum_over(shift_left(levels & 15, shifts(last + 1, levels.sizes()[last])), &[last])
}

/// `x @ weight.T`, where `levels` is `[n, k]`, and `parameters` has each group's scale and its value
/// at the level 8, as `[groups, n, 2]`.
pub fn int4_product(x: Value, levels: Value, parameters: Value, group: i64) -> Value {
    let (groups, n) = (parameters.sizes()[0], parameters.sizes()[1]);
    let [scale, middle] =
        [0, 1].map(|at| transpose(cast(narrow(parameters, 2, at, 1), x.dtype()), &[1, 0, 2]));
    let weight = cast(reshape(levels, &[n, groups, group]) - 8, x.dtype()) * scale + middle;
    dot(x, transpose(reshape(weight, &[n, groups * group]), &[1, 0]))
}

/// Each row of `x` on a grid of 256 steps that spans it and has zero: how many steps each element is
/// from zero, and the size of a step.
fn rows_in_steps(x: Value) -> (Value, Value) {
    let clamped = |x| minimum(maximum(x, -128.0), 127.0);
    let low = before_axes(minimum(min_over(x, &[1]), 0.0), 1);
    let high = before_axes(maximum(max_over(x, &[1]), 0.0), 1);
    let scale = select(eq(low, high), 1.0, 255.0 / (high - low));
    let (least, most) = (low * scale, high * scale);
    let leans_up = gt((least - 128.0) + (most + 127.0), 0.0);
    let zero = round(clamped(select(leans_up, -128.0 - least, 127.0 - most)));
    // A half rounds away from zero.
    let whole = round_to_zero(x * scale);
    let nearest = whole + round_to_zero((x * scale - whole) * 2.0);
    // The scale of a row of tiny numbers overflows, and its step is then 0.
    (select(eq(scale, f64::INFINITY), 0.0, clamped(nearest + zero) - zero), 1.0 / scale)
}

/// `x @ weight.T + bias`, with each row of `x` quantized to eight bits. `packed` has the bytes of the
/// weight's `n` rows, the scale of each `block` of their levels, and then the bias, if there is one.
pub fn dynamic_int4_product(x: Value, packed: Value, n: i64, block: i64) -> Value {
    let k = x.sizes()[1];
    let (bytes, blocks) = (n * k / 2, n * (k / block));
    let levels = reshape(split_levels(narrow(packed, 0, 0, bytes), 2), &[blocks, block]);
    let weight = cast(levels - 8, x.dtype()) * before_axes(narrow(packed, 0, bytes, blocks), 1);
    let (steps, step) = rows_in_steps(x);
    let product = dot(steps, transpose(reshape(weight, &[n, k]), &[1, 0])) * step;
    let has_bias = packed.numel() > bytes + blocks;
    if has_bias { product + narrow(packed, 0, bytes + blocks, n) } else { product }
}

/// Bytes `[n, k / 2]`, with the earlier level in the upper bits, as tiles of the `sizes`.
pub fn pack_tiles(bytes: Value, sizes: [i64; 3]) -> Value {
    let [rows, columns, words] = sizes;
    let pairs = split_levels(reshape(bytes, &[rows, 8, columns, words, 4, 4]), 2);
    let pairs = concatenate(&[narrow(pairs, 6, 1, 1), narrow(pairs, 6, 0, 1)], 6);
    join_levels(reshape(transpose(pairs, &[0, 2, 1, 5, 3, 6, 4]), &[rows, columns, 32, words, 8]))
}

/// The levels `[n, k]` of what [`pack_tiles`] gave.
pub fn unpack_tiles(tiles: Value) -> Value {
    let [rows, columns, words] = [0, 1, 3].map(|axis| tiles.sizes()[axis]);
    let levels = reshape(split_levels(tiles, 8), &[rows, columns, 8, 4, words, 2, 4]);
    reshape(transpose(levels, &[0, 2, 1, 4, 6, 3, 5]), &[rows * 8, columns * words * 32])
}

/// Consecutive blocks of rows, each of which the CPU's layout stores column by column.
struct Blocks {
    start: i64,
    count: i64,
    rows: i64,
    /// Whether a byte's rows are half a block apart. Otherwise they are neighbours.
    is_halved: bool,
}

/// The rows of a whole block, and whether it is halved, in the kernel that PyTorch picks on this CPU.
fn cpu_block() -> (i64, bool) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        match std::env::var("ATEN_CPU_CAPABILITY").as_deref() {
            Ok("default") => (32, false),
            Ok("avx2") => (32, true),
            _ if has!("avx512vl") && has!("avx512bw") && has!("avx512dq") => (64, true),
            _ => (32, has!("avx2") && has!("fma")),
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    (16, false)
}

/// `matrix`, with `change` made to its whole blocks and to the rows that are left.
fn map_cpu_blocks(matrix: Value, change: impl Fn(Value, &Blocks) -> Value) -> Value {
    let (n, (rows, is_halved)) = (matrix.sizes()[0], cpu_block());
    let whole = Blocks { start: 0, count: n / rows, rows, is_halved };
    let rest = Blocks { start: n - n % rows, count: 1, rows: n % rows, is_halved: false };
    let part = |each: Blocks| change(narrow(matrix, 0, each.start, each.count * each.rows), &each);
    concatenate(&[whole, rest].map(part), 0)
}

/// The levels `[n, k]` as bytes `[n, k / 2]`, in the CPU's layout.
pub fn pack_for_cpu(levels: Value) -> Value {
    let k = levels.sizes()[1];
    map_cpu_blocks(levels, |part, &Blocks { count, rows, is_halved, .. }| {
        let pairs = if is_halved {
            transpose(reshape(part, &[count, 2, rows / 2, k]), &[0, 3, 2, 1])
        } else {
            transpose(reshape(part, &[count, rows / 2, 2, k]), &[0, 3, 1, 2])
        };
        reshape(cast(join_levels(pairs), DType::U8), &[count * rows, k / 2])
    })
}

/// The inverse of [`pack_for_cpu`].
pub fn unpack_for_cpu(bytes: Value) -> Value {
    let k = bytes.sizes()[1] * 2;
    map_cpu_blocks(bytes, |part, &Blocks { count, rows, is_halved, .. }| {
        let pairs = split_levels(reshape(part, &[count, k, rows / 2]), 2);
        let order = if is_halved { [0, 3, 2, 1] } else { [0, 2, 3, 1] };
        reshape(transpose(pairs, &order), &[count * rows, k])
    })
}

//! Copies, padding, and reads and writes at computed places.

use super::case::{Case, WIDTHS, assert_equal};
use opwright_ir::*;

#[test]
fn transposes_of_each_width() {
    assert_equal(50, |case| {
        let (dtype, rank) =
            (case.among(&[&WIDTHS[..], &[DType::F32; 2]].concat()), case.rng.usize(2..5));
        let sizes = case.sizes(rank);
        let x =
            if case.rng.bool() { case.dense(dtype, &sizes) } else { case.strided(dtype, &sizes) };
        vec![transpose(x, &case.order(rank))]
    });
}

#[test]
fn negative_and_interior_padding() {
    assert_equal(50, |case| {
        let (dtype, rank) = (case.among(&WIDTHS), case.rng.usize(1..4));
        let sizes = case.sizes(rank);
        let has_gaps = case.rng.bool();
        let padding = |&size: &i64| {
            let interior = if has_gaps && size < 600 { case.rng.i64(0..3) } else { 0 };
            let (spread, low) = (size + (size - 1) * interior, case.rng.i64(-size.min(5)..4));
            Padding { low, high: case.rng.i64(-5..4).max(-spread - low.min(0)), interior }
        };
        let padding: Vec<Padding> = sizes.iter().map(padding).collect();
        vec![pad(case.strided(dtype, &sizes), case.dense(dtype, &[]), &padding)]
    });
}

#[test]
fn concatenations() {
    assert_equal(25, |case| {
        let (dtype, mut sizes) = (case.among(&WIDTHS), case.any_sizes());
        let (first, axis) = (case.strided(dtype, &sizes), case.rng.usize(..sizes.len()));
        sizes[axis] = case.rng.i64(0..3);
        vec![concatenate(&[first, case.strided(dtype, &sizes), first], axis)]
    });
}

#[test]
fn bits_as_a_wider_and_a_narrower_dtype() {
    assert_equal(10, |case| {
        let sizes = case.sizes(2);
        let bytes = case.strided(DType::U8, &[sizes[0], 8]);
        let words = case.strided(DType::I32, &sizes);
        vec![bitcast(bytes, DType::I64), bitcast(words, DType::I16), bitcast(words, DType::U32) + 1]
    });
}

/// The sizes of a block within `sizes`, and starts that may have to be moved.
fn block_in(case: &mut Case, sizes: &[i64]) -> (Vec<i64>, Vec<Value>) {
    let axis = |&size: &i64| {
        (if case.rng.bool() { size } else { case.rng.i64(1..=size) }, case.indices(&[], size))
    };
    sizes.iter().map(axis).unzip()
}

#[test]
fn blocks_at_computed_starts_with_updates_that_alias_their_target() {
    assert_equal(40, |case| {
        let (dtype, sizes) = (case.among(&WIDTHS), case.any_sizes());
        let x =
            if case.rng.bool() { case.dense(dtype, &sizes) } else { case.strided(dtype, &sizes) };
        let (block, starts) = block_in(case, &sizes);
        let update = match case.rng.u8(..3) {
            0 => {
                slice(x, &block.iter().map(|&size| Span::stepping(0, size, 1)).collect::<Vec<_>>())
            }
            1 => dynamic_slice(x, &block_in(case, &sizes).1, &block),
            _ => case.strided(dtype, &block),
        };
        let updated = update_slice(x, update, &starts);
        // An earlier value that is read later must not have been overwritten.
        if case.rng.bool() { vec![updated] } else { vec![updated - x] }
    });
}

/// Some axes of `sizes`, indices for them, and the sizes of what those pick.
fn positions(case: &mut Case, sizes: &[i64]) -> (Vec<usize>, Vec<Value>, Vec<i64>) {
    let mut axes = case.axes(sizes.len());
    case.rng.shuffle(&mut axes);
    let window: Vec<i64> = other_axes(sizes.len(), &axes).iter().map(|&axis| sizes[axis]).collect();
    let most = (100_000 / window.iter().product::<i64>()).max(1);
    let count = [case.among(&[1, 7, 700, 20_000]).min(most), case.rng.i64(1..3)];
    let indices = axes.iter().map(|&axis| case.indices(&count, sizes[axis])).collect();
    (axes, indices, [&count[..], &window].concat())
}

#[test]
fn gathers_with_windows() {
    assert_equal(40, |case| {
        let (dtype, sizes) = (case.among(&WIDTHS), case.any_sizes());
        let (axes, indices, _) = positions(case, &sizes);
        vec![gather(case.strided(dtype, &sizes), &axes, &indices)]
    });
}

#[test]
fn scatters_with_windows() {
    assert_equal(40, |case| {
        let dtype = case.among(&[DType::F32, DType::F64, DType::I64, DType::U8, DType::I16]);
        let sizes = case.any_sizes();
        let (axes, indices, picked) = positions(case, &sizes);
        let x =
            if case.rng.bool() { case.dense(dtype, &sizes) } else { case.strided(dtype, &sizes) };
        let combine: [fn(Value, Value) -> Value; 4] =
            [|_, new| new, |old, new| old + new, maximum, |old, new| old - new * 2];
        let updates = case.strided(dtype, &picked);
        vec![scatter(x, &axes, &indices, updates, case.among(&combine))]
    });
}

#[test]
fn a_scatter_whose_target_is_also_its_indices_or_its_updates() {
    assert_equal(6, |case| {
        let length = case.among(&[9, 2000]);
        let [x, y, at] = [(); 3].map(|()| case.indices(&[length], length));
        let updates = case.dense(DType::I64, &[length]);
        let put = |x, at, new| scatter(x, &[0], &[at], new, |old, new| old + new);
        vec![put(x, x, updates), put(y, at, y)]
    });
}

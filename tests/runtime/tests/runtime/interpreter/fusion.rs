//! Fused loops: pointwise chains, and the reductions that end them.

use super::case::{Case, assert_equal};
use opwright_ir::*;

const FUSED: [DType; 4] = [DType::F32, DType::F32, DType::F64, DType::I64];

fn reduced(case: &mut Case, x: Value) -> Value {
    let axes = case.axes(x.rank());
    case.among(&[sum_over as fn(_, &[usize]) -> _, sum_over, max_over, min_over])(x, &axes)
}

/// Values with the same number of elements, each from some of those before it.
fn chain(case: &mut Case, dtype: DType) -> Vec<Value> {
    let sizes = case.any_sizes();
    let mut values = vec![case.strided(dtype, &sizes)];
    for _ in 0..case.rng.usize(2..7) {
        let last = values[values.len() - 1];
        let sizes = if case.rng.u8(..3) == 0 { case.refactored(&sizes) } else { last.sizes() };
        let other = match case.rng.u8(..3) {
            0 => reshape(case.among(&values), &sizes),
            1 => case.dense(dtype, &sizes),
            _ => case.strided(dtype, &sizes),
        };
        let last = reshape(last, &sizes);
        values.push(match case.rng.u8(..6) {
            0 => last + other,
            1 => other - last,
            2 => select(lt(last, other), last * 2, other),
            3 => maximum(last, other),
            4 => cast(cast(last, DType::I16) ^ cast(other, DType::I16), dtype),
            _ => minimum(last * other, 3),
        });
    }
    values
}

#[test]
fn reductions_over_any_axes_of_strided_operands() {
    assert_equal(70, |case| {
        let dtypes = [&FUSED[..], &FUSED, &[DType::Bool, DType::I32, DType::BF16, DType::U8]];
        let (dtype, sizes) = (case.among(&dtypes.concat()), case.any_sizes());
        let x = case.strided(dtype, &sizes);
        vec![reduced(case, x), reduced(case, x)]
    });
}

#[test]
fn chains_with_reshapes_and_several_outputs() {
    assert_equal(50, |case| {
        let dtype = case.among(&[DType::F32, DType::F64, DType::I64, DType::I8, DType::F16]);
        let values = chain(case, dtype);
        vec![values[values.len() - 1], case.among(&values), case.among(&values)]
    });
}

#[test]
fn chains_that_end_in_a_reduction_and_go_on_from_it() {
    assert_equal(40, |case| {
        let dtype = case.among(&FUSED);
        let values = chain(case, dtype);
        let last = values[values.len() - 1];
        let axes = case.axes(last.rank());
        let kept = other_axes(last.rank(), &axes);
        let centred = last - broadcast_along(max_over(last, &axes), &last.sizes(), &kept);
        vec![reduced(case, centred), case.among(&values)]
    });
}

#[test]
fn a_result_does_not_overwrite_what_another_view_of_it_still_reads() {
    assert_equal(24, |case| {
        let (dtype, side) = (case.among(&FUSED), case.among(&[5, 40, 300]));
        let x = case.dense(dtype, &[side, side]);
        let x = if case.rng.bool() { stored(x + 1) } else { x };
        let other = match case.rng.u8(..5) {
            0 => reverse(x, &[0]),
            1 => transpose(x, &[1, 0]),
            2 => narrow(x, 0, 0, 1),
            3 => narrow(x, 1, side - 1, 1),
            _ => reshape(reverse(reshape(x, &[side * side]), &[0]), &[side, side]),
        };
        let sum = x * 2 + other;
        if case.rng.bool() { vec![sum] } else { vec![sum, sum - x, sum_over(sum * x, &[0])] }
    });
}

#[test]
fn a_loop_reads_gathered_rows_where_they_lie() {
    assert_equal(16, |case| {
        let (dtype, width) =
            (case.among(&[DType::F32, DType::I64]), case.among(&[32, 100, 512, 1030]));
        let (table, count) = (case.strided(dtype, &[9, 5, width]) + 1, case.among(&[1, 45, 200]));
        // Some are out of range, and are moved within it.
        let indices =
            [(); 2].map(|()| case.drawn(DType::I64, &[count], |rng| rng.i64(-1..11).into()));
        let rows = gather(table, &[0, 1], &indices);
        let weighted = rows * case.strided(dtype, &[count, 1]) + rows;
        vec![if case.rng.bool() { weighted } else { sum_over(weighted, &[case.rng.usize(..2)]) }]
    });
}

#[test]
fn a_chain_longer_than_one_loop() {
    assert_equal(2, |case| {
        let terms = [(); 3].map(|()| case.strided(DType::I64, &[9, 130]));
        vec![(0..150).fold(terms[0], |x, step| (x ^ terms[step % 3]) * 3)]
    });
}

#[test]
fn a_nan_anywhere_reaches_a_maximum_and_a_minimum() {
    assert_equal(12, |case| {
        let (dtype, sizes) = (case.among(&[DType::F32, DType::F64]), case.sizes(2));
        let x = case.drawn(dtype, &sizes, |rng| match rng.u8(..100) {
            0 => f64::NAN.into(),
            _ => rng.i64(-99..99).into(),
        });
        vec![max_over(x, &[0]), min_over(x, &[1]), max_over(x, &[0, 1])]
    });
}

//! Reductions, windows, scans and sorts by a region.

use super::case::{Case, assert_equal};
use opwright_ir::*;

const ORDERED: [DType; 5] = [DType::F32, DType::F64, DType::I64, DType::I8, DType::F16];

/// The larger value with its index, and the earlier among equals.
fn argmax([a, i]: [Value; 2], [b, j]: [Value; 2]) -> [Value; 2] {
    let is_first = gt(a, b) | (eq(a, b) & lt(i, j));
    [select(is_first, a, b), select(is_first, i, j)]
}

fn argmax_starts(dtype: DType) -> [Scalar; 2] {
    [lowest(dtype), i64::MAX.into()]
}

#[test]
fn reductions_of_several_tensors() {
    assert_equal(30, |case| {
        let (dtype, sizes) = (case.among(&ORDERED), case.any_sizes());
        let inputs = [case.strided(dtype, &sizes), case.strided(DType::I64, &sizes)];
        let axes = case.axes(sizes.len());
        let mut results = reduce(inputs, argmax_starts(dtype), &axes, argmax).to_vec();
        results.push(product_over(inputs[1] | 1, &axes));
        results.push(sum_over(case.strided(DType::C64, &sizes), &axes));
        results
    });
}

#[test]
fn reductions_of_nothing() {
    assert_equal(2, |case| {
        let x = case.dense(DType::F32, &[70, 0, 3]);
        vec![sum_over(x, &[1]), max_over(x, &[0, 1]), product_over(x, &[1]), sum_over(x, &[0])]
    });
}

#[test]
fn windows() {
    assert_equal(24, |case| {
        let (dtype, rank) = (case.among(&ORDERED), case.rng.usize(1..4));
        let sizes = case.sizes(rank);
        let slide = |&length: &i64| match case.rng.u8(..4) {
            0 => Slide::STILL,
            _ => Slide {
                size: case.rng.i64(1..4),
                stride: case.rng.i64(1..4),
                dilation: case.rng.i64(1..3),
                padding: (case.rng.i64(-(length - 1).min(1)..3), case.rng.i64(0..3)),
            },
        };
        let window: Vec<Slide> = sizes.iter().map(slide).collect();
        let inputs = [case.strided(dtype, &sizes), case.strided(DType::I64, &sizes)];
        match case.rng.bool() {
            true => reduce_window(inputs, argmax_starts(dtype), &window, argmax).into(),
            false => reduce_window([inputs[0]], [0.into()], &window, |[a], [b]| [a + b]).into(),
        }
    });
}

#[test]
fn scans() {
    assert_equal(16, |case| {
        let (dtype, rank) = (case.among(&ORDERED[..4]), case.rng.usize(1..4));
        let (mut sizes, axis) = (case.sizes(rank), case.rng.usize(..rank));
        sizes[axis] = sizes[axis].min(1100);
        let mut window = vec![Slide::STILL; rank];
        window[axis] = Slide { size: sizes[axis], padding: (sizes[axis] - 1, 0), ..Slide::STILL };
        let x = case.strided(dtype, &sizes);
        match case.rng.u8(..3) {
            0 => {
                reduce_window([x, iota(&sizes, axis)], argmax_starts(dtype), &window, argmax).into()
            }
            _ => reduce_window([x], [0.into()], &window, |[a], [b]| [a + b]).into(),
        }
    });
}

/// Keys with many ties, and with each special value if they are floats.
fn keys(case: &mut Case, dtype: DType, sizes: &[i64]) -> Value {
    let special = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 0.0];
    case.drawn(dtype, sizes, |rng| match rng.u8(..8) {
        0 if dtype.is_float() => special[rng.usize(..special.len())].into(),
        _ if dtype.is_bool() => rng.bool().into(),
        _ => rng.i64(-40..40).into(),
    })
}

#[test]
fn stable_sorts_by_a_key_of_each_dtype() {
    let dtypes: Vec<_> = DType::ALL.iter().filter(|dtype| !dtype.is_complex()).collect();
    assert_equal(1, |case| {
        let sorted = |&dtype: &DType| {
            let sizes = [case.rng.i64(1..4), case.among(&[2, 30, 900]), case.rng.i64(1..4)];
            let inputs = [keys(case, dtype, &sizes), iota(&sizes, 1)];
            sort_by_first(inputs, 1, case.rng.bool())
        };
        dtypes.iter().copied().flat_map(sorted).collect()
    });
}

#[test]
fn stable_sorts_by_a_region() {
    assert_equal(6, |case| {
        let (dtype, sizes) = (case.among(&ORDERED), [case.rng.i64(1..9), 300, 3]);
        let axis = case.rng.usize(..3);
        let inputs =
            [case.strided(dtype, &sizes), case.strided(DType::I16, &sizes), iota(&sizes, axis)];
        sort_by(inputs, axis, |[a, i, _], [b, j, _]| gt(a, b) | (eq(a, b) & lt(i & 1, j & 1)))
            .into()
    });
}

#[test]
fn the_largest_of_each_row() {
    assert_equal(12, |case| {
        let (dtype, length) = (case.among(&ORDERED), case.among(&[1, 40, 3000]));
        let k = case.among(&[0, 1, 1, 7, 7, length]).min(length);
        let x = keys(case, dtype, &[2, 5, length]);
        vec![top_indices(x, k), first_indices(x, k, true), first_indices(x, k, false)]
    });
}

#[test]
fn elements_by_rank_and_extremes() {
    assert_equal(12, |case| {
        let (dtype, length) = (case.among(&ORDERED), case.among(&[1, 40, 3000]));
        let place = Rank::At(case.rng.i64(0..length));
        let rank = case.among(&[place, Rank::Median, Rank::MedianOfNumbers]);
        let (rows, x) = (keys(case, dtype, &[3, length]), keys(case, dtype, &[2, 40, length]));
        vec![index_at_rank(rows, rank), index_of_extreme(x, case.rng.usize(..3), case.rng.bool())]
    });
}

//! Products in the dtypes that only the interpreter gives to a kernel, and the transforms.

use super::case::{assert_close, assert_equal, epsilon};
use opwright_ir::*;

const DTYPES: [DType; 8] = {
    use DType::*;
    [F32, F64, C64, C128, I64, I32, I16, U8]
};

#[test]
fn contractions() {
    assert_equal(32, |case| {
        let dtype = case.among(&DTYPES);
        let [m, k, n] = [(); 3].map(|()| case.among(&[1, 3, 17, 70, 130]));
        let batch: Vec<i64> = (0..case.rng.usize(..3)).map(|_| case.rng.i64(1..4)).collect();
        let own = if case.rng.bool() { &batch[..] } else { &[] };
        let left = case.strided(dtype, &[&batch[..], &[m, k]].concat());
        vec![dot(left, case.strided(dtype, &[own, &[k, n]].concat()))]
    });
}

#[test]
fn convolutions() {
    assert_equal(32, |case| {
        let (dtype, rank) = (case.among(&DTYPES), case.rng.usize(1..3));
        let slide = |_| Slide {
            size: case.rng.i64(1..4),
            stride: case.rng.i64(1..4),
            dilation: case.rng.i64(1..3),
            padding: (case.rng.i64(-1..4), case.rng.i64(-1..4)),
        };
        let mut how = Convolving::new((0..rank).map(slide).collect());
        let (groups, is_for_weight) = (case.among(&[1, 1, 2, 5]), case.rng.u8(..4) == 0);
        how.input_dilation.fill_with(|| case.among(&[1, 1, 2, 3]));
        [how.feature_groups, how.batch_groups] =
            if is_for_weight { [1, groups] } else { [groups, 1] };
        (how.is_mirrored, how.is_for_weight) = (case.rng.bool(), is_for_weight);
        let [taken, given] = [(); 2].map(|()| case.among(&[1, 3, 16]));
        let mut image = vec![how.batch_groups * case.rng.i64(1..3), how.feature_groups * taken];
        image.extend((0..rank).map(|_| case.rng.i64(7..20)));
        let mut kernel = vec![groups * given, taken];
        kernel.extend(how.window.iter().map(|slide| slide.size));
        vec![convolve(case.strided(dtype, &image), case.strided(dtype, &kernel), &how)]
    });
}

#[test]
fn fourier_transforms() {
    const LENGTHS: [i64; 6] = [1, 2, 30, 97, 1024, 4099];
    assert_close(
        2 * LENGTHS.len(),
        |case, number| {
            let (dtype, axis) = ([DType::C64, DType::C128][number % 2], case.rng.usize(..3));
            let mut sizes = [3, 2, 4];
            sizes[axis] = LENGTHS[number / 2];
            vec![fourier(case.strided(dtype, &sizes), axis)]
        },
        // The error of each side is a few roundings of the sum of the magnitudes.
        |number, dtype, _| 16.0 * epsilon(dtype) * LENGTHS[number / 2] as f64,
    );
}

#[test]
fn householder_factorizations() {
    assert_close(
        4,
        |case, number| {
            let [rows, columns] = [[40, 9], [21, 21], [6, 17], [33, 5]][number];
            let x = case.drawn(DTYPES[number], &[2, rows, columns], |rng| (rng.f64() - 0.5).into());
            let (packed, factors) = householder_reflectors(x);
            vec![
                packed,
                factors,
                reflector_product(narrow(packed, 2, 0, rows.min(columns)), factors),
            ]
        },
        // The elements are about 1, and each has been through a few dozen sums of a few dozen terms.
        |_, dtype, _| 200.0 * epsilon(dtype),
    );
}

#[test]
fn random_bits() {
    assert_equal(20, |case| {
        let [seed, call] = [(); 2].map(|()| case.drawn(DType::I64, &[], |rng| rng.i64(..).into()));
        let (rng, rank) = (Rng::new(seed, call), case.rng.usize(..4));
        let sizes = if rank == 0 { Vec::new() } else { case.sizes(rank) };
        let dtype = case.among(&[DType::F32, DType::F64, DType::BF16, DType::F16]);
        vec![rng.bits(case.among(&[DType::U32, DType::U64]), &sizes), rng.uniform(dtype, &sizes)]
    });
}

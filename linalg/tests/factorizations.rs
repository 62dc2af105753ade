//! Multiplies each factorization out, for each dtype, on one thread and on three. The sizes cross
//! those of the blocks, and the matrices include the kinds on which solvers are known to fail.

use faer::{c32, c64};
use itertools::iproduct;
use opwright_linalg::{Batch, Error, Lapack, Pool, Serial, Triangle};

struct Three;

impl Pool for Three {
    fn threads_for(&self, _: f64) -> usize {
        3
    }

    fn repeat(&self, times: usize, work: &(dyn Fn() + Sync)) {
        std::thread::scope(|scope| (0..times).for_each(|_| drop(scope.spawn(work))));
    }
}

trait Element: Lapack + Copy + Default {
    const EPSILON: f64;
    fn narrow(x: c64) -> Self;
    fn widen(self) -> c64;
}

macro_rules! elements {
    ($($real:ty, $complex:ty;)*) => {$(
        impl Element for $real {
            const EPSILON: f64 = <$real>::EPSILON as f64;
            fn narrow(x: c64) -> Self { x.re as $real }
            fn widen(self) -> c64 { f64::from(self).into() }
        }
        impl Element for $complex {
            const EPSILON: f64 = <$real>::EPSILON as f64;
            fn narrow(x: c64) -> Self { Self::new(x.re as $real, x.im as $real) }
            fn widen(self) -> c64 { c64::new(self.re.into(), self.im.into()) }
        }
    )*};
}
elements!(f32, c32; f64, c64;);

/// By columns.
#[derive(Clone)]
struct Matrix<T> {
    rows: usize,
    columns: usize,
    all: Vec<T>,
}

impl<T: Element> Matrix<T> {
    fn new([rows, columns]: [usize; 2], mut at: impl FnMut(usize, usize) -> c64) -> Self {
        let all = (0..rows * columns).map(|place| T::narrow(at(place % rows, place / rows)));
        Self { rows, columns, all: all.collect() }
    }

    /// What a result holds before it is written.
    fn blank(sizes: [usize; 2]) -> Self {
        Self::new(sizes, |_, _| f64::NAN.into())
    }

    fn at(&self, row: usize, column: usize) -> c64 {
        self.all[column * self.rows + row].widen()
    }

    fn batch(&self) -> Batch {
        Batch { count: 1, rows: self.rows, columns: self.columns }
    }

    fn transposed(&self) -> Self {
        Self::new([self.columns, self.rows], |row, column| self.at(column, row))
    }

    fn adjoint(&self) -> Self {
        Self::new([self.columns, self.rows], |row, column| self.at(column, row).conj())
    }

    /// The first rows and columns, with zeros above the diagonal or below it.
    fn triangle(&self, sizes: [usize; 2], kind: Triangle) -> Self {
        Self::new(sizes, |row, column| match row == column {
            true if kind.has_unit_diagonal => 1.0.into(),
            false if (row < column) != kind.is_upper => 0.0.into(),
            _ => self.at(row, column),
        })
    }

    fn times(&self, x: &[c64]) -> Vec<c64> {
        let sum = |row| x.iter().enumerate().map(|(column, x)| self.at(row, column) * x).sum();
        (0..self.rows).map(sum).collect()
    }
}

const UPPER: Triangle = Triangle { is_upper: true, has_unit_diagonal: false };
const LOWER: Triangle = Triangle { is_upper: false, ..UPPER };
const SHAPES: [[usize; 2]; 8] =
    [[1, 1], [2, 2], [3, 3], [5, 1], [7, 19], [40, 17], [33, 33], [70, 70]];
const LARGE: [usize; 2] = [270, 270];

fn random(rng: &mut fastrand::Rng) -> c64 {
    c64::new(rng.f64() - 0.5, rng.f64() - 0.5)
}

fn dense<T: Element>(sizes: [usize; 2]) -> Matrix<T> {
    let rng = &mut fastrand::Rng::with_seed((sizes[0] + sizes[1]) as u64);
    Matrix::new(sizes, |_, _| random(rng))
}

/// Each with a name and the threads to use.
fn hard_matrices<T: Element>() -> impl Iterator<Item = (String, Matrix<T>, &'static dyn Pool)> {
    type Kind = (&'static str, fn(c64, usize, usize) -> c64);
    let kinds: [Kind; 13] = [
        ("blocks", |_, i, j| f64::from(i * i % 7 == j * j % 7).into()),
        ("repeated", |x, i, j| x * 4.0 * f64::EPSILON + f64::from(i == j) * (i % 4) as f64),
        ("denormal", |x, i, j| if i + j == 0 { 1.0.into() } else { x * 1e-40 }),
        ("dense", |x, _, _| x),
        ("zero", |_, _, _| 0.0.into()),
        ("ones", |_, _, _| 1.0.into()),
        ("identity", |_, i, j| f64::from(i == j).into()),
        ("huge", |x, _, _| x * 1e30),
        ("tiny", |x, _, _| x * 1e-30),
        ("graded", |x, i, j| x * 0.5f64.powi((i + j) as i32)),
        ("hilbert", |_, i, j| (1.0 / (i + j + 1) as f64).into()),
        ("clustered", |x, i, j| x * 1e-7 + f64::from(i == j)),
        ("sparse", |x, _, _| if x.re > 0.47 { x } else { 0.0.into() }),
    ];
    let cases = iproduct!(SHAPES, kinds).chain([(LARGE, kinds[0])]).enumerate();
    cases.map(|(turn, (sizes, (name, at)))| {
        let x = dense::<c64>(sizes);
        let pool: &dyn Pool = if turn % 2 == 0 { &Three } else { &Serial };
        (format!("{name} {sizes:?}"), Matrix::new(sizes, |i, j| at(x.at(i, j), i, j)), pool)
    })
}

/// Compares what `factors` and `expected` make of a random vector.
#[track_caller]
fn assert_product<T: Element>(name: &str, factors: &[&Matrix<T>], expected: &Matrix<T>) {
    let length = |x: &[c64]| x.iter().map(c64::norm_sqr).sum::<f64>().sqrt();
    let x = dense::<c64>([expected.columns, 1]).all;
    let product = factors.iter().rev().fold(x.clone(), |x, factor| factor.times(&x));
    let error = Vec::from_iter(product.iter().zip(expected.times(&x)).map(|(a, b)| a - b));
    let size = length(&Vec::from_iter(expected.all.iter().map(|x| x.widen()))) * length(&x);
    let error = length(&error) / T::EPSILON;
    assert!(error <= 16.0 * size, "{name}: off by {} roundings", error / size);
}

fn diagonal<T: Element>(sizes: [usize; 2], values: &[f64]) -> Matrix<T> {
    Matrix::new(sizes, |row, column| if row == column { values[row] } else { 0.0 }.into())
}

#[track_caller]
fn assert_orthonormal<T: Element>(name: &str, q: &Matrix<T>) {
    assert_product(name, &[&q.adjoint(), q], &diagonal([q.columns; 2], &vec![1.0; q.columns]));
}

/// Its diagonal is large enough to make it, and each of its triangles, well conditioned.
fn positive_definite<T: Element>(size: usize) -> Matrix<T> {
    let x = dense::<c64>([size; 2]);
    Matrix::new([size; 2], |i, j| {
        (x.at(i, j) + x.at(j, i).conj()) / size as f64 + f64::from(i == j) * 2.0
    })
}

fn cholesky<T: Element>() {
    for (size, pool) in iproduct!([1, 3, 17, 70, 300], [&Serial as &dyn Pool, &Three]) {
        let (a, mut lower, mut info) =
            (positive_definite::<T>(size), Matrix::blank([size; 2]), [-1]);
        let mut given =
            Matrix::new([size; 2], |i, j| if i < j { f64::NAN.into() } else { a.at(i, j) });
        T::cholesky(a.batch(), &given.all, &mut lower.all, &mut info, pool).unwrap();
        assert_eq!(info, [0]);
        assert_product(&size.to_string(), &[&lower, &lower.adjoint()], &a);
        for (step, pivot) in [(size - 1, -1.0), (size / 2, f64::NAN), (0, 0.0)] {
            given.all[step * (size + 1)] = T::narrow(pivot.into());
            T::cholesky(a.batch(), &given.all, &mut lower.all, &mut info, pool).unwrap();
            assert_eq!(info, [step as i64 + 1]);
        }
    }
}

fn solve_triangular<T: Element>() {
    let shapes = [[1, 1], [4, 3], [5, 43], [70, 1], [70, 75]];
    for (sizes, is_upper, has_unit_diagonal) in iproduct!(shapes, [false, true], [false, true]) {
        let (a, b) = (positive_definite::<T>(sizes[0]), dense::<T>(sizes));
        let (kind, mut x) = (Triangle { is_upper, has_unit_diagonal }, b.transposed());
        let [by_rows, b_by_rows] = [&a, &b].map(|matrix| matrix.transposed().all);
        T::solve_triangular(b.batch(), kind, &by_rows, &b_by_rows, &mut x.all, &Three).unwrap();
        assert_product(
            &format!("{sizes:?} {kind:?}"),
            &[&a.triangle([a.rows; 2], kind), &x.transposed()],
            &b,
        );
    }
}

fn lu<T: Element>() {
    for (name, a, pool) in hard_matrices::<T>() {
        let (rows, columns, steps) = (a.rows, a.columns, a.rows.min(a.columns));
        let (mut factors, mut swaps, mut order) =
            (Matrix::blank([columns, rows]), vec![-1; steps], vec![-1; rows]);
        T::lu(a.batch(), &a.transposed().all, &mut factors.all, [&mut swaps, &mut order], pool)
            .unwrap();
        let factors = factors.transposed();
        let lower = factors.triangle([rows, steps], Triangle { has_unit_diagonal: true, ..LOWER });
        let permuted =
            Matrix::new([rows, columns], |row, column| a.at(order[row] as usize, column));
        assert_product(&name, &[&lower, &factors.triangle([steps, columns], UPPER)], &permuted);
        assert!(lower.all.iter().all(|x| x.widen().norm() < 1.42), "{name}");
    }
}

fn qr<T: Element>() {
    for (name, a, pool) in hard_matrices::<T>() {
        let (rows, steps) = (a.rows, a.rows.min(a.columns));
        let (mut packed, mut tau) = (Matrix::blank([rows, a.columns]), vec![T::default(); steps]);
        T::qr(a.batch(), &a.all, &mut packed.all, &mut tau, pool).unwrap();
        let (vectors, mut q) = (&packed.all[..rows * steps], Matrix::blank([rows, steps]));
        T::householder_product(q.batch(), vectors, &tau, &mut q.all, pool).unwrap();
        assert_orthonormal(&name, &q);
        assert_product(&name, &[&q, &packed.triangle([steps, a.columns], UPPER)], &a);
    }
}

fn eigh<T: Element>() {
    for (name, x, pool) in hard_matrices::<T>().filter(|(_, x, _)| x.rows == x.columns) {
        let sizes = [x.rows; 2];
        let a = Matrix::<T>::new(sizes, |row, column| x.at(row, column) + x.at(column, row).conj());
        let given = Matrix::new(sizes, |i, j| if i < j { f64::NAN.into() } else { a.at(i, j) });
        let (mut values, mut alone, mut q) =
            (vec![0.0; x.rows], vec![0.0; x.rows], Matrix::blank(sizes));
        T::eigh(a.batch(), &given.all, &mut values, Some(&mut q.all), pool).unwrap();
        T::eigh(a.batch(), &given.all, &mut alone, None, pool).unwrap();
        assert_orthonormal(&name, &q);
        for values in [values, alone] {
            assert!(values.is_sorted(), "{name}");
            assert_product(&name, &[&q, &diagonal(sizes, &values), &q.adjoint()], &a);
        }
    }
}

fn svd<T: Element>() {
    for (turn, (name, a, pool)) in hard_matrices::<T>().enumerate() {
        let a = if a.rows < a.columns { a.adjoint() } else { a };
        let (size, width) = (a.columns, if turn % 3 == 0 { a.rows } else { a.columns });
        let (mut u, mut v) = (Matrix::blank([a.rows, width]), Matrix::blank([size; 2]));
        let (mut values, mut alone) = (vec![0.0; size], vec![0.0; size]);
        T::svd(a.batch(), &a.all, &mut values, Some([&mut u.all, &mut v.all]), pool).unwrap();
        T::svd(a.batch(), &a.all, &mut alone, None, pool).unwrap();
        [&u, &v].into_iter().for_each(|vectors| assert_orthonormal(&name, vectors));
        for values in [values, alone] {
            assert!(
                values.iter().rev().is_sorted() && values[size - 1] >= 0.0,
                "{name}: {values:?}"
            );
            assert_product(&name, &[&u, &diagonal([width, size], &values), &v.adjoint()], &a);
        }
    }
}

macro_rules! tests {
    ($($name:ident: $check:ident for $($element:ty),*;)*) => {$(
        #[test]
        fn $name() {
            $($check::<$element>();)*
        }
    )*};
}

tests! {
    cholesky_multiplies_out_or_names_the_first_bad_pivot: cholesky for f32, f64, c32, c64;
    a_solution_satisfies_its_triangle: solve_triangular for f32, f64, c32, c64;
    lu_multiplies_out_with_no_large_multiplier: lu for f32, f64, c32, c64;
    qr_multiplies_out_with_an_orthonormal_q: qr for f32, f64, c32, c64;
    eigenvectors_diagonalize_their_matrix: eigh for f32, f64, c32, c64;
    singular_vectors_diagonalize_their_matrix: svd for f32, f64, c32, c64;
}

#[test]
fn a_matrix_that_is_not_finite_spoils_no_other() {
    let (batch, good) = (Batch { count: 3, rows: 40, columns: 40 }, positive_definite::<f64>(40));
    let mut all = good.all.repeat(3);
    (all[5], all[1605]) = (f64::NAN, f64::INFINITY);
    let (mut rising, mut falling) = ([0.0; 120], [0.0; 120]);
    f64::eigh(batch, &all, &mut rising, None, &Three).unwrap();
    f64::svd(batch, &all, &mut falling, None, &Three).unwrap();
    assert!(rising[..80].iter().chain(&falling[..80]).all(|value| value.is_nan()));
    assert!(rising[80..].iter().zip(falling.iter().rev()).all(|(a, b)| (a - b).abs() < 1e-13));
}

#[test]
fn buffers_that_do_not_fit_are_refused() {
    for (count, rows, length) in [(1, 2, 3), (2, 2, 4), (1, 0, 0), (0, 2, 0), (1, usize::MAX, 1)] {
        let (batch, a) = (Batch { count, rows, columns: rows }, vec![1.0; length]);
        let outcome = f64::cholesky(batch, &a, &mut a.clone(), &mut vec![0; count], &Serial);
        assert_eq!(outcome, Err(Error::Sizes));
    }
}

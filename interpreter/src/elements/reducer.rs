//! Sums, maxima and minima of the common dtypes, a tile at a time.
//!
//! A tile's `f32` terms are summed in `f32`, and the tiles' sums in `f64`. So the error does not grow
//! with the length.

use super::{maximum, minimum, vectorized};
use num_traits::AsPrimitive;
use opwright_ir::program::Binary;
use opwright_ir::{DType, Scalar, highest, lowest};
use std::slice::{from_raw_parts, from_raw_parts_mut};

const LANES: usize = 16;

/// A row-major matrix of elements, and its running totals, which have up to eight bytes each.
#[derive(Clone, Copy)]
pub(crate) struct Accumulation {
    pub totals: *mut u8,
    pub elements: *mut u8,
    pub rows: usize,
    pub width: usize,
}

/// Each function needs its argument's matrix and totals to lie within their memory.
#[derive(Clone, Copy)]
pub(crate) struct Reducer {
    /// What it starts from.
    pub identity: Scalar,
    /// Sets a total for each column to the identity.
    pub start: unsafe fn(Accumulation),
    /// Folds each row into a total of its own.
    pub along_rows: unsafe fn(Accumulation),
    /// Folds each column into a total of its own.
    pub along_columns: unsafe fn(Accumulation),
    /// Writes the totals to the matrix's first row.
    pub finish: unsafe fn(Accumulation),
}

trait Fold {
    type Term: AsPrimitive<Self::Total>;
    type Total: AsPrimitive<Self::Term>;
    const IDENTITY: Self::Term;
    fn combine(a: Self::Term, b: Self::Term) -> Self::Term;
    fn merge(a: Self::Total, b: Self::Total) -> Self::Total;
}

impl Reducer {
    pub fn new(function: Binary, dtype: DType) -> Option<Self> {
        macro_rules! fold {
            ($Term:ty => $Total:ty, $identity:expr, $combine:expr) => {{
                struct This;
                impl Fold for This {
                    type Term = $Term;
                    type Total = $Total;
                    const IDENTITY: $Term = $identity;
                    #[inline(always)]
                    fn combine(a: $Term, b: $Term) -> $Term {
                        $combine(a, b)
                    }
                    #[inline(always)]
                    fn merge(a: $Total, b: $Total) -> $Total {
                        $combine(a, b)
                    }
                }
                Self::of::<This>(identity_of(function, dtype))
            }};
        }
        Some(match (function, dtype) {
            (Binary::Add, DType::F32) => fold!(f32 => f64, 0.0, std::ops::Add::add),
            (Binary::Add, DType::F64) => fold!(f64 => f64, 0.0, std::ops::Add::add),
            (Binary::Add, DType::I64) => fold!(i64 => i64, 0, i64::wrapping_add),
            (Binary::Maximum, DType::F32) => fold!(f32 => f32, f32::NEG_INFINITY, maximum),
            (Binary::Maximum, DType::F64) => fold!(f64 => f64, f64::NEG_INFINITY, maximum),
            (Binary::Maximum, DType::I64) => fold!(i64 => i64, i64::MIN, maximum),
            (Binary::Minimum, DType::F32) => fold!(f32 => f32, f32::INFINITY, minimum),
            (Binary::Minimum, DType::F64) => fold!(f64 => f64, f64::INFINITY, minimum),
            (Binary::Minimum, DType::I64) => fold!(i64 => i64, i64::MAX, minimum),
            (Binary::Or, DType::Bool) => fold!(u8 => u8, 0, maximum),
            (Binary::And, DType::Bool) => fold!(u8 => u8, 1, minimum),
            _ => return None,
        })
    }

    fn of<F: Fold>(identity: Scalar) -> Self {
        Self {
            identity,
            // SAFETY: see the type.
            start: |it| unsafe { it.totals::<F>(it.width).fill(F::IDENTITY.as_()) },
            // SAFETY: see the type.
            along_rows: vectorized(
                #[inline(always)]
                |it: Accumulation| unsafe {
                    fold_rows::<F>(it.totals::<F>(it.rows), it.terms::<F>(), it.width)
                },
            ),
            // SAFETY: see the type.
            along_columns: vectorized(
                #[inline(always)]
                |it: Accumulation| unsafe {
                    fold_columns::<F>(it.totals::<F>(it.width), it.terms::<F>(), it.rows)
                },
            ),
            // SAFETY: see the type.
            finish: |it| unsafe {
                let results = from_raw_parts_mut(it.elements.cast::<F::Term>(), it.width);
                results
                    .iter_mut()
                    .zip(it.totals::<F>(it.width))
                    .for_each(|(result, total)| *result = total.as_());
            },
        }
    }
}

fn identity_of(function: Binary, dtype: DType) -> Scalar {
    match function {
        Binary::Maximum | Binary::Or => lowest(dtype),
        Binary::Minimum | Binary::And => highest(dtype),
        _ => Scalar::Int(0).to_category(dtype.category()),
    }
}

impl Accumulation {
    #[inline(always)]
    unsafe fn totals<'a, F: Fold>(self, count: usize) -> &'a mut [F::Total] {
        // SAFETY: see `Reducer`.
        unsafe { from_raw_parts_mut(self.totals.cast(), count) }
    }

    #[inline(always)]
    unsafe fn terms<'a, F: Fold>(self) -> &'a [F::Term] {
        // SAFETY: see `Reducer`.
        unsafe { from_raw_parts(self.elements.cast(), self.rows * self.width) }
    }
}

#[inline(always)]
fn combine_lanes<F: Fold, const N: usize>(lanes: &mut [F::Term; N], terms: &[F::Term]) {
    for (lane, &term) in lanes.iter_mut().zip(&terms[..N]) {
        *lane = F::combine(*lane, term);
    }
}

#[inline(always)]
fn fold_rows<F: Fold>(totals: &mut [F::Total], terms: &[F::Term], width: usize) {
    for (index, total) in totals.iter_mut().enumerate() {
        let (vectors, rest) = terms[index * width..][..width].as_chunks::<LANES>();
        let mut own = rest.iter().fold(F::IDENTITY, |own, &term| F::combine(own, term));
        if !vectors.is_empty() {
            let mut lanes = [F::IDENTITY; LANES];
            vectors.iter().for_each(|vector| combine_lanes::<F, LANES>(&mut lanes, vector));
            let mut quarter = [F::IDENTITY; 4];
            lanes
                .as_chunks::<4>()
                .0
                .iter()
                .for_each(|part| combine_lanes::<F, 4>(&mut quarter, part));
            let [a, b, c, d] = quarter;
            own = F::combine(own, F::combine(F::combine(a, c), F::combine(b, d)));
        }
        *total = F::merge(*total, own.as_());
    }
}

#[inline(always)]
fn fold_columns<F: Fold>(totals: &mut [F::Total], terms: &[F::Term], rows: usize) {
    let done = fold_strips::<F, LANES>(totals, terms, rows, 0);
    let done = fold_strips::<F, 4>(totals, terms, rows, done);
    fold_strips::<F, 1>(totals, terms, rows, done);
}

/// Folds `N` columns at a time from `column` on, and gives the first that is left.
#[inline(always)]
fn fold_strips<F: Fold, const N: usize>(
    totals: &mut [F::Total],
    terms: &[F::Term],
    rows: usize,
    mut column: usize,
) -> usize {
    let width = totals.len();
    while column + N <= width {
        let mut lanes = [F::IDENTITY; N];
        for row in 0..rows {
            combine_lanes::<F, N>(&mut lanes, &terms[row * width + column..]);
        }
        for (total, lane) in totals[column..][..N].iter_mut().zip(lanes) {
            *total = F::merge(*total, lane.as_());
        }
        column += N;
    }
    column
}

//! Householder's QR factorization, in LAPACK's conventions, on a batch of row-major matrices.

use super::moving;
use crate::Work;
use crate::planner::Planner;
use crate::view::View;
use num_complex::{Complex32, Complex64, ComplexFloat};
use num_traits::{Float, Zero};
use opwright_ir::DType;
use opwright_ir::program::{Instruction, ValueId};

trait Field: ComplexFloat + From<Self::Real> {}
impl<T: ComplexFloat + From<T::Real>> Field for T {}

macro_rules! with_field {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype {
            DType::F32 => $function::<f32>($($argument),*),
            DType::F64 => $function::<f64>($($argument),*),
            DType::C64 => $function::<Complex32>($($argument),*),
            _ => $function::<Complex64>($($argument),*),
        }
    };
}

pub(crate) fn qr(planner: &mut Planner, Instruction { operands, results, .. }: &Instruction) {
    let x = planner.dense(operands[0]);
    let [packed, factors] = [0, 1].map(|place| planner.new_result(results[place]));
    with_field!(x.dtype, plan_qr(planner, x, packed, factors));
}

pub(crate) fn householder_product(planner: &mut Planner, operands: &[ValueId]) -> View {
    let [vectors, factors] = [0, 1].map(|place| planner.dense(operands[place]));
    let out = planner.new_tensor(&vectors.ty());
    with_field!(out.dtype, plan_product(planner, vectors, factors, out.clone()));
    out
}

/// The elements in one matrix, its columns, and how many reflectors it has.
fn geometry(matrices: &View, factors: &View) -> [usize; 3] {
    let from_end = |view: &View, place: usize| view.sizes[view.sizes.len() - place] as usize;
    [from_end(matrices, 2) * from_end(matrices, 1), from_end(matrices, 1), from_end(factors, 1)]
}

fn plan_qr<T: Field>(planner: &mut Planner, x: View, packed: View, factors: View) {
    let [elements, columns, count] = geometry(&x, &factors);
    let work = Work { products: (x.count() * count) as f64, ..moving(x.bytes()) };
    planner.step([x.slot(), packed.slot(), factors.slot()], work, move |frame| {
        // SAFETY: all three are of `T`.
        let (x, packed, factors) = unsafe {
            (frame.read::<T>(&x), frame.write::<T>(&packed)?, frame.write::<T>(&factors)?)
        };
        packed.copy_from_slice(x);
        for (matrix, factors) in packed.chunks_mut(elements).zip(factors.chunks_mut(count)) {
            for (step, factor) in factors.iter_mut().enumerate() {
                let lower = &mut matrix[step * columns..];
                *factor = make_reflector(lower, columns, step);
                reflect(&reflector(lower, columns, step), factor.conj(), lower, columns, step + 1);
            }
        }
        Ok(())
    });
}

fn plan_product<T: Field>(planner: &mut Planner, vectors: View, factors: View, out: View) {
    let [elements, columns, count] = geometry(&vectors, &factors);
    let work = Work { products: (out.count() * count) as f64, ..moving(out.bytes()) };
    planner.step([vectors.slot(), factors.slot(), out.slot()], work, move |frame| {
        // SAFETY: all three are of `T`.
        let (vectors, factors, out) = unsafe {
            (frame.read::<T>(&vectors), frame.read::<T>(&factors), frame.write::<T>(&out)?)
        };
        out.fill(T::zero());
        for (q, (vectors, factors)) in
            out.chunks_mut(elements).zip(vectors.chunks(elements).zip(factors.chunks(count)))
        {
            q.iter_mut()
                .step_by(columns + 1)
                .take(columns)
                .for_each(|diagonal| *diagonal = T::one());
            for (step, &factor) in factors.iter().enumerate().rev() {
                let vector = reflector(&vectors[step * columns..], columns, step);
                reflect(&vector, factor, &mut q[step * columns..], columns, step);
            }
        }
        Ok(())
    });
}

/// Replaces a column of `rows` by its element of R and then its reflector, and gives that one's factor.
fn make_reflector<T: Field>(rows: &mut [T], columns: usize, column: usize) -> T {
    let head = rows[column];
    let below = rows[column..].iter().step_by(columns).skip(1);
    let squares = below.fold(T::Real::zero(), |sum, &x| sum + (x * x.conj()).re());
    if squares.is_zero() && head.im().is_zero() {
        return T::zero();
    }
    let length = Float::sqrt((head * head.conj()).re() + squares);
    let diagonal: T = if head.re() < Zero::zero() { length } else { -length }.into();
    rows[column..].iter_mut().step_by(columns).for_each(|x| *x = *x / (head - diagonal));
    rows[column] = diagonal;
    (diagonal - head) / diagonal
}

/// The reflector in a column of `rows`. Its first element is 1, and is not stored.
fn reflector<T: Field>(rows: &[T], columns: usize, column: usize) -> Vec<T> {
    [T::one()].into_iter().chain(rows[column..].iter().step_by(columns).skip(1).copied()).collect()
}

/// Multiplies the columns of `rows` from `first` on by `1 - factor v vᴴ`.
fn reflect<T: Field>(v: &[T], factor: T, rows: &mut [T], columns: usize, first: usize) {
    let mut sums = vec![T::zero(); columns - first];
    for (row, weight) in rows.chunks(columns).zip(v) {
        sums.iter_mut().zip(&row[first..]).for_each(|(sum, &x)| *sum = *sum + weight.conj() * x);
    }
    for (row, &weight) in rows.chunks_mut(columns).zip(v) {
        row[first..].iter_mut().zip(&sums).for_each(|(x, &sum)| *x = *x - factor * weight * sum);
    }
}

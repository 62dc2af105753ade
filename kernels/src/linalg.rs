//! The factorizations of `opwright-linalg`, which says what each one's buffers hold.
//!
//! A plan is the number of matrices, their rows and their columns. `solve_triangular` has those of its
//! right-hand side, and then whether the triangle is the upper one and has a unit diagonal. `eigh` and
//! `svd` compute vectors only if there are results for them.

use crate::ElementType::{C64, C128, F32, F64};
use crate::KernelError::{self, InvalidCall, OutOfMemory};
use crate::{Call, Element, Operand, Team, Threads};
use num_complex::{Complex32, Complex64};
use opwright_linalg::{Batch, Error, Lapack, Pool, Triangle};

pub(crate) fn factorize(kernel: &str, call: Call) -> Result<(), KernelError> {
    match call.operands.first().map(Operand::ty) {
        Some(F32) => run::<f32>(kernel, call),
        Some(F64) => run::<f64>(kernel, call),
        Some(C64) => run::<Complex32>(kernel, call),
        Some(C128) => run::<Complex64>(kernel, call),
        _ => Err(InvalidCall("a buffer of the wrong dtype")),
    }
}

fn run<T: Lapack + Element>(kernel: &str, call: Call) -> Result<(), KernelError> {
    let (&[count, rows, columns, ref flags @ ..], [a, others @ ..]) = (call.plan, call.operands)
    else {
        return Err(InvalidCall("a plan that has no matrices"));
    };
    let batch = Batch { count: count as usize, rows: rows as usize, columns: columns as usize };
    let (a, pool) = (a.elements()?, &Teams(call.threads));
    let outcome = match (kernel, flags, others, call.results) {
        ("cholesky", [], [], [lower, info]) => {
            T::cholesky(batch, a, lower.elements()?, info.elements()?, pool)
        }
        ("solve_triangular", &[is_upper, is_unit], [b], [x]) => {
            let triangle = Triangle { is_upper: is_upper != 0, has_unit_diagonal: is_unit != 0 };
            T::solve_triangular(batch, triangle, a, b.elements()?, x.elements()?, pool)
        }
        ("lu", [], [], [factors, swaps, order]) => {
            T::lu(batch, a, factors.elements()?, [swaps.elements()?, order.elements()?], pool)
        }
        ("qr", [], [], [packed, tau]) => T::qr(batch, a, packed.elements()?, tau.elements()?, pool),
        ("householder_product", [], [tau], [q]) => {
            T::householder_product(batch, a, tau.elements()?, q.elements()?, pool)
        }
        ("eigh", [], [], [values]) => T::eigh(batch, a, values.elements()?, None, pool),
        ("eigh", [], [], [values, vectors]) => {
            T::eigh(batch, a, values.elements()?, Some(vectors.elements()?), pool)
        }
        ("svd", [], [], [values]) => T::svd(batch, a, values.elements()?, None, pool),
        ("svd", [], [], [values, u, v]) => {
            T::svd(batch, a, values.elements()?, Some([u.elements()?, v.elements()?]), pool)
        }
        _ => return Err(InvalidCall("the plan or the buffers of another")),
    };
    outcome.map_err(|error| match error {
        Error::Sizes => InvalidCall("buffers that do not fit its plan"),
        Error::OutOfMemory(bytes) => OutOfMemory(bytes),
        _ => InvalidCall("a matrix for which it failed to converge"),
    })
}

struct Teams<'a>(&'a dyn Threads);

impl Pool for Teams<'_> {
    fn threads_for(&self, cycles: f64) -> usize {
        Team::for_work(self.0, cycles).size
    }

    fn repeat(&self, times: usize, work: &(dyn Fn() + Sync)) {
        Team::for_work(self.0, f64::INFINITY).share(0..times, |turns| turns.for_each(|_| work()));
    }
}

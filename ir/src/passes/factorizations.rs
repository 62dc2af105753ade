//! Gives the factorizations to their kernels. Most of those take matrices by columns, as LAPACK does,
//! and so get transposes.

use super::rewrite::value_of;
use crate::builder::emit_all;
use crate::builder::state::or_poison;
use crate::program::{Instruction, Kernel, Op, TensorType};
use crate::{Composite, Target, Value, cast, conj, move_axis, target, zeros};
use itertools::{Itertools, chain};

/// The results of `instruction` from a kernel, if it is a factorization that one can take.
pub(super) fn by_kernel(instruction: &Instruction) -> Option<Vec<Value>> {
    let kind = match &instruction.op {
        Op::Composite { kind, .. } => &**kind,
        Op::Qr => &Composite::Qr,
        Op::HouseholderProduct => {
            let [vectors, tau] = instruction.operands();
            let columns = transposed(vectors);
            let q =
                call(Kernel::HouseholderProduct, plan(vectors)?, &[columns, tau], [columns.ty()])?;
            return Some(vec![transposed(q[0])]);
        }
        _ => return None,
    };
    let [a] = instruction.operands();
    let results = || instruction.results.iter().map(|&result| value_of(result));
    let types = || results().map(Value::ty).collect_vec();
    match *kind {
        Composite::Lu | Composite::TriangularSolve { .. } if suits_xla(instruction) => None,
        Composite::Lu => call(Kernel::Lu, plan(a)?, &[a], types()),
        Composite::TriangularSolve { is_upper, has_unit_diagonal } => {
            let [_, b] = instruction.operands();
            let plan = [plan(b)?, vec![is_upper.into(), has_unit_diagonal.into()]].concat();
            call(Kernel::SolveTriangular, plan, &[a, b], types())
        }
        Composite::Cholesky => by_columns(Kernel::Cholesky, a, types()),
        Composite::Qr if a.numel() == 0 => Some(results().map(zeros).collect()),
        Composite::Qr => by_columns(Kernel::Qr, a, types()),
        Composite::Eigh => eigh(a, &types()),
        Composite::Svd { .. } => svd(a, &types()),
        _ => None,
    }
}

/// On many tiny matrices, XLA's loops across the batch beat a kernel that takes one at a time.
fn suits_xla(instruction: &Instruction) -> bool {
    let is_tiny = |a| matches!(plan(a).as_deref(), Some([1000..=i64::MAX, 1..=4, 1..=4]));
    target() == Target::CpuWithKernels && instruction.all_operands().into_iter().all(is_tiny)
}

/// The number of matrices, their rows and their columns. An empty batch keeps its decomposition.
fn plan(a: Value) -> Option<Vec<i64>> {
    let [.., rows, columns] = a.sizes()[..] else { return None };
    (a.numel() > 0).then(|| vec![a.numel() / rows / columns, rows, columns])
}

fn transposed(a: Value) -> Value {
    move_axis(a, a.rank() - 1, a.rank() - 2)
}

fn call(
    kernel: Kernel,
    plan: Vec<i64>,
    operands: &[Value],
    types: impl IntoIterator<Item = TensorType>,
) -> Option<Vec<Value>> {
    let op = Op::KernelCall { kernel, plan };
    or_poison(None, || emit_all(op, operands, Vec::new(), types).map(Some))
}

/// A kernel whose first result has the sizes of `a`.
fn by_columns(kernel: Kernel, a: Value, types: Vec<TensorType>) -> Option<Vec<Value>> {
    let (plan, columns) = (plan(a)?, transposed(a));
    let results = call(kernel, plan, &[columns], [columns.ty(), types[1].clone()])?;
    Some(vec![transposed(results[0]), results[1]])
}

/// The kernel's vectors have the dtype of `a`.
fn eigh(a: Value, types: &[TensorType]) -> Option<Vec<Value>> {
    let own = chain([types[0].clone()], types.get(1).map(|_| a.ty()));
    let mut results = call(Kernel::Eigh, plan(a)?, &[transposed(a)], own)?;
    if let [_, vectors] = &mut results[..] {
        *vectors = cast(transposed(*vectors), types[1].dtype);
    }
    Some(results)
}

/// A wide matrix is factored as its adjoint, for which U and V change places.
fn svd(a: Value, types: &[TensorType]) -> Option<Vec<Value>> {
    let mut plan = plan(a)?;
    let is_wide = plan[1] < plan[2];
    let columns = if is_wide { conj(a) } else { transposed(a) };
    plan[1..].sort_unstable_by(|a, b| b.cmp(a));
    let [u, values, vh] = types else { return call(Kernel::Svd, plan, &[columns], types.to_vec()) };
    let mut sides = [u, vh].map(|ty| TensorType::new(a.dtype(), &ty.sizes));
    sides[0].sizes.swap(a.rank() - 2, a.rank() - 1);
    sides.rotate_left(is_wide.into());
    let mut results = call(Kernel::Svd, plan, &[columns], chain([values.clone()], sides))?;
    results[1..].rotate_left(is_wide.into());
    let [u, vh] = [transposed(results[1]), conj(results[2])].map(|side| cast(side, u.dtype));
    Some(vec![u, results[0], vh])
}

//! `contract_unpadded`: a contraction without the terms in which the first operand is padding.
//!
//! The plan is one [`StridedLoops`] over the elements of that operand which are not padding,
//! followed by a plan for `contract`. Padding is zero, so its terms matter only where a weight is
//! infinite or NaN. They are NaN then, and PyTorch's transposed convolution does not have them.

use crate::contraction::OUT;
use crate::loops::{Loops, StridedLoops};
use crate::{InvalidCall, Invocation, KernelError, Number, scratch};

pub(crate) fn contract_unpadded<T: Number>(
    contract: impl Fn(Invocation<T>) -> Result<(), KernelError>,
    call: Invocation<T>,
) -> Result<(), KernelError> {
    let Invocation { mut plan, operands, output, threads } = call;
    let &[a, b] = operands else { return Err(InvalidCall("other than two operands")) };
    let interior = StridedLoops::take(&mut plan, [a.len()])?;
    contract(Invocation { plan, operands, output, threads })?;
    let (shorter, longer) = if b.len() < output.len() { (b, &*output) } else { (&*output, b) };
    if is_finite(shorter) || is_finite(longer) {
        return Ok(());
    }
    let mut is_interior = scratch::filled(false, a.len())?;
    offsets(&interior).for_each(|[offset]| is_interior[offset as usize] = true);
    while !plan.is_empty() {
        let nest = StridedLoops::take(&mut plan, [a.len(), b.len(), output.len()])?;
        let (summed, kept) = nest.axes.iter().partition(|axis| axis.strides[OUT] == 0);
        let each_term = offsets(&StridedLoops { starts: [0; 3], axes: summed });
        let mut terms = scratch::with_capacity(each_term.len())?;
        terms.extend(each_term);
        for [in_a, in_b, out] in offsets(&StridedLoops { starts: nest.starts, axes: kept }) {
            if output[out as usize].is_nan() {
                let places = terms.iter().map(|term| [in_a + term[0], in_b + term[1]]);
                let places = places.map(|pair| pair.map(isize::cast_unsigned));
                let products = places.filter(|&[i, _]| is_interior[i]).map(|[i, j]| a[i] * b[j]);
                output[out as usize] = sum_until_nan(products);
            }
        }
    }
    Ok(())
}

/// With no early exit, the loop is vectorised.
fn is_finite<T: Number>(numbers: &[T]) -> bool {
    numbers.iter().fold(true, |all, number| all & number.is_finite())
}

/// Stops at the first NaN, so that a model whose weights are all NaN costs one term for each
/// output.
fn sum_until_nan<T: Number>(mut terms: impl Iterator<Item = T>) -> T {
    let add =
        |sum: T, term: T| if (sum + term).is_nan() { Err(sum + term) } else { Ok(sum + term) };
    terms.try_fold(T::zero(), add).unwrap_or_else(|nan| nan)
}

/// The offsets of each iteration in each buffer.
fn offsets<const N: usize>(
    nest: &StridedLoops<N>,
) -> impl ExactSizeIterator<Item = [isize; N]> + use<N> {
    let (starts, loops) = (nest.starts, Loops::new(nest.axes.iter().copied(), 0));
    (0..loops.length).map(move |iteration| {
        let offsets = loops.offsets_at(iteration);
        std::array::from_fn(|buffer| starts[buffer] + offsets[buffer])
    })
}

//! A contraction of any type of element, as loops around one matrix product.

use super::{A, B, BasePointers, OUT, checked_nests};
use crate::loops::{Axis, Loops, block};
use crate::threads::{Team, Threads};
use crate::{Invocation, KernelError, Number};

pub(crate) fn contract_generic<T: Number>(call: Invocation<T>) -> Result<(), KernelError> {
    let ([a, b], nests) = checked_nests(&call)?;
    call.output.fill(T::zero());
    let buffers = BasePointers { a: a.as_ptr(), b: b.as_ptr(), out: call.output.as_mut_ptr() };
    for nest in nests.into_iter().filter(|nest| nest.axes.iter().all(|axis| axis.size > 0)) {
        // SAFETY: the nest has been checked.
        unsafe { accumulate(nest.axes, buffers.moved(nest.starts), call.threads) }
    }
    Ok(())
}

/// # Safety
/// The axes must stay within the buffers, and write no element twice.
unsafe fn accumulate<T: Number>(
    mut axes: Vec<Axis<3>>,
    buffers: BasePointers<T>,
    threads: &dyn Threads,
) {
    let terms: f64 = axes.iter().map(|axis| axis.size as f64).product();
    let depth = take_longest(&mut axes, OUT);
    let (summed, mut kept): (Vec<_>, _) = axes.into_iter().partition(|axis| axis.strides[OUT] == 0);
    let (rows, columns) = (take_longest(&mut kept, B), take_longest(&mut kept, A));
    let (summed, kept) = (Loops::new(summed, A), Loops::new(kept, OUT));

    let team = Team::for_work(threads, terms / 8.0);
    let height = rows.size.div_ceil(team.size.div_ceil(kept.length));
    let (down, buffers) = (rows.size.div_ceil(height), &buffers);
    team.share(0..kept.length * down, |tasks| {
        for task in tasks {
            let own = block(task % down, height, rows.size);
            let first_row = rows.strides.map(|stride| stride * own.start as isize);
            let buffers = buffers.moved(kept.offsets_at(task / down)).moved(first_row);
            for term in 0..summed.length {
                let BasePointers { a, b, out } = buffers.moved(summed.offsets_at(term));
                // SAFETY: these rows are a part of the axes, and no other task has them.
                unsafe {
                    T::add_product([Axis { size: own.len(), ..rows }, depth, columns], a, b, out)
                }
            }
        }
    });
}

/// Removes the longest of the axes that stay in place in `buffer`.
fn take_longest(axes: &mut Vec<Axis<3>>, buffer: usize) -> Axis<3> {
    let still = (0..axes.len()).filter(|&place| axes[place].strides[buffer] == 0);
    let longest = still.max_by_key(|&place| axes[place].size);
    longest.map_or(Axis { size: 1, strides: [0; 3] }, |place| axes.swap_remove(place))
}

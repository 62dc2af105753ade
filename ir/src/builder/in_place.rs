//! Keeps XLA from overwriting what it has yet to read.
//!
//! XLA updates a slice in place, and fuses the update's computation into that loop. It declines if
//! that computation reads the same memory, but does not notice when the memory is reshaped on the
//! way to the update, as in `x.view(-1)[1:] = 2 * x.view(-1)[:-1]`, or by a later pass of its own.

use super::state::{Ssa, with_builder};
use std::collections::HashSet;

/// Whether `update` could be computed, in one loop, from the memory that holds `target`.
///
/// XLA merges equal values and moves reshapes. So unless `target` is an argument, any value with
/// its dtype and element count may turn out to be that memory.
pub(super) fn may_read_target(target: Ssa, update: Ssa) -> bool {
    with_builder(|builder| {
        let memory = |ssa: Ssa| {
            let ty = &builder.types[ssa.0];
            (ty.dtype, ty.sizes.iter().product::<i64>())
        };
        let is_computed = builder.definition(target).is_some();
        let (mut waiting, mut seen) = (vec![update], HashSet::new());
        while let Some(ssa) = waiting.pop() {
            if ssa == target || (is_computed && memory(ssa) == memory(target)) {
                return true;
            }
            let fusible =
                builder.definition(ssa).filter(|each| each.name != "stablehlo.custom_call");
            let operands = fusible.into_iter().flat_map(|each| &each.operands);
            waiting.extend(operands.filter(|&&operand| seen.insert(operand)));
        }
        false
    })
}

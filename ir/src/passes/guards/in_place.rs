//! Keeps XLA from overwriting what it has yet to read.
//!
//! XLA updates a slice in place, and fuses the update's computation into that loop. It declines if
//! that computation reads the same memory, but does not notice when the memory is reshaped on the
//! way to the update, as in `x.view(-1)[1:] = 2 * x.view(-1)[:-1]`, or by a later pass of its own.

use crate::builder::state::{Builder, with_builder};
use crate::passes::rewrite::rewrite;
use crate::program::{Block, Op, ValueId};
use crate::{
    DType, Result, Target, Value, barrier, broadcast_to, cast, select, stored, target, update_slice,
};
use rustc_hash::FxHashSet;

/// XLA fuses an update into what reads its result, which then reads the target, so that it has to be
/// copied. From this size on the result is stored first.
const LARGE_BYTES: i64 = 4 << 20;

pub(in crate::passes) fn protect_updates(main: &mut Block) -> Result<()> {
    rewrite(main, |instruction| {
        let (Op::DynamicUpdateSlice, &[old, new, ..]) =
            (&instruction.op, &instruction.operands[..])
        else {
            return None;
        };
        let (is_unsafe, is_large) = with_builder(|builder| {
            let is_large = builder.ty(old).bytes() >= LARGE_BYTES && !builder.is_in_region();
            (may_read_target(builder, old, new), is_large)
        });
        let is_stored = is_large && target() == Target::CpuWithKernels;
        (is_unsafe || is_stored).then_some(())?;
        let operands = instruction.all_operands();
        let (x, update, starts) = (operands[0], operands[1], &operands[2..]);
        let updated = match target() {
            _ if !is_unsafe => update_slice(x, update, starts),
            Target::Cpu => merge_slice(x, update, starts),
            Target::CpuWithKernels if update.numel() > 1 => update_slice(x, stored(update), starts),
            _ => update_slice(x, barrier(update), starts),
        };
        Some(vec![if is_stored { stored(updated) } else { updated }])
    })
}

/// Whether `update` could be computed, in one loop, from the memory that holds `target`.
///
/// XLA merges equal values and moves reshapes. So unless `target` is an argument, any value with
/// its dtype and element count may turn out to be that memory.
fn may_read_target(builder: &Builder, target: ValueId, update: ValueId) -> bool {
    let memory = |value: ValueId| (builder.ty(value).dtype, builder.ty(value).numel());
    let is_computed = builder.definition(target).is_some() || builder.splat_of(target).is_some();
    let (mut waiting, mut seen) = (vec![update], FxHashSet::default());
    while let Some(value) = waiting.pop() {
        if value == target || (is_computed && memory(value) == memory(target)) {
            return true;
        }
        let fusible = builder.definition(value).filter(|each| !each.op.is_custom_call());
        let operands = fusible.into_iter().flat_map(|each| &each.operands);
        waiting.extend(operands.filter(|&&operand| seen.insert(operand)));
    }
    false
}

/// The update into new memory, for where nothing can stop a fusion.
fn merge_slice(x: Value, update: Value, starts: &[Value]) -> Value {
    let among_zeros = |block: Value| {
        update_slice(broadcast_to(cast(0, block.dtype()), &x.sizes()), block, starts)
    };
    let is_new = among_zeros(broadcast_to(cast(1, DType::Bool), &update.sizes()));
    select(is_new, among_zeros(update), x)
}

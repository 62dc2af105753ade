//! Gives a recurrent layer with no projection to the kernels, with its weight in strips.

use super::rewrite::value_of;
use crate::builder::state::{or_poison, with_builder};
use crate::builder::{emit_all, splat};
use crate::program::{Block, Instruction, Kernel, Op, TensorType, ValueId};
use crate::{
    Composite, DType, Padding, RecurrentCell, Result, Value, narrow, pad, reshape, transpose, zeros,
};
use rustc_hash::FxHashSet;

/// The units that one task of the kernel has.
const STRIP: i64 = 64;

/// Fewer steps do not repay laying the weight out.
const FEWEST_STEPS: i64 = 4;

/// A cell computes a whole strip, so for a large batch of few units the loop is faster.
const MOST_NARROW_ITEMS: i64 = 64;

pub(super) fn by_kernel(instruction: &Instruction) -> Option<Vec<Value>> {
    let Op::Composite { kind, optional } = &instruction.op else { return None };
    let (Composite::RecurrentLayer { cell, is_reversed }
    | Composite::RecurrentLayerGradient { cell, is_reversed }) = **kind
    else {
        return None;
    };
    let operands = instruction.all_operands();
    let (steps, state) = (operands[0].sizes()[0], operands[1].sizes());
    let has_projection = optional.last() == Some(&true);
    (instruction.dtype() == DType::F32
        && steps >= FEWEST_STEPS
        && !state.contains(&0)
        && !has_projection
        && (state[1] >= STRIP / 4 || state[0] <= MOST_NARROW_ITEMS))
        .then_some(())?;
    let plan = vec![cell as i64, is_reversed.into(), steps, state[0], state[1]];
    let ty = |result: usize| value_of(instruction.results[result]).ty();
    or_poison(None, || {
        Ok(Some(match **kind {
            Composite::RecurrentLayer { .. } => {
                let last = if is_reversed { 0 } else { steps - 1 };
                let all = forward(plan, &operands, cell, [2, 1, 3, 4].map(ty))?;
                [
                    vec![reshape(narrow(all[0], 0, last, 1), &state), all[1], all[0]],
                    all[2..].to_vec(),
                ]
                .concat()
            }
            _ => backward(plan, &operands, cell, [0, 1, 2].map(ty))?,
        }))
    })
}

fn forward(
    plan: Vec<i64>,
    operands: &[Value],
    cell: RecurrentCell,
    types: [TensorType; 4],
) -> Result<Vec<Value>> {
    let (weight, gates) = (operands[3], cell.gates());
    let units = weight.sizes()[1];
    let strips = transpose(in_strips(reshape(weight, &[gates, units, units]), 1), &[1, 0, 3, 2]);
    let bias = operands
        .get(4)
        .map_or_else(|| splat((-0.0).into(), DType::F32, &[gates * units]), |&bias| Ok(bias))?;
    let call = Op::KernelCall { kernel: Kernel::Recurrent, plan };
    emit_all(call, &[&operands[..3], &[strips, bias]].concat(), Vec::new(), types)
}

fn backward(
    plan: Vec<i64>,
    operands: &[Value],
    cell: RecurrentCell,
    [hidden, cell_state, share]: [TensorType; 3],
) -> Result<Vec<Value>> {
    let mut given = operands[..8].to_vec();
    given[3] = transpose(in_strips(operands[3], 1), &[1, 0, 2]);
    // Only a GRU treats the two shares differently.
    let is_gru = cell == RecurrentCell::Gru;
    let of_input = if is_gru { share.clone() } else { TensorType::new(DType::F32, &[]) };
    let call = Op::KernelCall { kernel: Kernel::RecurrentGradient, plan };
    let all = emit_all(call, &given, Vec::new(), vec![hidden, cell_state, share, of_input])?;
    Ok(vec![all[0], all[1], all[if is_gru { 3 } else { 2 }], all[2], zeros(operands[0])])
}

/// Gives a layer's last two results, which only its gradient reads, room for just one step if nothing does.
pub(super) fn shrink_unread_records(main: &mut Block) -> Result<()> {
    let is_layer =
        |each: &&Instruction| matches!(each.op, Op::KernelCall { kernel: Kernel::Recurrent, .. });
    let mut unread: FxHashSet<ValueId> = main
        .instructions
        .iter()
        .map(Box::as_ref)
        .filter(is_layer)
        .flat_map(|each| &each.results[2..])
        .copied()
        .collect();
    if !unread.is_empty() {
        remove_read(main, &mut unread);
        with_builder(|builder| {
            unread.iter().for_each(|record| builder.values[record.index()].ty.sizes[0] = 1)
        });
    }
    Ok(())
}

fn remove_read(block: &Block, values: &mut FxHashSet<ValueId>) {
    block.results.iter().for_each(|result| _ = values.remove(result));
    for instruction in &block.instructions {
        instruction.operands.iter().for_each(|operand| _ = values.remove(operand));
        instruction.regions.iter().for_each(|region| remove_read(region, values));
    }
}

/// `x`, with `axis` padded and split in two: the strips, and the units of one.
fn in_strips(x: Value, axis: usize) -> Value {
    let (mut sizes, mut padding) = (x.sizes(), vec![Padding::default(); x.rank()]);
    let strips = (sizes[axis] + STRIP - 1) / STRIP;
    padding[axis].high = strips * STRIP - sizes[axis];
    sizes.splice(axis..=axis, [strips, STRIP]);
    reshape(pad(x, 0, &padding), &sizes)
}

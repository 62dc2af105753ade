//! `scan`, `map` and `associative_scan`, which apply a graph along the first axis of some tensors.

use crate::Cause;
use crate::graph::ResolvedGraph;
use crate::interpreter::Interpreter;
use crate::slices::{self, AxisOrder};
use crate::values::tensors;
use itertools::Itertools;
use opwright_ir::{Arg, Tensor};

/// The body takes the carried values, a slice of each sliced tensor, and the other operands. It gives
/// the next carried values, and then slices to stack. A `map` carries nothing.
pub(crate) struct Scan {
    pub body: ResolvedGraph,
    pub carried: usize,
    pub sliced: usize,
    /// How each of the body's inputs lay when it was traced.
    pub orders: Vec<AxisOrder>,
}

impl Scan {
    pub fn run(&self, interpreter: Interpreter, operands: &[Arg]) -> Result<Vec<Arg>, Cause> {
        let runtime = interpreter.runtime;
        let (carried, rest) = operands.split_at(self.carried);
        let (sliced, fixed) = rest.split_at(self.sliced);
        let length = common_length(&tensors(sliced))?;
        let (mut state, mut stacks) = (carried.to_vec(), Vec::new());
        // With no rounds, one on made-up slices tells the sizes of the empty stacks.
        for round in 0..length.max(1) {
            let slice = |arg: &Arg| arg.try_map(|all| slices::select(runtime, all, 0, round));
            state.extend(sliced.iter().map(slice).collect::<Result<Vec<_>, _>>()?);
            let as_traced =
                |(arg, order): (&Arg, _)| arg.try_map(|x| slices::in_order(runtime, x, order));
            let mut inputs: Vec<_> = state.iter().zip(&self.orders).map(as_traced).try_collect()?;
            inputs.extend_from_slice(fixed);
            state = interpreter.run(&self.body, inputs)?;
            let parts = state.split_off(self.carried.min(state.len()));
            if round == 0 {
                let stack = |part: &Tensor| slices::stack_for(runtime, part, (0, length), &None);
                stacks = parts.iter().map(|part| part.try_map(stack)).try_collect()?;
            }
            for (stack, part) in tensors(&stacks).iter().zip(tensors(&parts)) {
                runtime.assign(&slices::select(runtime, stack, 0, round)?, &part)?;
            }
        }
        Ok([if length == 0 { interpreter.copies(carried)? } else { state }, stacks].concat())
    }
}

/// The body combines two of each sliced tensor, element by element, so it takes many slices at once.
pub(crate) fn associative(
    interpreter: Interpreter,
    body: &ResolvedGraph,
    operands: &[Arg],
) -> Result<Vec<Arg>, Cause> {
    let (sliced, fixed) = operands.split_at(body.outputs.len().min(operands.len()));
    let combine = |earlier: Vec<Tensor>, later: Vec<Tensor>| {
        let inputs = earlier.into_iter().chain(later).map(Arg::Tensor).chain(fixed.iter().cloned());
        Ok(tensors(&interpreter.run(body, inputs.collect())?))
    };
    Ok(prefixes(interpreter, &tensors(sliced), &combine)?.into_iter().map(Arg::Tensor).collect())
}

type Combine<'a> = &'a dyn Fn(Vec<Tensor>, Vec<Tensor>) -> Result<Vec<Tensor>, Cause>;

/// The odd prefixes are those of the pairs, and each even one follows from the odd one before it.
/// PyTorch groups them so too, and so rounds alike.
fn prefixes(
    interpreter: Interpreter,
    all: &[Tensor],
    combine: Combine,
) -> Result<Vec<Tensor>, Cause> {
    let (runtime, length) = (interpreter.runtime, common_length(all)?);
    let copies: Vec<_> = all.iter().map(|each| runtime.cast(each, each.dtype())).try_collect()?;
    if length < 2 {
        return Ok(copies);
    }
    let rows = |all: &[Tensor], span| -> Result<Vec<_>, _> {
        all.iter().map(|each| slices::rows(runtime, each, span)).collect()
    };
    let write = |span, values: &[Tensor]| -> Result<(), Cause> {
        Ok(rows(&copies, span)?
            .iter()
            .zip(values)
            .try_for_each(|(to, from)| runtime.assign(to, from))?)
    };
    let (odd, even) = ([1, length / 2, 2], [2, (length - 1) / 2, 2]);
    write(odd, &combine(rows(all, [0, odd[1], 2])?, rows(all, odd)?)?)?;
    let of_pairs = prefixes(interpreter, &rows(&copies, odd)?, combine)?;
    write(odd, &of_pairs)?;
    if even[1] > 0 {
        write(even, &combine(rows(&of_pairs, [0, even[1], 1])?, rows(all, even)?)?)?;
    }
    Ok(copies)
}

fn common_length(sliced: &[Tensor]) -> Result<i64, Cause> {
    let lengths: Vec<_> = sliced.iter().map(|each| slices::length(each, 0)).try_collect()?;
    let differ = |_| Cause::Damaged(format!("it scans tensors of the lengths {lengths:?}"));
    lengths.iter().copied().all_equal_value().map_err(differ)
}

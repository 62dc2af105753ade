//! Loops and branches on computed values. Their closures may use values from outside.

use super::state::{Instruction, Ssa, TensorType, block, or_keep_error, returned, type_of};
use super::{Value, reshape};
use crate::{DType, Result};
use itertools::Itertools;

fn in_logical_order(values: &[Value]) -> Result<Vec<Ssa>> {
    values.iter().map(|value| value.symbol().in_logical_order()).collect()
}

fn as_array<const N: usize>(values: &[Value]) -> [Value; N] {
    std::array::from_fn(|index| values[index])
}

fn emit_values<const N: usize>(
    instruction: Instruction,
    types: Vec<TensorType>,
) -> Result<[Value; N]> {
    Ok(as_array(&instruction.emit_all(types)?.into_iter().map(Value::of).collect_vec()))
}

/// Applies `step` to the state for as long as `continues` holds. The state keeps its types.
pub fn while_loop<const N: usize>(
    state: [Value; N],
    continues: impl FnOnce([Value; N]) -> Value,
    step: impl FnOnce([Value; N]) -> [Value; N],
) -> [Value; N] {
    or_keep_error(state, || {
        let operands = in_logical_order(&state)?;
        let types = operands.iter().copied().map(type_of).collect_vec();
        let flag = [TensorType::new(DType::Bool, [])];
        let condition = block(&types, |state| returned(&[continues(as_array(state))], &flag))?;
        let body = block(&types, |state| returned(&step(as_array(state)), &types))?;
        emit_values(
            Instruction::new("stablehlo.while", operands).region(condition).region(body),
            types,
        )
    })
}

/// Runs one of two branches, by a `bool` of one element. Both give the same types.
pub fn if_else<const N: usize>(
    condition: Value,
    then: impl FnOnce() -> [Value; N],
    otherwise: impl FnOnce() -> [Value; N],
) -> [Value; N] {
    or_keep_error([condition; N], || {
        let flag = in_logical_order(&[reshape(condition.adapted_to(DType::Bool)?, &[])])?;
        let then = block(&[], |_| in_logical_order(&then()))?;
        let types = then.results.iter().copied().map(type_of).collect_vec();
        let otherwise = block(&[], |_| returned(&otherwise(), &types))?;
        emit_values(Instruction::new("stablehlo.if", flag).region(then).region(otherwise), types)
    })
}

//! Regions, and the loops and branches that have them. Their closures may use values from outside.

use super::state::{Builder, or_poison, with_builder};
use super::{Value, emit_all, first, reshape, verify};
use crate::program::{Block, Op, TensorType};
use crate::{DType, Result};

/// Builds a region from what `body` does with its arguments. One that `captures` can use the values
/// around it.
pub(super) fn region(
    arguments: &[TensorType],
    captures: bool,
    body: impl FnOnce(&[Value]) -> Result<Vec<Value>>,
) -> Result<Block> {
    let arguments = with_builder(|builder| {
        let ids: Vec<_> =
            arguments.iter().map(|ty| builder.declare(ty.clone())).collect::<Result<_>>()?;
        let values: Vec<Value> = ids.iter().map(|&id| builder.value(id)).collect::<Result<_>>()?;
        builder.open_block(ids, captures, 0);
        Result::<_>::Ok(values)
    })?;
    let results = body(&arguments);
    with_builder(|builder| {
        let results = results.and_then(|results| builder.operands(&results));
        let block = builder.close_block(Vec::new());
        Ok(Block { results: results?, ..block })
    })
}

pub(super) fn result_types(builder: &Builder, region: &Block) -> Vec<TensorType> {
    region.results.iter().map(|&result| builder.ty(result).clone()).collect()
}

/// `values` as a region's results, which must have these types.
pub(super) fn returned(values: &[Value], types: &[TensorType]) -> Result<Vec<Value>> {
    let each = values.iter().zip(types).map(|(value, TensorType { dtype, sizes })| {
        verify!(value.has_sizes(sizes), "a region gives sizes {:?}, not {sizes:?}", value.sizes());
        value.adapted_to(*dtype)
    });
    each.collect()
}

/// Applies `step` to the state for as long as `continues` holds. The state keeps its types.
pub fn while_loop<const N: usize>(
    state: [Value; N],
    continues: impl FnOnce([Value; N]) -> Value,
    step: impl FnOnce([Value; N]) -> [Value; N],
) -> [Value; N] {
    or_poison(state, || {
        let (types, flag) = (state.map(Value::ty), [TensorType::new(DType::Bool, &[])]);
        let condition = region(&types, true, |state| returned(&[continues(first(state))], &flag))?;
        let body = region(&types, true, |state| returned(&step(first(state)), &types))?;
        Ok(first(&emit_all(Op::While, &state, vec![condition, body], types)?))
    })
}

/// Runs one of two branches, by a `bool` of one element. Both give the same types.
pub fn if_else<const N: usize>(
    condition: Value,
    then: impl FnOnce() -> [Value; N],
    otherwise: impl FnOnce() -> [Value; N],
) -> [Value; N] {
    or_poison([condition; N], || {
        let flag = reshape(condition.adapted_to(DType::Bool)?, &[]);
        let then = region(&[], true, |_| Ok(then().into()))?;
        let types = with_builder(|builder| result_types(builder, &then));
        let otherwise = region(&[], true, |_| returned(&otherwise(), &types))?;
        Ok(first(&emit_all(Op::If, &[flag], vec![then, otherwise], types)?))
    })
}

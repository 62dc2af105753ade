//! Reads and writes at computed positions.
//!
//! Both take one index tensor for each of `axes`, and these broadcast together. XLA clamps a read
//! and drops a write that is out of range, so a lowering checks its indices first.

use super::state::{Instruction, Ssa, TensorType, block, or_keep_error, returned};
use super::{
    Value, broadcast_to, cast, concatenate, other_axes, positions_in, print, reshape, verify,
    verify_axes,
};
use crate::{DType, Error, Result, broadcast_sizes};
use itertools::Itertools;

/// The sizes to which `indices` broadcast, and all of them stacked along a new last axis.
fn stack_indices(indices: &[Value], axes: &[usize], rank: usize) -> Result<(Vec<i64>, Ssa)> {
    verify_axes(axes, rank)?;
    verify!(
        !axes.is_empty() && indices.len() == axes.len(),
        "each of the axes {axes:?} needs one index"
    );
    let sizes =
        indices.iter().try_fold(Vec::new(), |sizes, index| broadcast_sizes(&sizes, &index.sizes()));
    let sizes = sizes.map_err(|error| Error::FaultyEntry(error.to_string()))?;
    let column = |&index: &Value| {
        reshape(broadcast_to(cast(index, DType::I64), &sizes), &[&sizes[..], &[1]].concat())
    };
    let stacked = concatenate(&indices.iter().map(column).collect_vec(), sizes.len());
    Ok((sizes, stacked.symbol().in_logical_order()?))
}

/// The elements of `x` at `indices`. The result has the indices' sizes, then the other axes of `x`.
pub fn gather(x: Value, axes: &[usize], indices: &[Value]) -> Value {
    or_keep_error(x, || {
        let symbol = x.symbol();
        let (batch, stacked) = stack_indices(indices, axes, symbol.sizes.len())?;
        let rest = other_axes(symbol.sizes.len(), axes);
        let sizes = [batch.clone(), symbol.sizes_of(&rest)].concat();
        if x.numel() == 0 {
            // XLA refuses to gather from an empty axis.
            return Ok(broadcast_to(cast(0, symbol.dtype), &sizes));
        }
        let order = symbol.cheapest_order();
        let indexed = positions_in(&order, axes);
        let block =
            order.iter().map(|axis| if axes.contains(axis) { 1 } else { symbol.sizes[*axis] });
        let numbers = format!(
            "#stablehlo.gather<offset_dims = {:?}, collapsed_slice_dims = {:?}, start_index_map = {indexed:?}, \
             index_vector_dim = {}>",
            (batch.len()..sizes.len()).collect_vec(),
            indexed.iter().sorted().collect_vec(),
            batch.len(),
        );
        let rest_order = positions_in(&rest, &order).into_iter().map(|place| batch.len() + place);
        let result_order = (0..batch.len()).chain(rest_order).collect_vec();
        let ssa = Instruction::new("stablehlo.gather", [symbol.in_order(&order)?, stacked])
            .attribute("dimension_numbers", numbers)
            .attribute("slice_sizes", print::array(&block.collect_vec()))
            .emit(symbol.dtype, result_order.iter().map(|&axis| sizes[axis]).collect_vec())?;
        Ok(Value::laid_out(ssa, &sizes, result_order))
    })
}

/// `x` with each element at `indices` replaced by `combine(old, update)`. `updates` broadcasts to
/// the sizes that [`gather`] would give. `combine` sees 0-d values, and no value from outside.
pub fn scatter(
    x: Value,
    axes: &[usize],
    indices: &[Value],
    updates: Value,
    combine: impl FnOnce(Value, Value) -> Value,
) -> Value {
    or_keep_error(x, || {
        let symbol = x.symbol();
        let (batch, stacked) = stack_indices(indices, axes, symbol.sizes.len())?;
        let sizes =
            [batch.clone(), symbol.sizes_of(&other_axes(symbol.sizes.len(), axes))].concat();
        let updates = broadcast_to(updates.adapted_to(symbol.dtype)?, &sizes);
        if x.numel() == 0 || updates.numel() == 0 {
            return Ok(x);
        }
        let element = TensorType::new(symbol.dtype, []);
        let region = block(&[element.clone(), element.clone()], |arguments| {
            returned(&[combine(arguments[0], arguments[1])], &[element])
        })?;
        let numbers = format!(
            "#stablehlo.scatter<update_window_dims = {:?}, inserted_window_dims = {:?}, \
             scatter_dims_to_operand_dims = {axes:?}, index_vector_dim = {}>",
            (batch.len()..sizes.len()).collect_vec(),
            axes.iter().sorted().collect_vec(),
            batch.len(),
        );
        let operands = [symbol.in_logical_order()?, stacked, updates.symbol().in_logical_order()?];
        Instruction::new("stablehlo.scatter", operands)
            .attribute("scatter_dimension_numbers", numbers)
            .region(region)
            .emit(symbol.dtype, symbol.sizes)
            .map(Value::of)
    })
}

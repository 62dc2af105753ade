//! Sums and maxima over many elements. XLA's CPU code makes each of those several loops, none of
//! them vectorised.

use super::call;
use crate::Result;
use crate::builder::state::{Ssa, with_builder};
use crate::builder::{Symbol, Value, other_axes, positions_in};
use itertools::Itertools;

/// Up to this many elements along each axis, XLA reduces in one loop with what computes them.
#[doc(hidden)]
pub const LONGEST_FUSED_SUM: i64 = 32;
/// From this many elements on, a vectorised loop beats a fused one.
const FEWEST_ELEMENTS: i64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    Sum = 0,
    Max = 1,
}

/// `x`, reduced along `axes`, unless XLA is better at that.
pub fn fold(kind: Fold, x: &Symbol, axes: &[usize]) -> Result<Option<Value>> {
    let is_dense = |axis: &usize| x.axes.contains(axis) || x.sizes[*axis] == 1;
    let folded = x.sizes_of(axes);
    let is_long = folded.iter().any(|&size| size > LONGEST_FUSED_SUM)
        || (folded.iter().product::<i64>() >= 8
            && x.sizes.iter().product::<i64>() >= FEWEST_ELEMENTS);
    if !is_long || !other_axes(x.sizes.len(), &[]).iter().all(is_dense) {
        return Ok(None);
    }
    let whole = x.in_order(&x.axes)?;
    let mut operands = factors(whole).filter(|_| kind == Fold::Sum).unwrap_or_else(|| vec![whole]);
    // Each call takes the innermost run of neighbouring axes that is left.
    let mut order = x.axes.clone();
    while let Some(last) = order.iter().rposition(|axis| axes.contains(axis)) {
        let first =
            order[..last].iter().rposition(|axis| !axes.contains(axis)).map_or(0, |kept| kept + 1);
        let [length, inner] =
            [&order[first..=last], &order[last + 1..]].map(|run| x.sizes_of(run).iter().product());
        order.drain(first..=last);
        operands =
            vec![call("reduce", &operands, &[kind as i64, length, inner], x.sizes_of(&order))?];
    }
    let kept = other_axes(x.sizes.len(), axes);
    Ok(Some(Value::laid_out(operands[0], &x.sizes_of(&kept), positions_in(&kept, &order))))
}

/// What was multiplied to give `product`, so that its sum need not store it.
fn factors(mut product: Ssa) -> Option<Vec<Ssa>> {
    with_builder(|builder| {
        loop {
            let instruction = builder.definition(product)?;
            match instruction.name {
                "stablehlo.reshape" => product = instruction.operands[0],
                "stablehlo.multiply" => {
                    let is_stored = |&factor: &Ssa| {
                        let name = builder.definition(factor).map(|instruction| instruction.name);
                        !matches!(
                            name,
                            Some(
                                "stablehlo.broadcast_in_dim"
                                    | "stablehlo.constant"
                                    | "stablehlo.transpose"
                            )
                        )
                    };
                    let factors = instruction.operands.iter().copied().collect_vec();
                    return factors.iter().all(is_stored).then_some(factors);
                }
                _ => return None,
            }
        }
    })
}

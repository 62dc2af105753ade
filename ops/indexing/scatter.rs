//! The parts of scatters that are not shared with gathers, which are in gather.rs.

use super::masks::true_rows;
use crate::prelude::{filled, raveled};
use opwright_ir::{
    DType, Error, Result, Value, broadcast_along, broadcast_sizes, broadcast_to, gather, lt,
    reshape, scatter, select, zeros,
};

/// The name that `scatter_reduce` has for the `reduce` of `scatter`.
pub fn legacy_reduction(name: &str) -> Result<&'static str> {
    match name {
        "add" => Ok("sum"),
        "multiply" => Ok("prod"),
        _ => Err(Error::Invalid("The reduction must be 'add' or 'multiply'.".into())),
    }
}

/// For each element of `x`, whether `index` names its slice along `axis`.
pub fn named_slices(x: Value, axis: usize, index: Value) -> Value {
    let length = x.sizes().get(axis).copied().unwrap_or(1);
    let none = filled(DType::Bool, &[length], false);
    let named = scatter(none, &[0], &[raveled(index)], true.into(), |_, new| new);
    if x.rank() == 0 { reshape(named, &[]) } else { broadcast_along(named, &x.sizes(), &[axis]) }
}

/// The elements of `x` where `mask` is true, and then zeros, `count` in all.
pub fn compacted(x: Value, mask: Value, count: i64) -> Result<Value> {
    let sizes = broadcast_sizes(&x.sizes(), &mask.sizes())?;
    let places = raveled(true_rows(raveled(broadcast_to(mask, &sizes)), count, -1));
    let picked = gather(raveled(broadcast_to(x, &sizes)), &[0], &[places]);
    Ok(select(lt(places, 0), zeros(picked), picked))
}

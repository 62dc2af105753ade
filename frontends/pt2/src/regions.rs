//! `cond` and `while_loop` on a tensor, in an export. Only tensors can pass through a region, so a
//! Python number must be the same on every path.

use crate::Cause;
use crate::values::{numbers, tensors, with_tensors};
use opwright_ir::{Arg, Scalar, Tensor};
use opwright_runtime::Tracer;

type Values = Result<Vec<Arg>, Cause>;

pub(crate) fn cond(
    tracer: &Tracer,
    predicate: &Tensor,
    operands: &[Arg],
    branch: impl Fn(bool, Vec<Arg>) -> Values,
) -> Values {
    let mut first = None;
    let results = tracer.branch(predicate, &tensors(operands), |is_taken| {
        let results = branch(is_taken, operands.to_vec())?;
        require_same_numbers(first.get_or_insert_with(|| results.clone()), &results)?;
        Ok::<_, Cause>(tensors(&results))
    })?;
    filled(&first.unwrap_or_default(), results)
}

/// `flag` is what `condition` gave for `carried`. Each round computes the next one after its body,
/// so that the condition too can check, draw and write.
pub(crate) fn while_loop(
    tracer: &Tracer,
    flag: &Tensor,
    carried: &[Arg],
    fixed: &[Arg],
    condition: impl Fn(&[Arg]) -> Values,
    body: impl Fn(&[Arg]) -> Values,
) -> Values {
    let start = [vec![flag.clone()], tensors(carried)].concat();
    let mut end = tracer.repeat(&start, &tensors(fixed), |mut state| {
        let next = body(&filled(carried, state.split_off(1))?)?;
        require_same_numbers(carried, &next)?;
        Ok::<_, Cause>(tensors(&[condition(&next)?, next].concat()))
    })?;
    filled(carried, end.split_off(1))
}

fn filled(values: &[Arg], tensors: Vec<Tensor>) -> Values {
    with_tensors(values, tensors).ok_or_else(|| Cause::Damaged("a subgraph lacks a result".into()))
}

fn require_same_numbers(one: &[Arg], other: &[Arg]) -> Result<(), Cause> {
    let exactly = |number: Scalar| (number, number.to_f64().to_bits());
    if numbers(one).map(exactly).eq(numbers(other).map(exactly)) {
        return Ok(());
    }
    Err(Cause::Unsupported(
        "A Python number that depends on a tensor's value cannot be part of a module. Make it a \
         0-d tensor."
            .into(),
    ))
}

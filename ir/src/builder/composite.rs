//! Builds a [`Composite`] instruction, with its decomposition as its region.

use super::state::{or_poison, with_builder};
use super::{Value, emit_all, first, region, result_types};
use crate::program::Op;
use crate::{Composite, Result};
use itertools::{Itertools, chain};

/// One instruction that computes what `decomposition` does. The closure sees only its arguments,
/// and must depend on nothing but them and `kind`, so that a kernel can take its place.
#[doc(hidden)]
pub fn composite<const N: usize, const K: usize, const M: usize>(
    kind: Composite,
    required: [Value; N],
    optional: [Option<Value>; K],
    decomposition: impl FnOnce([Value; N], [Option<Value>; K]) -> [Value; M],
) -> [Value; M] {
    or_poison([required[0]; M], || {
        let operands = chain(required, optional.into_iter().flatten()).collect_vec();
        let given = optional.iter().map(Option::is_some).collect();
        let results = composite_of_lists(kind, &operands, given, |arguments| {
            let mut rest = arguments[N..].iter().copied();
            decomposition(first(arguments), optional.map(|each| each.and_then(|_| rest.next())))
                .into()
        });
        Ok(first(&results?))
    })
}

pub(super) fn composite_of_lists(
    kind: Composite,
    operands: &[Value],
    optional: Vec<bool>,
    decomposition: impl FnOnce(&[Value]) -> Vec<Value>,
) -> Result<Vec<Value>> {
    let types = operands.iter().map(|operand| operand.ty()).collect_vec();
    let body = region(&types, false, |arguments| {
        // A constant stays one, for the shortcuts that depend on it.
        let seen = |(argument, &operand): (&Value, &Value)| match operand.as_constant() {
            Some(_) => operand,
            None => argument.with_weakness(operand.is_weak()),
        };
        Ok(decomposition(&arguments.iter().zip(operands).map(seen).collect_vec()))
    })?;
    let types = with_builder(|builder| result_types(builder, &body));
    emit_all(Op::Composite { kind: Box::new(kind), optional }, operands, vec![body], types)
}

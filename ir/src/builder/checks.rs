//! Errors that need the values. A check runs with its graph, and raises at the next read or sync.

use super::state::{or_keep_error, with_builder};
use super::{
    Value, cast, concatenate, eq, has_kernels, if_else, max_over, ne, other_axes, reshape, select,
    verify,
};
use crate::{DType, Error};

const MANY_ELEMENTS: i64 = 8192;

/// What to raise if a check fails.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Check {
    message: String,
    is_about_an_index: bool,
}

impl Check {
    pub fn error(&self, witness: i64) -> Error {
        if self.is_about_an_index {
            return Error::OutOfRange(self.message.replacen("{}", &witness.to_string(), 1));
        }
        Error::Invalid(self.message.clone())
    }
}

/// Raises `message` unless every element of `holds` is true.
pub fn check(holds: Value, message: &str) {
    add_check(holds, 0.into(), Check { message: message.to_owned(), is_about_an_index: false });
}

/// Raises an index error unless every element of `in_range` is true. One of the `indices` at which
/// it is false replaces the `{}` in `message`.
pub fn check_range(in_range: Value, indices: Value, message: &str) {
    add_check(in_range, indices, Check { message: message.to_owned(), is_about_an_index: true });
}

fn add_check(holds: Value, witnesses: Value, check: Check) {
    or_keep_error((), || {
        verify!(
            with_builder(|builder| builder.open_regions == 0),
            "a check cannot stand inside a region"
        );
        let verdict = verdict(holds.adapted_to(DType::Bool)?, witnesses);
        with_builder(|builder| builder.checks.push((verdict, check)));
        Ok(())
    });
}

/// Whether the check failed, and a witness.
fn verdict(holds: Value, witnesses: Value) -> Value {
    let largest =
        |x: Value| reshape(cast(max_over(x, &other_axes(x.rank(), &[])), DType::I64), &[1]);
    let witness = |holds: Value| largest(select(holds, i64::MIN, cast(witnesses, DType::I64)));
    if holds.numel() < MANY_ELEMENTS || !has_kernels(DType::F32) {
        return concatenate(&[largest(!holds), witness(holds)], 0);
    }
    // XLA's own reductions are slow, so they wait until there is a witness to find.
    let faults = select(holds, cast(0, DType::F32), 1);
    let failed = largest(faults);
    let [witness] = if_else(ne(failed, 0), || [witness(eq(faults, 0))], || [failed]);
    concatenate(&[failed, witness], 0)
}

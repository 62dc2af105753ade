//! Errors that need the values. A check runs with its graph, and raises at the next read or sync.

use super::state::{or_keep_error, with_builder};
use super::{Value, cast, concatenate, max_over, other_axes, reshape, select, verify};
use crate::{DType, Error};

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
        let largest =
            |x: Value| reshape(cast(max_over(x, &other_axes(x.rank(), &[])), DType::I64), &[1]);
        let holds = holds.adapted_to(DType::Bool)?;
        let witness = largest(select(holds, i64::MIN, cast(witnesses, DType::I64)));
        let verdict = concatenate(&[largest(!holds), witness], 0);
        with_builder(|builder| builder.checks.push((verdict, check)));
        Ok(())
    });
}

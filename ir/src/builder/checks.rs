//! Errors that need the values. A check runs with its graph, and raises at the next read or sync.

use super::state::{or_poison, with_builder};
use super::{Value, cast, composite, concatenate, max_over, other_axes, reshape, select, verify};
use crate::{Composite, DType, Error};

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
    or_poison((), || {
        let is_in_region = with_builder(|builder| builder.is_in_region());
        verify!(!is_in_region, "a check cannot stand inside a region");
        let operands = [holds.adapted_to(DType::Bool)?, witnesses];
        let [verdict] = composite(Composite::Verdict, operands, [], |[holds, witnesses], []| {
            [concatenate(&[largest(!holds), find_witness(holds, witnesses)], 0)]
        });
        with_builder(|builder| builder.checks.push((verdict, check)));
        Ok(())
    });
}

/// The largest element, as a vector of one `i64`.
pub(crate) fn largest(x: Value) -> Value {
    reshape(cast(max_over(x, &other_axes(x.rank(), &[])), DType::I64), &[1])
}

/// One of the `witnesses` at which `holds` is false.
pub(crate) fn find_witness(holds: Value, witnesses: Value) -> Value {
    largest(select(holds, i64::MIN, cast(witnesses, DType::I64)))
}

//! Errors that need the values. A check raises at the call if its values are at hand. Otherwise it
//! runs with its graph, and raises at the next read or sync.

use super::state::{Builder, or_poison, with_builder};
use super::{Value, cast, composite, concatenate, max_over, other_axes, reshape, select, verify};
use crate::program::Op;
use crate::{Composite, DType, Error, Result};
use std::sync::Arc;

/// What to raise if a check fails.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Check {
    message: String,
    subject: Subject,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Subject {
    Values,
    Index,
    Matrix,
}

impl Check {
    /// For an index, its first `{}` stands for the witness.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn error(&self, witness: i64) -> Error {
        let message = &self.message;
        match self.subject {
            Subject::Values => Error::Invalid(message.clone()),
            Subject::Index => Error::OutOfRange(message.replacen("{}", &witness.to_string(), 1)),
            Subject::Matrix => Error::LinAlg(message.clone()),
        }
    }
}

/// What it takes to make a graph's checks apart from its other work.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct CheckNeeds {
    /// Whether they read each parameter. It is `None` if they need a product, a loop or the like.
    pub parameters: Option<Arc<[bool]>>,
    /// Whether the call waits for one of them, whatever that takes.
    pub is_awaited: bool,
}

/// Raises `message` unless every element of `holds` is true.
pub fn check(holds: Value, message: &str) {
    add_check(holds, 0.into(), Check { message: message.to_owned(), subject: Subject::Values });
}

/// Raises an index error unless every element of `in_range` is true. One of the `indices` at which
/// it is false replaces the `{}` in `message`.
pub fn check_range(in_range: Value, indices: Value, message: &str) {
    add_check(in_range, indices, Check { message: message.to_owned(), subject: Subject::Index });
}

/// Raises `LinAlgError` unless every element of `holds` is true. The call waits for the verdict, as
/// PyTorch does on every device.
pub fn check_matrices(holds: Value, message: &str) {
    add_check(holds, 0.into(), Check { message: message.to_owned(), subject: Subject::Matrix });
}

fn add_check(holds: Value, witnesses: Value, check: Check) {
    or_poison((), || {
        let is_in_region = with_builder(|builder| builder.is_in_a_lowerings_region());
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

impl Builder {
    pub(super) fn check_needs(&self) -> Result<CheckNeeds> {
        let is_awaited = self.checks.iter().any(|(_, check)| check.subject == Subject::Matrix);
        let mut is_read = vec![false; self.values.len()];
        for &(verdict, _) in &self.checks {
            is_read[self.operand(verdict)?.index()] = true;
        }
        for instruction in self.main().instructions.iter().rev() {
            if instruction.results.iter().any(|result| is_read[result.index()]) {
                if is_costly(&instruction.op) {
                    return Ok(CheckNeeds { parameters: None, is_awaited });
                }
                instruction.operands.iter().for_each(|operand| is_read[operand.index()] = true);
            }
        }
        let parameters = self.main().arguments.iter().map(|argument| is_read[argument.index()]);
        Ok(CheckNeeds { parameters: Some(parameters.collect()), is_awaited })
    }
}

/// Whether it may take much more than one pass over its operands.
fn is_costly(op: &Op) -> bool {
    match op {
        Op::Composite { kind, .. } => !matches!(**kind, Composite::Verdict | Composite::Unstack),
        Op::Dot | Op::Convolution { .. } | Op::Sort { .. } | Op::TopK | Op::Fft => true,
        _ => op.captures(),
    }
}

//! What changed between an earlier report and this one, and whether that is for the worse.

use crate::{Baseline, CoverageReport, OpCoverage, Status};
use itertools::{EitherOrBoth, Itertools};
use opwright_codegen::BaselineOp;
use opwright_codegen::schema::DType;
use serde::Serialize;
use std::cmp::Ordering;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Change {
    pub name: String,
    pub direction: Direction,
    /// `None` if that report does not list the op.
    pub before: Option<Status>,
    pub after: Option<Status>,
    /// What else changed, and why the op now leaves XLA.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Direction {
    Worse,
    Better,
    Neither,
}

impl Change {
    pub fn is_worse(&self) -> bool {
        self.direction == Direction::Worse
    }
}

pub(crate) fn changes(baseline: &Baseline, report: &CoverageReport) -> Vec<Change> {
    let (was_model, is_model) = (baseline.is_of_model, report.model.is_some());
    let pairs = baseline.ops.iter().merge_join_by(report.ops(), |old, new| old.name.cmp(&new.name));
    let each = pairs.filter_map(|pair| {
        // A model's report says nothing of the other ops that a registry's lists.
        let direction = match pair {
            EitherOrBoth::Both(old, new) => return between(old, new),
            EitherOrBoth::Left(_) if is_model => was_model.then_some(Direction::Neither)?,
            EitherOrBoth::Left(old) => (!old.status.is_absent()).then_some(Direction::Worse)?,
            EitherOrBoth::Right(new) if was_model && is_model => match new.status.stays_on_device()
            {
                true => Direction::Neither,
                false => Direction::Worse,
            },
            EitherOrBoth::Right(new) => {
                (!was_model && !new.status.is_absent()).then_some(Direction::Better)?
            }
        };
        let name = pair.clone().map_any(|old| &old.name, |new| &new.name).into_left().clone();
        let (old, new) = pair.left_and_right();
        let notes = new.and_then(cause).into_iter().collect();
        let (before, after) = (old.map(|op| op.status), new.map(|op| op.status));
        Some(Change { name, direction, before, after, notes })
    });
    each.collect()
}

fn between(old: &BaselineOp, new: &OpCoverage) -> Option<Change> {
    let mut aspects = vec![(cost(new.status).cmp(&cost(old.status)), None)];
    if !old.status.is_absent() && !new.status.is_absent() {
        let python =
            if new.needs_python { "It now needs Python." } else { "It no longer needs Python." };
        aspects.push((new.needs_python.cmp(&old.needs_python), Some(python.to_owned())));
        for (order, verb, dtypes) in [
            (Ordering::Greater, "no longer", only_in(&old.dtypes, &new.dtypes)),
            (Ordering::Less, "now", only_in(&new.dtypes, &old.dtypes)),
        ] {
            let note = format!("It {verb} takes {}.", dtypes.iter().format(", "));
            aspects.extend((!dtypes.is_empty()).then_some((order, Some(note))));
        }
    }
    aspects.retain(|(order, _)| order.is_ne());
    let direction = match aspects.iter().map(|(order, _)| order).max() {
        Some(Ordering::Greater) => Direction::Worse,
        Some(_) => Direction::Better,
        None => (old.status != new.status).then_some(Direction::Neither)?,
    };
    let notes = aspects.into_iter().filter_map(|(_, note)| note).chain(cause(new)).collect();
    let (before, after) = (Some(old.status), Some(new.status));
    Some(Change { name: new.name.clone(), direction, before, after, notes })
}

/// The ways of staying on XLA are equally good, and an excluded op runs no more than a missing one.
fn cost(status: Status) -> Status {
    status.clamp(Status::Read, Status::Excluded)
}

/// The dtypes that `list` takes and `other` does not. An entry with no list may still inherit
/// limits from what it calls, so nothing is concluded from one.
fn only_in(list: &[String], other: &[String]) -> Vec<DType> {
    let takes = |list: &[String], dtype: DType| {
        let category = match dtype.name().as_bytes() {
            [b'f', ..] | [b'b', b'f', ..] => "float",
            [b'i' | b'u', ..] => "int",
            [b'c', ..] => "complex",
            _ => "bool",
        };
        list.iter().any(|listed| listed == dtype.name() || listed == category)
    };
    let lost = |&dtype: &DType| !other.is_empty() && takes(list, dtype) && !takes(other, dtype);
    DType::ALL.iter().copied().filter(lost).collect()
}

fn cause(op: &OpCoverage) -> Option<String> {
    let reason = op.reason.as_ref()?;
    Some(if op.chain.is_empty() {
        reason.clone()
    } else {
        format!("Through {}: {reason}", op.chain.join(" -> "))
    })
}

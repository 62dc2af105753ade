//! An entry's sizes, from its arguments to its outputs, as `expect` and `shape` state them.

use crate::formula::Formula;
use crate::model::{Entry, OutputBase, OutputRule, Outputs};
use crate::pattern::Expected;
use itertools::Itertools;

/// One line for each argument, each output, and each `let` that they name.
pub(super) fn lines(entry: &Entry) -> Vec<String> {
    let rules = &entry.rules;
    let outputs = if let Outputs::Each(outputs) = &rules.outputs { &outputs[..] } else { &[] };
    let arguments = rules.expectations.iter().map(|expectation| {
        let arg = &entry.schema.args[expectation.position];
        let is_loose = matches!(expectation.expected, Expected::BroadcastsTo(_));
        let before = if is_loose { "broadcasts to " } else { "" };
        let runs =
            expectation.broadcast_runs().unique().map(|run| format!(", where {run} broadcasts"));
        let absent = if arg.ty.optional { ", or None" } else { "" };
        format!("{}: {before}{}{}{absent}", arg.name, expectation.text, runs.format(""))
    });
    let results = outputs.iter().filter_map(|rule| output(rule, outputs.len() > 1));
    let formulas = rules.expectations.iter().flat_map(|expectation| expectation.formulas());
    let named = rules.reach(formulas.chain(outputs.iter().filter_map(|rule| rule.shape.as_ref())));
    let lets = rules.lets.iter().filter(|(name, _)| named.contains(name));
    let lets = lets.map(|(name, formula)| format!("where {name} = {}", formula.origin.text));
    arguments.chain(results).chain(lets).map(|line| line.split_whitespace().join(" ")).collect()
}

fn output(rule: &OutputRule, is_named: bool) -> Option<String> {
    let text = |formula: &Formula| formula.origin.text.trim().to_owned();
    let sizes = match (&rule.shape, &rule.base) {
        (Some(shape), _) => text(shape),
        (None, OutputBase::Like(like)) => format!("like {}", text(like)),
        (None, OutputBase::Rule(formula)) => text(formula),
        (None, OutputBase::Usual | OutputBase::Plain) => return None,
    };
    let name = if is_named { format!("{}: ", rule.name) } else { String::new() };
    let when = rule.when.as_ref().map(|when| format!(", if {}", text(when)));
    Some(format!("-> {name}{sizes}{}", when.unwrap_or_default()))
}

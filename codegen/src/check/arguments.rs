//! Finds arguments that an entry never reads. That is how an `alpha` or a `ceil_mode` gets lost.

use super::entry::Checker;
use crate::load::Kind;
use crate::model::{Entry, Requirement, Strategy};
use crate::pattern::Expectation;
use crate::rust_types::is_opaque;
use std::collections::BTreeSet;

impl Checker<'_> {
    fn is_ignored(&self, name: &str) -> bool {
        self.written.ignore.iter().chain(&self.root.ignore).any(|ignored| **ignored == *name)
    }

    /// The arguments that a kernel, or a `rule` given by name, takes.
    pub fn used_positions(&self) -> Vec<usize> {
        let args = &self.schema.args;
        (0..args.len())
            .filter(|&at| !self.is_ignored(&args[at].name) && !is_opaque(args[at].ty))
            .collect()
    }

    pub fn check_reads(&self, entry: &Entry) {
        self.check_lets(entry);
        let Some(strategy) = &entry.strategy else { return };
        let key = match strategy {
            Strategy::Lower { .. } => "lower",
            Strategy::Decompose(_) => "decompose",
            Strategy::View { .. } => "view",
            Strategy::Read(_) => "read",
        };
        let read = self.names_that_shape_the_result(entry, strategy);
        for arg in self
            .schema
            .args
            .iter()
            .filter(|arg| !read.contains(&arg.name) && !self.is_ignored(&arg.name))
        {
            let message = format!("`{key}` never reads the argument `{}`", arg.name);
            self.place.at(key).fault(message, "use it, or list it under `ignore`");
        }
        for (name, place) in self.place.at("ignore").items(&self.written.ignore) {
            if self.argument(name, &place).is_some() && read.contains(&**name) {
                place
                    .fault(format!("`{name}` is ignored, and yet read"), "remove it from `ignore`");
            }
        }
    }

    /// `require` does not count: checking `alpha` is not using it. Nor does a pointwise broadcast.
    fn names_that_shape_the_result(&self, entry: &Entry, strategy: &Strategy) -> BTreeSet<String> {
        let rules = &entry.rules;
        let when = entry.host.as_ref().and_then(|host| host.when.as_ref());
        let mut read = rules
            .reach(rules.result_formulas().into_iter().chain([strategy.formula()]).chain(when));
        for expectation in &rules.expectations {
            if expectation.names_any(&read) {
                read.insert(self.schema.args[expectation.position].name.clone());
                read.extend(rules.reach(expectation.conditions()));
            }
        }
        let first = self.first_tensor().map_or("", |position| &self.schema.args[position].name);
        let by_kind: &[&str] = match rules.kind {
            None | Some(Kind::Pointwise) => &[],
            Some(Kind::Reduction) if read.contains("axes") => &["dim", "keepdim"],
            Some(Kind::Reduction) => &["keepdim"],
            Some(Kind::Like) => &[first, "dtype", "memory_format"],
            Some(Kind::Factory) => &["size"],
        };
        let by_promotion = rules
            .promotion
            .as_ref()
            .is_some_and(|promotion| promotion.takes_dtype)
            .then_some("dtype");
        read.extend(
            by_kind
                .iter()
                .copied()
                .chain(by_promotion)
                .map(str::to_owned)
                .chain(entry.terms.mutates.clone()),
        );
        read
    }

    fn check_lets(&self, entry: &Entry) {
        let rules = &entry.rules;
        let strategy = entry.strategy.as_ref().map(Strategy::formula);
        let when = entry.host.as_ref().and_then(|host| host.when.as_ref());
        let sizes = rules.expectations.iter().flat_map(Expectation::formulas);
        let formulas = rules.result_formulas().into_iter().chain(sizes).chain(strategy).chain(when);
        let required = rules.requirements.iter().flat_map(Requirement::reads);
        let reads = formulas.flat_map(|formula| &formula.reads).chain(required);
        let used = rules.through_lets(reads.cloned().collect());
        // As in Rust, a name that starts with an underscore need not be used.
        for (name, _) in
            rules.lets.iter().filter(|(name, _)| !used.contains(name) && !name.starts_with('_'))
        {
            let key = if self.written.with.contains_key(name) { "with" } else { "let" };
            let help = "remove it, or move it to `require` if it is there for its errors";
            self.place.at(key).at(name).key_fault(format!("`{name}` is never used"), help);
        }
    }
}

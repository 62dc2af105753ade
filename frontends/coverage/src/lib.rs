//! Coverage reports: what runs on XLA, what runs on the host and why, and what is missing.
//!
//! `opwright::coverage::built_in` gives a [`CoverageReport`]. It can be narrowed to the calls of one
//! model, and compared with a [`Baseline`].

mod baseline;
mod code;
mod document;
mod explain;
mod json;
mod markdown;
mod model;
mod names;
mod page;
mod reach;
mod sections;
mod text;
mod totals;
mod usage;

pub use model::Call;
pub use names::UnknownOp;
#[doc(inline)]
pub use opwright_codegen::{Baseline, Error, OpCoverage, Status, Storage};

use baseline::Change;
use document::Section;
use itertools::Either;
use model::{Model, Outcome};
use opwright_codegen::Coverage;
use std::borrow::Cow;
use std::collections::BTreeSet;

/// The form of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Plain text, with the most important first.
    Text,
    /// The same, with ANSI colours.
    ColouredText,
    /// What [`Baseline::read`] reads, with totals and a model's calls beside it.
    Json,
    /// GitHub's Markdown.
    Markdown,
    /// One page that needs no network.
    Html,
}

/// The coverage of some registries, or of one model under them.
#[derive(Clone, Debug)]
pub struct CoverageReport {
    coverage: Coverage,
    /// The Rust that was generated from each registry.
    code: Vec<Cow<'static, str>>,
    model: Option<Model>,
    changes: Option<Vec<Change>>,
    /// The names of the ops that passed a filter.
    selection: Option<BTreeSet<String>>,
    is_brief: bool,
}

impl CoverageReport {
    /// The report of one registry. `rust` is what the generator made of it, its `ops.rs`.
    #[doc(hidden)]
    pub fn new(coverage: Coverage, rust: impl Into<Cow<'static, str>>) -> Self {
        let code = vec![rust.into()];
        Self { coverage, code, model: None, changes: None, selection: None, is_brief: false }
    }

    /// Puts another registry on top. Status is followed from each into the others.
    #[doc(hidden)]
    #[must_use]
    pub fn with(mut self, coverage: Coverage, rust: impl Into<Cow<'static, str>>) -> Self {
        self.code.push(rust.into());
        Self { coverage: self.coverage.combine(coverage), ..self }
    }

    /// Narrows the report to the model that makes these calls.
    #[must_use]
    pub fn for_model(mut self, name: &str, calls: impl IntoIterator<Item = Call>) -> Self {
        let model = Model::new(name, calls, &self.coverage);
        for op in model.sites.keys() {
            self.coverage.ops.entry(op.clone()).or_insert_with(|| OpCoverage::missing(op));
        }
        Self { model: Some(model), ..self }
    }

    /// Compares the report, as it stands, with an earlier one. Text and Markdown then give only
    /// the changes, and JSON and HTML give them beside the rest.
    #[must_use]
    pub fn against(self, baseline: &Baseline) -> Self {
        Self { changes: Some(baseline::changes(baseline, &self)), ..self }
    }

    /// Has text and Markdown list only the ops that `keep` accepts. Totals and verdicts still count all.
    #[must_use]
    pub fn filtered(self, keep: impl Fn(&OpCoverage) -> bool) -> Self {
        let selection = self.shown().filter(|op| keep(op)).map(|op| op.name.clone()).collect();
        Self { selection: Some(selection), ..self }
    }

    /// Leaves out of a registry's text what would push its summary off a screen, unless it is filtered.
    #[must_use]
    pub fn brief(self) -> Self {
        Self { is_brief: true, ..self }
    }

    /// The ops of a model that are missing, or have a call that will or may fall back.
    pub fn off_xla(&self) -> impl Iterator<Item = &str> {
        let ops = self.model.iter().flat_map(|model| &model.sites);
        let leaving =
            ops.filter(|(_, sites)| sites.iter().any(|site| site.outcome != Outcome::OnXla));
        leaving.map(|(op, _)| &**op)
    }

    /// The ops that got worse since the baseline.
    pub fn regressions(&self) -> impl Iterator<Item = &str> {
        self.changes.iter().flatten().filter(|change| change.is_worse()).map(|change| &*change.name)
    }

    /// The ops that it reports, by name.
    pub fn ops(&self) -> impl Iterator<Item = &OpCoverage> + Clone {
        match &self.model {
            Some(model) => Either::Left(model.sites.keys().map(|op| &self.coverage.ops[op])),
            None => Either::Right(self.coverage.ops.values()),
        }
    }

    /// The whole report.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text | Format::ColouredText => {
                text::render(self.sections(format), format == Format::ColouredText)
            }
            Format::Markdown => markdown::render(&self.sections(format)),
            Format::Json => format!("{}\n", json::report(self)),
            Format::Html => page::render(self),
        }
    }

    /// One op's schema, status, rules, entry and generated Rust, as text. After it comes each
    /// function of that name which formulas can call.
    ///
    /// `name` is as people paste it: `add`, `aten::add.Tensor`, `F.gelu`, `torch.linalg.qr`, `sum_over`.
    pub fn explain(&self, name: &str, colour: bool) -> Result<String, UnknownOp> {
        let functions = names::functions(name, &self.coverage);
        let of_op = match names::resolve(name, &self.coverage) {
            Ok(op) => explain::sections(self, op),
            Err(unknown) if functions.is_empty() => return Err(unknown),
            Err(_) => Vec::new(),
        };
        let functions = functions.into_iter().map(|each| explain::function(self, each));
        Ok(text::render(of_op.into_iter().chain(functions), colour))
    }

    fn sections(&self, format: Format) -> Vec<Section> {
        match (&self.changes, &self.model) {
            (Some(changes), _) => sections::changes(changes),
            (None, Some(model)) => sections::model(self, model),
            (None, None) => sections::registry(self, format),
        }
    }

    /// The ops that its lists show.
    fn shown(&self) -> impl Iterator<Item = &OpCoverage> + Clone {
        self.ops().filter(|op| self.selection.as_ref().is_none_or(|names| names.contains(&op.name)))
    }

    /// The op whose entry serves `op`, which may be itself.
    fn owner<'a>(&'a self, op: &'a OpCoverage) -> &'a OpCoverage {
        op.derived_from.as_ref().and_then(|entry| self.coverage.ops.get(entry)).unwrap_or(op)
    }
}

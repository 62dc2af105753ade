//! Chooses an entry's cases. Those of a derived form depend on PyTorch's answers for the base op.
//! So recording and replay run the same code, one asking PyTorch and the other the recording.

use crate::SampledEntry;
use crate::adapt::{adapt, with_outs, with_wider_out};
use crate::case::{Case, CaseRole};
use crate::entry::{DerivedForm, short_name};
use crate::outcome::{Item, RecordedOutcome, RecordedTensor, Returned, Values};
use itertools::Itertools;
use opwright_codegen::model::FormKind;
use std::collections::HashSet;

/// A random op needs a sample with this many elements, for its distribution to be tested.
const ENOUGH_DRAWS: i64 = 1000;

/// A case, with what PyTorch did.
#[derive(Clone, Debug)]
pub struct AnsweredCase<'a> {
    pub case: Case<'a>,
    pub outcome: RecordedOutcome,
}

/// An entry's cases, and a message for each required case that is missing.
#[derive(Debug, Default)]
pub struct CaseList<'a> {
    pub cases: Vec<AnsweredCase<'a>>,
    pub faults: Vec<String>,
}

/// Gives PyTorch's answer to a case.
pub type Oracle<'o> = &'o mut dyn FnMut(&Case) -> anyhow::Result<RecordedOutcome>;

/// A case that is adapted to a form, with PyTorch's answer for the op that it was adapted from.
type Candidate<'a> = (Case<'a>, Returned);

impl<'a> CaseList<'a> {
    /// The samples, the rejects, and a few samples for each form.
    pub fn new(entry: &'a SampledEntry, oracle: Oracle) -> Self {
        let mut plan = Self::default();
        for (samples, role) in
            [(&entry.samples, CaseRole::Sample), (&entry.rejects, CaseRole::Reject)]
        {
            for sample in samples {
                let (schema, args, addition) = (&entry.schema, sample.args.clone(), String::new());
                plan.ask(
                    Case { schema, args, sample: &sample.text, addition, role, computed_in: None },
                    oracle,
                );
            }
        }
        // If the samples have faults, each derived form would only repeat them.
        if plan.faults.is_empty() {
            plan.require_enough_draws();
            entry.forms.iter().for_each(|form| plan.derive(form, oracle));
        }
        plan
    }

    /// Adds a case, and says whether PyTorch accepts it.
    fn ask(&mut self, case: Case<'a>, oracle: Oracle) -> bool {
        let outcome = oracle(&case);
        let is_accepted = matches!(outcome, Ok(RecordedOutcome::Returned(_)));
        match outcome {
            Ok(outcome) => self.cases.push(AnsweredCase { case, outcome }),
            Err(error) => self.faults.push(format!("{}\n  {error:#}", case.label())),
        }
        is_accepted
    }

    /// Adds cases until PyTorch has accepted `quota` of them, and says how many it did.
    fn take(
        &mut self,
        quota: usize,
        cases: impl Iterator<Item = Case<'a>>,
        oracle: Oracle,
    ) -> usize {
        cases.filter(|case| self.ask(case.clone(), oracle)).take(quota).count()
    }

    fn accepted(&self) -> impl Iterator<Item = (&Case<'a>, &Returned)> {
        self.cases.iter().filter_map(|answered| match &answered.outcome {
            RecordedOutcome::Returned(returned) => Some((&answered.case, returned)),
            RecordedOutcome::Raised(_) => None,
        })
    }

    fn derive(&mut self, form: &'a DerivedForm, oracle: Oracle) {
        let faults = self.faults.len();
        let candidates = self.candidates(form);
        let cases = candidates.iter().map(|(case, _)| case.clone());
        let accepted = match form.kind {
            FormKind::Also => self.take(4, cases, oracle),
            FormKind::Foreach | FormKind::Copy => self.take(2, cases, oracle),
            FormKind::InPlace => self.take_in_place(&candidates, oracle),
            FormKind::Out => self.take_outs(&candidates, oracle),
        };
        if accepted == 0 && self.faults.len() == faults {
            let refusal = self.cases.last().and_then(|last| match &last.outcome {
                RecordedOutcome::Raised(message) if *last.case.schema == form.schema => {
                    Some(message)
                }
                _ => None,
            });
            let cause = refusal.map_or(String::new(), |message| format!(" (PyTorch: {message})"));
            let name = short_name(&form.schema.name);
            self.faults
                .push(format!("no sample suits the form `{name}`{cause}; add one that does"));
        }
    }

    /// Results that fit the target, then those that need a cast, then those of other sizes.
    fn take_in_place(&mut self, candidates: &[Candidate<'a>], oracle: Oracle) -> usize {
        let mut accepted = 0;
        for (fit, quota) in [(Fit::Exact, 2), (Fit::OtherDType, 1), (Fit::OtherSizes, 1)] {
            let group = candidates.iter().filter(|candidate| Fit::of(candidate) == fit);
            accepted += self.take(quota, group.map(|(case, _)| case.clone()), oracle);
        }
        accepted
    }

    fn take_outs(&mut self, candidates: &[Candidate<'a>], oracle: Oracle) -> usize {
        let exact =
            candidates.iter().filter_map(|(case, parent)| with_outs(case.clone(), parent, None));
        let accepted = self.take(2, exact, oracle);
        let wider =
            candidates.iter().filter_map(|(case, parent)| with_wider_out(case.clone(), parent));
        self.take(1, wider.take(1), oracle);
        accepted
    }

    /// The accepted cases of the op that `form` comes from, the most telling first: those with
    /// enough elements, and among them the first of each layout and of each mix of dtypes.
    fn candidates(&self, form: &'a DerivedForm) -> Vec<Candidate<'a>> {
        let parents = self.accepted().filter(|(case, _)| case.schema.name.to_string() == form.of);
        let adapted =
            parents.filter_map(|(case, returned)| Some((adapt(case, form)?, returned.clone())));
        let (mut layouts, mut dtypes) = (HashSet::new(), HashSet::new());
        let ranked = adapted.map(|(case, returned)| {
            let is_slight = tensors(&returned).any(is_slight);
            let is_row_major = case.inputs().all(|(_, input)| {
                input.sizes == input.storage_sizes && input.strides.iter().rev().is_sorted()
            });
            let mix = case.inputs().map(|(_, input)| input.dtype).collect_vec();
            let rank = (is_slight, !layouts.insert((is_slight, is_row_major)), !dtypes.insert(mix));
            (rank, (case, returned))
        });
        ranked.sorted_by_key(|(rank, _)| *rank).map(|(_, candidate)| candidate).collect()
    }

    fn require_enough_draws(&mut self) {
        let results = self.accepted().flat_map(|(_, returned)| tensors(returned));
        let most = results.filter(|tensor| is_random(tensor)).map(count).max();
        if most.is_some_and(|most| most < ENOUGH_DRAWS) {
            self.faults
                .push(format!("statistics need a sample with {ENOUGH_DRAWS} elements or more"));
        }
    }
}

/// How a result compares with the argument that an in-place form writes it to.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Exact,
    OtherDType,
    OtherSizes,
}

impl Fit {
    fn of((case, parent): &Candidate) -> Self {
        match case.inputs().zip(tensors(parent)).next() {
            Some(((_, target), result)) if target.sizes != result.sizes => Self::OtherSizes,
            Some(((_, target), result)) if target.dtype.name() != result.dtype => Self::OtherDType,
            _ => Self::Exact,
        }
    }
}

fn tensors(returned: &Returned) -> impl Iterator<Item = &RecordedTensor> {
    returned.results.iter().flat_map(Item::tensors)
}

fn count(tensor: &RecordedTensor) -> i64 {
    tensor.sizes.iter().product()
}

fn is_random(tensor: &RecordedTensor) -> bool {
    matches!(tensor.values, Some(Values::Quantiles(_)))
}

/// Whether a tensor has too few elements to show a mistake.
fn is_slight(tensor: &RecordedTensor) -> bool {
    count(tensor) < if is_random(tensor) { ENOUGH_DRAWS } else { 1 }
}

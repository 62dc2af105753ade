//! Checks what an entry says of its outputs: `rule`, `like`, `shape`, `dtype`, `strides` and `returns`.

use super::entry::Checker;
use crate::formula::{Formula, Role};
use crate::load::{Kind, Place, Text, WrittenEntry, WrittenOutput};
use crate::model::{OutputBase, OutputRule, Outputs, Strides};
use crate::schema::{Argument, BaseType};

impl Checker<'_> {
    /// The schema's returns that are new values, and not mutated arguments handed back.
    pub fn fresh_returns(&self) -> Vec<&Argument> {
        self.schema.returns.iter().filter(|result| !result.is_written()).collect()
    }

    pub fn outputs(&self, is_promoted: bool) -> Outputs {
        let WrittenEntry { kind, rule, like, shape, dtype, strides, returns, .. } = self.written;
        let overrides = [like, shape, dtype, strides].iter().any(|key| key.is_some());
        let fresh = self.fresh_returns();
        let help = format!("the schema is {}", self.schema);
        if kind.is_none() && rule.is_none() && !overrides && returns.is_empty() {
            return Outputs::Unstated;
        }
        let is_one = |result: &&Argument| result.ty.list.is_none();
        if fresh.is_empty() && kind.is_some() {
            return Outputs::Unstated;
        }
        if fresh.is_empty() || fresh.iter().any(|result| result.ty.base != BaseType::Tensor) {
            self.place
                .at("op")
                .fault("the entry has a shape rule, but the op does not return new tensors", help);
        } else if let Some(rule) = rule.as_ref().filter(|_| !overrides && returns.is_empty()) {
            let formula = self.rule(rule, &self.place.at("rule"));
            return formula
                .map_or(Outputs::Unstated, |formula| Outputs::Together(Box::new(formula)));
        } else if !fresh.iter().all(is_one) {
            self.place.at("op").fault(
                "only `rule` can describe a list of outputs",
                "give `rule` a function that returns `Vec<Meta>`",
            );
        } else if returns.is_empty() && fresh.len() == 1 {
            return Outputs::Each(
                self.output("out", &WrittenOutput::default(), self.place, is_promoted)
                    .into_iter()
                    .collect(),
            );
        } else if returns.len() != fresh.len() {
            let message = format!(
                "the op has {} outputs, but `returns` names {}",
                fresh.len(),
                returns.len()
            );
            self.place.at("returns").key_fault(message, help);
        } else {
            let each = returns.iter().filter_map(|(name, own)| {
                self.output(name, own, &self.place.at("returns").at(name), is_promoted)
            });
            return Outputs::Each(each.collect());
        }
        Outputs::Unstated
    }

    /// A formula that gives metadata. A function's bare name stands for a call with all the arguments.
    fn rule(&self, text: &str, place: &Place) -> Option<Formula> {
        if self.names.iter().any(|name| name == text) || self.scope.function(text).is_none() {
            return self.formula(text, place, Role::Rule, &[]);
        }
        let args =
            self.used_positions().into_iter().map(|position| &self.schema.args[position].name);
        self.formula(&format!("{text}({})", itertools::join(args, ", ")), place, Role::Rule, &[])
    }

    /// One output. What it does not say itself, the entry's own keys do.
    fn output(
        &self,
        name: &str,
        own: &WrittenOutput,
        place: &Place,
        is_promoted: bool,
    ) -> Option<OutputRule> {
        let key = |key: &str, own: &Option<Text>, shared: &Option<Text>| -> Option<(Text, Place)> {
            own.clone()
                .map(|text| (text, place.at(key)))
                .or_else(|| Some((shared.clone()?, self.place.at(key))))
        };
        let formula = |found: Option<(Text, Place)>, role| {
            found.and_then(|(text, place)| self.formula(&text, &place, role, &[]))
        };
        let (shape, dtype) = (
            key("shape", &own.shape, &self.written.shape),
            key("dtype", &own.dtype, &self.written.dtype),
        );
        let shared_rule = if own.like.is_some() { &None } else { &self.written.rule };
        let base = if let Some((text, place)) = key("rule", &own.rule, shared_rule) {
            OutputBase::Rule(self.rule(&text, &place)?)
        } else if let Some(like) = key("like", &own.like, &self.written.like) {
            OutputBase::Like(formula(Some(like), Role::Rule)?)
        } else if self
            .written
            .kind
            .is_some_and(|kind| kind != Kind::Factory || self.schema.position("size").is_some())
        {
            OutputBase::Usual
        } else if shape.is_none() {
            place.key_fault(
                format!("nothing gives the sizes of `{name}`"),
                "add `shape`, `like` or `rule`",
            );
            return None;
        } else if dtype.is_none() && !is_promoted && self.first_tensor().is_none() {
            place.key_fault(
                format!("nothing gives the dtype of `{name}`"),
                "add `dtype` or `promote`",
            );
            return None;
        } else {
            OutputBase::Plain
        };
        let strides =
            key("strides", &own.strides, &self.written.strides).and_then(|(text, place)| {
                match &*text {
                    "contiguous" => Some(Strides::Contiguous),
                    _ => self
                        .formula(&text, &place, Role::Rule, &["out"])
                        .map(|formula| Strides::Given(Box::new(formula))),
                }
            });
        Some(OutputRule {
            name: name.to_owned(),
            base,
            shape: formula(shape, Role::Shape),
            dtype: formula(dtype, Role::Rule),
            strides,
            when: formula(key("when", &own.when, &None), Role::Rule),
            on_cpu: own.on_cpu,
        })
    }
}

//! Checks how an entry computes its results: `lower`, `decompose`, `view`, `read` and `host`.

use super::entry::Checker;
use crate::fault::suggest;
use crate::formula::{Origin, Role, is_todo};
use crate::load::{Place, WrittenEntry};
use crate::model::{Host, HostKernel, Outputs, Rules, Strategy};
use crate::schema::BaseType;
use proc_macro2::TokenStream;
use std::collections::BTreeSet;
use syn::spanned::Spanned;

impl Checker<'_> {
    pub fn strategy(&self, rules: &Rules) -> Option<Strategy> {
        let WrittenEntry { lower, decompose, view, read, host, .. } = self.written;
        let keys = [("lower", lower), ("decompose", decompose), ("view", view), ("read", read)];
        let mut given = keys.into_iter().filter_map(|(key, text)| Some((key, text.as_ref()?)));
        let (first, second) = (given.next(), given.next());
        if let Some(((first, _), (second, _))) = first.zip(second) {
            self.place.at(second).key_fault(
                format!("the entry has both `{first}` and `{second}`"),
                "an entry has one strategy",
            );
        }
        match (first, host.as_ref().map(|host| host.when.is_some())) {
            (None, None) => self.place.at("op").fault(
                "the entry has no strategy",
                "add `lower`, `decompose`, `view`, `read` or `host`",
            ),
            (None, Some(true)) => self
                .place
                .at("host")
                .at("when")
                .key_fault("nothing computes the other calls", "add a strategy, or remove `when`"),
            (Some((key, _)), Some(false)) => self
                .place
                .at("host")
                .key_fault(format!("`{key}` would never run"), "give `host` a `when`"),
            (Some(("view", _)), Some(true)) => self
                .place
                .at("host")
                .key_fault("a view cannot fall back", "a copy on the host would not alias"),
            _ => {}
        }
        if lower.is_some() || host.is_some() {
            self.require_rule(rules);
        }
        let (key, text) = first?;
        let place = self.place.at(key);
        Some(match key {
            "lower" => Strategy::Lower {
                formula: self.formula(text, &place, Role::Lower, &["out", "rng"])?,
                symbolic: self.symbolic(rules),
            },
            "decompose" => Strategy::Decompose(self.formula(text, &place, Role::Decompose, &[])?),
            "view" => Strategy::View {
                formula: self.formula(text, &place, Role::Rule, &[])?,
                base: self.viewed(&place)?,
            },
            _ => Strategy::Read(self.formula(text, &place, Role::Read, &[])?),
        })
    }

    /// A lowering's and a kernel's results are tensors, and are compared with the rule.
    fn require_rule(&self, rules: &Rules) {
        let WrittenEntry { kind, rule, like, shape, dtype, strides, returns, .. } = self.written;
        let has_keys = kind.is_some()
            || !returns.is_empty()
            || [rule, like, shape, dtype, strides].iter().any(|key| key.is_some());
        let fresh = self.fresh_returns();
        let place = self.place.at("op");
        if fresh.iter().any(|result| {
            result.ty.base != BaseType::Tensor || (result.ty.list.is_some() && fresh.len() > 1)
        }) {
            place.fault(
                "`lower` and `host` give tensors or one list of them",
                "use `read` for a number, or `decompose`",
            );
        } else if !fresh.is_empty() && !has_keys && matches!(rules.outputs, Outputs::Unstated) {
            place.fault(
                "the entry has no shape rule",
                "add `kind`, `shape`, `like`, `rule` or `returns`",
            );
        }
    }

    /// The scalars on whose values no `let`, no named size and no output depends.
    fn symbolic(&self, rules: &Rules) -> BTreeSet<usize> {
        let naming = rules.expectations.iter().filter(|expectation| !expectation.names.is_empty());
        let sizes = naming.flat_map(|expectation| expectation.formulas());
        let lets = rules.lets.iter().map(|(_, formula)| formula);
        let readable = rules.reach(lets.chain(sizes).chain(rules.result_formulas()));
        let bases = [BaseType::Scalar, BaseType::Float];
        let listed = self.place.at("static").items(&self.written.r#static);
        let listed: Vec<usize> =
            listed.filter_map(|(name, place)| self.typed_argument(name, &place, &bases)).collect();
        let is_symbolic = |position: &usize| {
            let arg = &self.schema.args[*position];
            bases.contains(&arg.ty.base)
                && arg.ty.list.is_none()
                && !readable.contains(&arg.name)
                && !listed.contains(position)
        };
        (0..self.schema.args.len()).filter(is_symbolic).collect()
    }

    fn viewed(&self, place: &Place) -> Option<usize> {
        let is_viewed = |arg: &crate::schema::Argument| {
            arg.alias.is_some() || self.written.aliases.iter().any(|name| **name == arg.name)
        };
        let base = self.schema.args.iter().position(is_viewed);
        if base.is_none() {
            place.key_fault(
                "the schema does not say whose storage this views",
                "name the argument under `aliases`",
            );
        }
        base
    }

    pub fn host(&self) -> Option<Host> {
        let (written, place) = (self.written.host.as_ref()?, self.place.at("host"));
        if written.reason.trim().is_empty() {
            place.at("reason").key_fault(
                "the reason is empty",
                "say why this op cannot be lowered: users read it in reports",
            );
        }
        Some(Host {
            when: written
                .when
                .as_ref()
                .and_then(|text| self.formula(text, &place.at("when"), Role::Rule, &[])),
            kernel: written.kernel.as_ref().and_then(|name| self.kernel(name, &place.at("kernel"))),
            reason: written.reason.trim().to_owned(),
        })
    }

    fn kernel(&self, name: &str, place: &Place) -> Option<HostKernel> {
        if is_todo(name, place) {
            return None;
        }
        let Some((path, function)) = self.scope.kernel(name) else {
            let usage = "a kernel is a public function in the entry's domain or in ops/host, \
                named as `file::function`";
            let hint = self.scope.domain_hint(name);
            let help = hint.unwrap_or_else(|| suggest(name, self.scope.kernels(), usage));
            place.fault(format!("unknown kernel `{name}`"), help);
            return None;
        };
        let positions = self.used_positions();
        if function.arity != positions.len() {
            let names = itertools::join(
                positions.iter().map(|&position| &self.schema.args[position].name),
                ", ",
            );
            place.fault(
                format!("`{name}` takes {} arguments", function.arity),
                format!("it is called with: {names}"),
            );
        }
        let path = syn::parse_str(path)
            .map_err(|_| place.fault(format!("`{name}` is no Rust path"), "rename its file"));
        let (path, result) = (path.ok()?, name.parse::<TokenStream>().ok()?.span());
        let origin = Origin { text: name.to_owned(), place: place.clone(), role: None, result };
        let (returns_result, definition) = (function.returns_result, function.definition.clone());
        Some(HostKernel { path, positions, returns_result, origin, definition })
    }
}

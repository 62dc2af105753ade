//! Checks what an entry says of its arguments: `kind`, `promote`, `dtypes`, `let` and `mutates`.

use super::entry::Checker;
use super::is_name;
use crate::fault::suggest;
use crate::formula::{Formula, Role};
use crate::load::{Kind, Mutates, Place, Text};
use crate::model::{Promotion, Rules};
use crate::schema::{BaseType, DType};

const CATEGORIES: &[&str] = &["int", "float", "complex"];

/// Names that the generator gives a meaning.
const PROVIDED: &[&str] = &["out", "rng", "promoted", "axes"];

impl Checker<'_> {
    pub fn rules(&mut self) -> Rules {
        let kind = self.kind();
        let promotion = self.promotion();
        self.names.extend(promotion.is_some().then(|| "promoted".to_owned()));
        self.names.extend((self.written.kind == Some(Kind::Reduction)).then(|| "axes".to_owned()));
        for (name, text) in &self.written.with {
            self.add_let(name, text, &self.place.at("with").at(name));
        }
        let expectations = self.expectations();
        self.define_lets(self.written.r#let.len());
        // A comparison rounds its operands to their common dtype first, so it must not widen them.
        let computes = matches!(kind, Some(Kind::Pointwise | Kind::Reduction))
            && self.written.dtype.as_deref() != Some("bool");
        Rules {
            dtypes: self.dtypes(),
            same_dtype: self.same_dtype(),
            expectations,
            lets: std::mem::take(&mut self.lets),
            requirements: self.requirements(),
            kind,
            widens: self.written.widen.unwrap_or(computes),
            outputs: self.outputs(promotion.is_some()),
            promotion,
            mutations: self.mutations(),
        }
    }

    /// The position of the first argument that is exactly one tensor.
    pub fn first_tensor(&self) -> Option<usize> {
        self.schema.first_tensor()
    }

    fn kind(&self) -> Option<Kind> {
        let kind = self.written.kind?;
        if matches!(kind, Kind::Reduction | Kind::Like) && self.first_tensor().is_none() {
            self.place.at("kind").fault(
                "this kind needs a tensor argument",
                format!("the schema is {}", self.schema),
            );
        }
        Some(kind)
    }

    fn promotion(&self) -> Option<Promotion> {
        let (written, place) = (self.written.promote.as_ref(), self.place.at("promote"));
        let usual: Vec<usize> = match self.written.kind {
            Some(Kind::Factory) => Vec::new(),
            Some(Kind::Reduction) => self.first_tensor().into_iter().collect(),
            None | Some(Kind::Like) if written.is_none() => return None,
            _ => (0..self.schema.args.len())
                .filter(|&at| self.schema.args[at].ty.base == BaseType::Tensor)
                .collect(),
        };
        let listed = |key: &str, names: &[Text]| -> Vec<usize> {
            let bases = [BaseType::Tensor, BaseType::Scalar];
            place
                .at(key)
                .items(names)
                .filter_map(|(name, place)| self.typed_argument(name, &place, &bases))
                .collect()
        };
        let args = written.and_then(|written| written.args.as_ref());
        let positions = args.map_or(usual, |names| listed("args", names));
        let unrounded = listed("unrounded", written.map_or(&[], |written| &written.unrounded));
        let takes_dtype = self
            .schema
            .position("dtype")
            .is_some_and(|at| self.schema.args[at].ty.base == BaseType::ScalarType);
        Some(Promotion {
            positions,
            to: written.and_then(|written| written.to),
            unrounded,
            takes_dtype,
        })
    }

    fn dtypes(&self) -> Vec<String> {
        let known =
            || DType::ALL.iter().map(|dtype| dtype.name()).chain(CATEGORIES.iter().copied());
        for (name, place) in self.place.at("dtypes").items(&self.written.dtypes) {
            if !known().any(|known| known == &**name) {
                let otherwise = format!("the choices are {}", itertools::join(known(), ", "));
                place.fault(format!("unknown dtype `{name}`"), suggest(name, known(), &otherwise));
            }
        }
        let has_subject =
            self.names.iter().any(|name| name == "promoted") || self.first_tensor().is_some();
        if !self.written.dtypes.is_empty() && !has_subject {
            self.place.at("dtypes").key_fault(
                "`dtypes` has no tensor to apply to",
                "say which arguments count, with `promote`",
            );
        }
        self.written.dtypes.iter().map(ToString::to_string).collect()
    }

    pub fn is_free(&self, name: &str) -> bool {
        !PROVIDED.contains(&name) && !self.names.iter().any(|taken| taken == name)
    }

    /// Lets later formulas use `name`, which is the key at `place`.
    pub fn define(&mut self, name: &str, place: &Place) -> bool {
        let is_usable = is_name(name) && self.is_free(name);
        if is_usable {
            self.names.push(name.to_owned());
        } else if is_name(name) {
            place.key_fault(format!("the name `{name}` is taken"), "choose another");
        } else {
            place.key_fault(
                format!("`{name}` cannot be a name"),
                "use letters, digits and underscores",
            );
        }
        is_usable
    }

    /// Checks those of the first `count` items of `let` that are still to be checked.
    pub fn define_lets(&mut self, count: usize) {
        for (name, text) in self.written.r#let.iter().take(count).skip(self.lets_checked) {
            self.add_let(name, text, &self.place.at("let").at(name));
        }
        self.lets_checked = self.lets_checked.max(count);
    }

    fn add_let(&mut self, name: &str, text: &str, place: &Place) {
        let formula = self.formula(text, place, Role::Rule, &[]);
        if self.define(name, place) {
            self.lets.extend(formula.map(|formula| (name.to_owned(), formula)));
        }
    }

    /// Those that the entry states, and those that the schema does.
    fn mutations(&self) -> Vec<(usize, Option<Formula>)> {
        let mut mutations: Vec<(usize, Option<Formula>)> = match &self.written.mutates {
            Mutates::Always(names) => {
                self.tensors("mutates", names).map(|position| (position, None)).collect()
            }
            Mutates::When(conditions) => {
                let each = conditions.iter().filter_map(|(name, text)| {
                    let place = self.place.at("mutates").at(name);
                    let position = self.typed_argument(name, &place, &[BaseType::Tensor])?;
                    Some((position, self.formula(text, &place, Role::Rule, &[])))
                });
                each.collect()
            }
        };
        mutations.extend(
            self.schema
                .args
                .iter()
                .enumerate()
                .filter(|(_, arg)| arg.is_written())
                .map(|(at, _)| (at, None)),
        );
        mutations.sort_by_key(|&(position, _)| position);
        mutations.dedup_by_key(|&mut (position, _)| position);
        mutations
    }
}

//! Checks `require` and `same_dtype`.

use super::entry::Checker;
use crate::formula::Role;
use crate::load::{Place, WrittenRequirement};
use crate::model::{Message, Requirement};

impl Checker<'_> {
    pub fn requirements(&self) -> Vec<Requirement> {
        let each = self.place.at("require").items(&self.written.require);
        each.filter_map(|(written, place)| self.requirement(written, &place)).collect()
    }

    fn requirement(&self, written: &WrittenRequirement, place: &Place) -> Option<Requirement> {
        match written {
            WrittenRequirement::Condition(condition) => Some(Requirement {
                formula: self.formula(&condition.that, &place.at("that"), Role::Rule, &[])?,
                message: Some(self.message(&condition.r#else)),
            }),
            WrittenRequirement::Call(text) => {
                let formula = self.formula(text, place, Role::Rule, &[])?;
                // The generator has added the `?` to a function that returns a `Result`.
                if !matches!(formula.code, syn::Expr::Try(_)) {
                    let help = "write a condition as `that:` and `else:`, and `?` after a method";
                    place.fault("this is no call that can raise an error", help);
                }
                Some(Requirement { formula, message: None })
            }
        }
    }

    /// Braces around anything but one of the entry's names are plain text.
    fn message(&self, text: &str) -> Message {
        let inner = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        let shown = inner.filter(|name| self.names.iter().any(|own| own == name));
        Message { text: text.to_owned(), shown: shown.map(str::to_owned).collect() }
    }

    /// The first of them gives the dtype.
    pub fn same_dtype(&self) -> Vec<usize> {
        let positions: Vec<usize> = self.tensors("same_dtype", &self.written.same_dtype).collect();
        let first = positions.first().map(|&position| &self.schema.args[position]);
        if let Some(first) = first.filter(|arg| arg.ty.optional || arg.ty.list.is_some()) {
            self.place.at("same_dtype").at(0).fault(
                format!("`{}` has the type {}, so it cannot give the dtype", first.name, first.ty),
                "start the list with an argument that is always one tensor",
            );
        }
        positions
    }
}

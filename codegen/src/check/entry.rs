//! Checks one entry by itself.

use crate::fault::suggest;
use crate::formula::{Formula, Language, Role, op_name};
use crate::load::{Kind, LoadedEntry, OutDtype, Place, Root, Text, WrittenAutocast, WrittenEntry};
use crate::model::{Backward, Compare, Entry, Rules, Strategy};
use crate::pattern::SizeKind;
use crate::samples::{Sample, Terms};
use crate::schema::{BaseType, Schema, aten};
use crate::vocabulary::Scope;
use indexmap::IndexMap;

/// One entry, while it is checked.
pub(super) struct Checker<'a> {
    pub written: &'a WrittenEntry,
    pub place: &'a Place,
    pub schema: &'a Schema,
    pub language: &'a Language<'a>,
    pub scope: Scope<'a>,
    pub root: &'a Root,
    /// What a formula can name at this point: the arguments, then what the entry has defined.
    pub names: Vec<String>,
    /// Those of the names that `expect` gave to sizes.
    pub sizes: IndexMap<String, SizeKind>,
    /// The sound ones among the names defined so far under `with` and `let`.
    pub lets: Vec<(String, Formula)>,
    /// How many items of `let` have been checked.
    pub lets_checked: usize,
}

pub(super) fn check(
    loaded: &LoadedEntry,
    schema: &Schema,
    language: &Language,
    root: &Root,
) -> Option<Entry> {
    // With a key missing, most of what could be said would be wrong.
    if loaded.is_incomplete {
        return None;
    }
    let LoadedEntry { written, place, family, .. } = loaded;
    let readable = schema.args.iter().filter(|arg| !crate::rust_types::is_opaque(arg.ty));
    let names = readable.map(|arg| arg.name.clone()).collect();
    let (sizes, lets, lets_checked) = Default::default();
    let scope = language.vocabulary.scope_of(place.file());
    let mut checker =
        Checker { written, place, schema, language, scope, root, names, sizes, lets, lets_checked };
    // The schema has them as optional already. This reports a name that is no tensor's.
    checker.tensors("optional", &written.optional).for_each(drop);
    let faults_before = place.fault_count();
    let rules = checker.rules();
    let (strategy, host) = (checker.strategy(&rules), checker.host());
    let is_sound = place.fault_count() == faults_before;
    let entry = Entry {
        schema: schema.clone(),
        family: family.clone(),
        source: place.file_and_line(),
        samples: checker.samples(),
        rejects: checker.calls("rejects", &written.rejects),
        terms: checker.terms(&rules, strategy.as_ref()),
        forms: Vec::new(),
        backward: checker.backward(),
        expansion: checker.expansion(),
        is_itemwise: checker.is_itemwise(&rules),
        out_dtype: written.out.unwrap_or(match written.kind {
            Some(Kind::Pointwise) => OutDtype::Cast,
            Some(Kind::Reduction) if schema.position("dtype").is_some() => OutDtype::Compute,
            _ => OutDtype::Refuse,
        }),
        keeps_out_apart: written.out_apart,
        from_cpu: checker.names_at(checker.tensors("from_cpu", &written.from_cpu)),
        reads_offset: checker.reads_offset(),
        random_if: checker.random_if(),
        autocast: checker.autocast(),
        bridge: written.bridge,
        place: place.clone(),
        text: loaded.text.clone(),
        replaces: written.replaces,
        rules,
        strategy,
        host,
    };
    if is_sound {
        checker.check_reads(&entry);
    }
    (place.fault_count() == faults_before).then_some(entry)
}

impl Checker<'_> {
    /// Checks a formula, in which `extra` can be named beside the entry's names.
    pub fn formula(
        &self,
        text: &str,
        place: &Place,
        role: Role,
        extra: &[&str],
    ) -> Option<Formula> {
        let names: Vec<String> =
            self.names.iter().cloned().chain(extra.iter().map(|&name| name.to_owned())).collect();
        self.language.formula(text, place, role, &names)
    }

    /// The position of the argument `name`, which is written at `place`.
    pub fn argument(&self, name: &str, place: &Place) -> Option<usize> {
        let position = self.schema.position(name);
        if position.is_none() {
            let names = self.schema.args.iter().map(|arg| &arg.name);
            let help = suggest(name, names, &format!("the schema is {}", self.schema));
            place.key_fault(format!("`{}` has no argument `{name}`", self.schema.name), help);
        }
        position
    }

    /// Like [`argument`](Self::argument), for one whose type must be among `bases`.
    pub fn typed_argument(&self, name: &str, place: &Place, bases: &[BaseType]) -> Option<usize> {
        self.argument(name, place).filter(|&position| {
            let ty = self.schema.args[position].ty;
            if !bases.contains(&ty.base) {
                let wanted = itertools::join(bases, " or ");
                place.key_fault(
                    format!("`{name}` has the type {ty}"),
                    format!("name an argument of type {wanted}"),
                );
            }
            bases.contains(&ty.base)
        })
    }

    /// The positions of the tensor arguments listed under `key`.
    pub fn tensors(&self, key: &str, names: &[Text]) -> impl Iterator<Item = usize> {
        let listed = self.place.at(key).items(names);
        listed.filter_map(|(name, place)| self.typed_argument(name, &place, &[BaseType::Tensor]))
    }

    fn names_at(&self, positions: impl Iterator<Item = usize>) -> Vec<String> {
        positions.map(|position| self.schema.args[position].name.clone()).collect()
    }

    fn terms(&self, rules: &Rules, strategy: Option<&Strategy>) -> Terms {
        let WrittenEntry { aliases, reference, expansion, compare, tolerance, .. } = self.written;
        // Every result would be within an infinite one.
        if tolerance.is_some_and(|bound| !(0.0..f64::INFINITY).contains(&bound)) {
            let help = "give a small positive number, such as 1e-4";
            self.place.at("tolerance").fault("this is no tolerance", help);
        }
        let growth = self.written.growth.clone();
        if [&growth.work, &growth.memory].into_iter().flatten().any(|why| why.trim().is_empty()) {
            self.place.at("growth").fault("this gives no reason", "say why PyTorch's grows so too");
        }
        let is_random = strategy.is_some_and(|strategy| strategy.formula().reads.contains("rng"));
        let usual = if is_random { Compare::Statistics } else { Compare::Values };
        let stand_in = expansion.as_ref().filter(|_| !self.is_composite());
        Terms {
            mutates: self.names_at(rules.mutations.iter().map(|&(position, _)| position)),
            aliases: self.names_at(self.tensors("aliases", aliases)),
            reference: reference.as_ref().or(stand_in).map(Text::to_string),
            compare: compare.unwrap_or(usual),
            tolerance: *tolerance,
            growth,
        }
    }

    fn samples(&self) -> Vec<Sample> {
        if self.written.samples.is_empty() {
            self.place.at("op").fault(
                "the entry has no `samples`",
                "add some calls, such as `samples: [\"f32[2,3]\"]`",
            );
        }
        self.calls("samples", &self.written.samples)
    }

    fn calls(&self, key: &str, texts: &[Text]) -> Vec<Sample> {
        let parse = |(text, place): (&Text, Place)| {
            let help = format!("the schema is {}", self.schema);
            let parsed = Sample::parse(text, self.schema);
            parsed
                .map_err(|error| {
                    place.fault_within(text, error.offset..error.offset + 1, error.message, help)
                })
                .ok()
        };
        self.place.at(key).items(texts).filter_map(parse).collect()
    }

    fn is_itemwise(&self, rules: &Rules) -> bool {
        let is_list = |(position, _): &(usize, _)| self.schema.args[*position].ty.list.is_some();
        let fits = self.schema.returns.is_empty() && rules.mutations.iter().any(is_list);
        if self.written.itemwise && !fits {
            self.place.at("itemwise").key_fault(
                "`itemwise` is for an op that writes a list and returns nothing",
                "remove it",
            );
        }
        self.written.itemwise
    }

    fn reads_offset(&self) -> bool {
        if self.written.reads_offset && self.first_tensor().is_none() {
            let place = self.place.at("reads_offset");
            place.key_fault("`reads_offset` is for an op that takes a tensor", "remove it");
        }
        self.written.reads_offset
    }

    fn random_if(&self) -> Option<String> {
        let (name, place) = (self.written.random_if.as_ref()?, self.place.at("random_if"));
        self.typed_argument(name, &place, &[BaseType::Bool, BaseType::Float])?;
        Some(name.to_string())
    }

    fn is_composite(&self) -> bool {
        aten().get(&self.schema.name.to_string()).is_some_and(|op| op.composite)
    }

    fn expansion(&self) -> Option<String> {
        let expansion = self.written.expansion.as_ref()?;
        if self.written.reference.is_some() && !self.is_composite() {
            self.place.at("reference").key_fault(
                "the samples would not test the `expansion`",
                "remove `reference`: the expansion serves as one",
            );
        }
        Some(expansion.to_string())
    }

    fn autocast(&self) -> Option<WrittenAutocast> {
        let stated = self.written.autocast?;
        if aten().get(&self.schema.name.to_string()).is_some() {
            self.place
                .at("autocast")
                .key_fault("an ATen op has PyTorch's policy", "remove this key");
        }
        Some(stated)
    }

    fn backward(&self) -> Option<Backward> {
        let (backward, place) = (self.written.backward.as_ref()?, self.place.at("backward"));
        if aten().get(&self.schema.name.to_string()).is_some_and(|op| !op.composite) {
            place.key_fault(
                "PyTorch has this op's gradient already",
                "`backward` is for a composite op that should arrive whole",
            );
        }
        if backward.on_cpu_if.is_some() && backward.forward.is_none() {
            let place = place.at("on_cpu_if");
            place.key_fault("`on_cpu_if` chooses the calls for `forward`", "name that op");
        }
        Some(Backward {
            op: op_name(&backward.op),
            forward: backward.forward.as_ref().map(|forward| op_name(forward)),
            on_cpu_if: backward.on_cpu_if.as_ref().map(Text::to_string),
        })
    }
}

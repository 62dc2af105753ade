//! The second phase: from what is written to the checked model. It goes on after a fault, so that
//! one run reports them all.

mod arguments;
mod calls;
mod entry;
mod expect;
mod forms;
mod outputs;
mod replacement;
mod require;
mod rules;
mod strategy;

pub use forms::derived_forms;

use crate::formula::{Language, op_name};
use crate::load::{self, Faults, Loaded, LoadedEntry, Place};
use crate::model::{Entry, Exemption, Registry};
use crate::schema::{Schema, aten};
use crate::{Error, OutlinedEntry, Status, Vocabulary};
use std::collections::BTreeMap;
use std::path::Path;

/// An entry whose own faults have been looked for. Those between entries come next.
struct CheckedEntry<'a> {
    loaded: &'a LoadedEntry,
    schema: Schema,
    /// `None` if it has a fault.
    entry: Option<Entry>,
}

impl Registry {
    /// Reads the ops.yaml at `path` and its families, and checks them against `vocabulary`.
    pub fn load(path: &Path, vocabulary: &Vocabulary) -> Result<Self, Error> {
        let faults = Faults::default();
        let registry = registry(&load::load(path, &faults)?, vocabulary);
        faults.into_result().map(|()| registry)
    }
}

/// The registry, which is whole only if no fault was reported.
fn registry(loaded: &Loaded, vocabulary: &Vocabulary) -> Registry {
    check_pytorch_version(loaded);
    let language = language(loaded, vocabulary);
    let check = |written| {
        let schema = schema_of(written, &language)?;
        let entry = entry::check(written, &schema, &language, &loaded.root);
        Some(CheckedEntry { loaded: written, schema, entry })
    };
    let entries = loaded.entries.iter().take_while(|entry| entry.place.takes_faults());
    let mut checked: Vec<CheckedEntry> = entries.filter_map(check).collect();
    let owners = forms::derive(&mut checked, &language, &loaded.root);
    let is_incomplete = loaded.is_incomplete || checked.len() < loaded.entries.len();
    calls::check(&checked, &owners, &language.inherited, is_incomplete);
    replacement::check(&checked, &owners, &language.inherited);
    let mut without_entries = without_entries(loaded);
    without_entries.retain(|op, group| group.bridge.is_some() || !owners.contains_key(op));
    let entries = checked.into_iter().filter_map(|checked| checked.entry).collect();
    let name = loaded.root.name.as_deref().map(str::to_owned);
    let functions = vocabulary.definitions().into_iter().cloned().collect();
    Registry { entries, name, functions, without_entries, inputs: loaded.inputs.clone() }
}

/// Each entry whose op is known, with the ops that it would serve.
pub(crate) fn outline(loaded: &Loaded) -> Vec<OutlinedEntry> {
    let vocabulary = Vocabulary::default();
    let language = language(loaded, &vocabulary);
    let named =
        |loaded| Some(CheckedEntry { loaded, schema: schema_of(loaded, &language)?, entry: None });
    let entries = loaded.entries.iter().take_while(|entry| entry.place.takes_faults());
    let mut named: Vec<CheckedEntry> = entries.filter_map(named).collect();
    let owners = forms::derive(&mut named, &language, &loaded.root);
    let outlined = named.into_iter().map(|CheckedEntry { loaded, schema, .. }| {
        let (family, source) = (loaded.family.clone(), loaded.place.file_and_line());
        OutlinedEntry { schema, family, source, ops: Vec::new() }
    });
    let mut entries: Vec<OutlinedEntry> = outlined.collect();
    owners.into_iter().for_each(|(op, index)| entries[index].ops.push(op));
    entries
}

fn check_pytorch_version(loaded: &Loaded) {
    let dumped = aten().pytorch_version;
    if let Some(stated) = loaded.root.pytorch.as_deref().filter(|stated| *stated != dumped) {
        let message = format!(
            "the registry is for PyTorch {stated}, but the generator has the schemas of {dumped}"
        );
        loaded
            .root_place
            .at("pytorch")
            .fault(message, format!("write `pytorch: {dumped}`, and record the samples again"));
    }
}

fn language<'a>(loaded: &Loaded, vocabulary: &'a Vocabulary) -> Language<'a> {
    let (mut stated, mut optional_returns) = (BTreeMap::new(), BTreeMap::new());
    let inherited = vocabulary.inheritance(loaded.root.name.as_deref());
    for (&op, base) in &inherited {
        optional_returns.insert(op.to_owned(), base.optional_returns.clone());
        let schema = base.schema.as_ref().and_then(|text| Schema::parse(text).ok());
        stated.extend(schema.map(|schema| (op.to_owned(), schema)));
    }
    for LoadedEntry { written, place, .. } in &loaded.entries {
        let Some(op) = written.op.as_deref().map(op_name) else { continue };
        optional_returns.insert(
            op.clone(),
            written.returns.values().map(|output| output.when.is_some()).collect(),
        );
        let schema =
            written.schema.as_ref().and_then(|text| stated_schema(&op, text, &place.at("schema")));
        stated.extend(schema.map(|schema| (op, schema)));
    }
    Language { vocabulary, inherited, stated, optional_returns }
}

fn stated_schema(op: &str, text: &str, place: &Place) -> Option<Schema> {
    let namespace = op.split("::").next().unwrap_or_default();
    if namespace == "aten" {
        place.key_fault(
            "the schemas of ATen come from PyTorch",
            "remove `schema`, or give the op a namespace, as in `mylib::op`",
        );
        return None;
    }
    let help = "write it as `torch.library` does: `name(Tensor x, int n=1) -> Tensor`";
    let parsed = Schema::parse(text).map_err(|error| {
        place.fault_within(text, error.offset..error.offset + 1, error.message, help)
    });
    let mut schema = parsed.ok()?;
    if schema.name.namespace.is_empty() {
        schema.name.namespace = namespace.to_owned();
    }
    if schema.name.to_string() != op || !is_name(namespace) {
        place.fault(
            format!("the schema is that of `{}`, not of `{op}`", schema.name),
            "give both the same name",
        );
        return None;
    }
    Some(schema)
}

fn schema_of(
    LoadedEntry { written, place, is_incomplete, .. }: &LoadedEntry,
    language: &Language,
) -> Option<Schema> {
    let Some(op) = written.op.as_deref().map(op_name) else {
        if !is_incomplete {
            place.fault("the entry names no op", "start it with `- op:`");
        }
        return None;
    };
    let mut schema = language.schema(&op).cloned();
    for arg in schema.iter_mut().flat_map(|schema| &mut schema.args) {
        arg.ty.optional |= written.optional.iter().any(|name| **name == *arg.name);
    }
    if schema.is_none() && written.schema.is_none() {
        place.at("op").fault(format!("unknown op `{op}`"), language.suggest_op(&op));
    }
    schema
}

/// Each op that matches a pattern under `python` or `excluded`, with the first reason given.
fn without_entries(loaded: &Loaded) -> BTreeMap<String, Exemption> {
    let Loaded { root, root_place, .. } = loaded;
    let python = root_place.at("python").items(&root.python).map(|group| (Status::Python, group));
    let excluded = root_place.at("excluded").items(&root.excluded);
    let groups = python.chain(excluded.map(|group| (Status::Excluded, group)));
    let mut found = BTreeMap::new();
    for (status, (group, place)) in groups {
        if status == Status::Excluded && group.bridge.is_some() {
            let help = "move the group under `python`";
            place.at("bridge").key_fault("an excluded op has no kernel", help);
        }
        let exemption =
            Exemption { status, reason: group.reason.to_string(), bridge: group.bridge };
        for (text, place) in place.at("ops").items(&group.ops) {
            let pattern = glob::Pattern::new(&op_name(text)).unwrap_or_default();
            let mut matches = aten().names().filter(|name| pattern.matches(name)).peekable();
            if matches.peek().is_none() {
                place.fault(
                    format!("no op matches `{text}`"),
                    "give an op's name, in which `*` stands for any text",
                );
            }
            for name in matches {
                found.entry(name.to_owned()).or_insert_with(|| exemption.clone());
            }
        }
    }
    found
}

/// Whether `text` can be a name in Rust.
fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

//! Finds the overloads that derive from each entry, by their signatures, as PyTorch groups them.

use super::CheckedEntry;
use crate::formula::{Language, op_name};
use crate::load::{Place, Root};
use crate::model::{Form, FormKind};
use crate::rust_types::is_opaque;
use crate::schema::{Argument, BaseType, Schema, Type, aten};
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

/// For each op that has an entry or derives from one, the index of that entry.
pub(super) type Owners = BTreeMap<String, usize>;

/// What a factory's `out=` form takes from `out`.
const TENSOR_OPTIONS: &[&str] = &["dtype", "layout", "device", "pin_memory"];

/// ATen's schemas, by their names without the overload.
static OVERLOADS: LazyLock<HashMap<&str, Vec<&Schema>>> =
    LazyLock::new(|| aten().iter().map(|op| (&*op.schema.name.base, &op.schema)).into_group_map());

/// Gives each entry its forms. An entry of its own wins over `also`, and that over a derived form.
pub(super) fn derive(entries: &mut [CheckedEntry], language: &Language, root: &Root) -> Owners {
    let mut deriver = Deriver { language, root, owners: Owners::new(), sources: Vec::new() };
    for (index, checked) in entries.iter().enumerate() {
        deriver.sources.push(checked.loaded.place.file_and_line());
        deriver.claim(&checked.schema, index, &checked.loaded.place.at("op"));
    }
    let listed = entries
        .iter()
        .enumerate()
        .map(|(index, checked)| deriver.listed(index, checked))
        .collect_vec();
    for (index, (checked, listed)) in entries.iter_mut().zip(listed).enumerate() {
        let forms = deriver.all_forms(index, checked, listed);
        if let Some(entry) = &mut checked.entry {
            entry.forms = forms;
        }
    }
    deriver.owners
}

struct Deriver<'a> {
    language: &'a Language<'a>,
    root: &'a Root,
    owners: Owners,
    sources: Vec<String>,
}

impl Deriver<'_> {
    fn claim(&mut self, schema: &Schema, index: usize, place: &Place) {
        if let Some(&earlier) = self.owners.get(&schema.name.to_string()) {
            place.fault(
                format!("`{}` has an entry already", schema.name),
                format!("the other is at {}", self.sources[earlier]),
            );
        }
        self.owners.entry(schema.name.to_string()).or_insert(index);
    }

    /// The forms under `also`.
    fn listed(&mut self, index: usize, checked: &CheckedEntry) -> Vec<Form> {
        let each = checked.loaded.place.at("also").items(&checked.loaded.written.also).filter_map(
            |(name, place)| {
                let op = op_name(name);
                let Some(schema) = self.language.schema(&op) else {
                    place.fault(format!("unknown op `{op}`"), self.language.suggest_op(&op));
                    return None;
                };
                self.claim(schema, index, &place);
                let is_ignored =
                    |name: &str| self.root.ignore.iter().any(|ignored| **ignored == *name);
                let help = format!("give it an entry of its own: its schema is {schema}");
                let args = by_name(schema, &checked.schema, is_ignored)
                    .map_err(|cause| place.fault(cause, help))
                    .ok()?;
                Some(Form {
                    schema: schema.clone(),
                    kind: FormKind::Also,
                    of: checked.schema.name.clone(),
                    args,
                })
            },
        );
        each.collect()
    }

    /// `forms`, and all that derive from them or from the entry, but for those under `without`.
    fn all_forms(
        &mut self,
        index: usize,
        checked: &CheckedEntry,
        mut forms: Vec<Form>,
    ) -> Vec<Form> {
        let written = &checked.loaded.written;
        let mut unmatched =
            checked.loaded.place.at("without").items(&written.without).collect_vec();
        let mut parent = Some(checked.schema.clone());
        let mut visited = 0;
        while let Some(schema) = parent {
            for form in children(&schema) {
                let op = form.schema.name.to_string();
                unmatched.retain(|(name, _)| op_name(name) != op);
                if !written.without.iter().any(|name| op_name(name) == op)
                    && !self.owners.contains_key(&op)
                    && !self.language.inherited.contains_key(op.as_str())
                {
                    self.owners.insert(op, index);
                    forms.push(form);
                }
            }
            parent = forms.get(visited).map(|form| form.schema.clone());
            visited += 1;
        }
        for (name, place) in unmatched {
            place.fault(
                format!("`{name}` does not derive from this entry"),
                "remove it from `without`",
            );
        }
        forms
    }
}

/// The in-place, `out=`, `_foreach_` and `_copy` overloads that come with an entry for `schema`.
pub fn derived_forms(schema: &Schema) -> Vec<Schema> {
    let with_descendants = |form: Form| [derived_forms(&form.schema), vec![form.schema]].concat();
    children(schema).into_iter().flat_map(with_descendants).collect()
}

fn children(parent: &Schema) -> Vec<Form> {
    let base = &parent.name.base;
    let is_view = parent.returns.iter().any(|result| result.alias.is_some());
    let in_place =
        base.strip_prefix("__").map_or(format!("{base}_"), |operator| format!("__i{operator}"));
    let relatives = [
        (FormKind::InPlace, in_place, true),
        (FormKind::Out, base.clone(), !is_view),
        (FormKind::Foreach, format!("_foreach_{base}"), !is_view),
        (FormKind::Copy, format!("{base}_copy"), is_view),
    ];
    let can_derive = parent.name.namespace == "aten"
        && !parent.returns.iter().any(Argument::is_written)
        && !parent.returns.is_empty();
    let candidates = relatives
        .into_iter()
        .filter(|&(_, _, applies)| applies && can_derive)
        .flat_map(|(kind, name, _)| {
            OVERLOADS.get(name.as_str()).into_iter().flatten().map(move |&schema| (kind, schema))
        });
    let form = |(kind, schema): (FormKind, &Schema)| {
        let args = match kind {
            FormKind::Out => out_arguments(schema, parent),
            FormKind::Foreach => foreach_arguments(schema, parent),
            _ => same_arguments(schema, parent, kind == FormKind::InPlace),
        };
        Some(Form { schema: schema.clone(), kind, of: parent.name.clone(), args: args? })
    };
    candidates.filter_map(form).collect()
}

/// A type with the differences that no value shows taken out.
fn essence(ty: Type) -> (BaseType, Option<bool>, bool) {
    let base = if ty.base == BaseType::SymInt { BaseType::Int } else { ty.base };
    (base, ty.list.map(|list| list.optional_items), ty.optional)
}

/// Whether the runtime converts a value of type `given` to one of type `wanted`.
fn converts(given: Type, wanted: Type) -> bool {
    use BaseType::{Float, Int, Scalar, Tensor};
    let ((from, from_list, may_be_none), (to, to_list, takes_none)) =
        (essence(given), essence(wanted));
    let items_fit = from == to
        || matches!(
            (from, to, to_list),
            (Int | Float | Scalar, Scalar | Tensor, None) | (Int, Float, _)
        );
    items_fit
        && (from_list == to_list || (from_list.is_none() && to == Int))
        && (takes_none || !may_be_none)
}

fn can_be_left_out(arg: &Argument) -> bool {
    arg.default.is_some() || arg.ty.optional
}

fn by_name(
    form: &Schema,
    parent: &Schema,
    is_ignored: impl Fn(&str) -> bool,
) -> Result<Vec<Option<usize>>, String> {
    let (name, other) = (&form.name, &parent.name);
    if let Some(lost) =
        form.args.iter().find(|arg| parent.position(&arg.name).is_none() && !is_ignored(&arg.name))
    {
        return Err(format!("`{other}` has no place for the argument `{}` of `{name}`", lost.name));
    }
    let shape = |result: &Argument| (essence(result.ty), result.is_written());
    if !form.returns.iter().map(shape).eq(parent.returns.iter().map(shape)) {
        return Err(format!("`{name}` and `{other}` return different things"));
    }
    let source = |wanted: &Argument| match form.position(&wanted.name) {
        Some(at) if converts(form.args[at].ty, wanted.ty) || is_opaque(wanted.ty) => Ok(Some(at)),
        Some(at) => Err(format!(
            "`{}` is {} in `{name}`, but {} in `{other}`",
            wanted.name, form.args[at].ty, wanted.ty
        )),
        None if can_be_left_out(wanted) => Ok(None),
        None => Err(format!("`{name}` has no `{}`, which `{other}` needs", wanted.name)),
    };
    parent.args.iter().map(source).collect()
}

fn same_arguments(
    form: &Schema,
    parent: &Schema,
    writes_first: bool,
) -> Option<Vec<Option<usize>>> {
    let same = form
        .args
        .iter()
        .map(|arg| essence(arg.ty))
        .eq(parent.args.iter().map(|arg| essence(arg.ty)));
    (same && form.args.first()?.is_written() == writes_first)
        .then(|| (0..parent.args.len()).map(Some).collect())
}

fn out_arguments(form: &Schema, parent: &Schema) -> Option<Vec<Option<usize>>> {
    let (outs, inputs): (Vec<&Argument>, Vec<&Argument>) =
        form.args.iter().partition(|arg| arg.is_out());
    let is_factory = parent.position("pin_memory").is_some();
    let is_kept = |arg: &&Argument| {
        !(is_factory && TENSOR_OPTIONS.contains(&arg.name.as_str()))
            || form.position(&arg.name).is_some()
    };
    let kept = parent.args.iter().filter(is_kept);
    let same = inputs
        .iter()
        .map(|arg| (&arg.name, essence(arg.ty)))
        .eq(kept.map(|arg| (&arg.name, essence(arg.ty))));
    let holds_results = outs
        .iter()
        .map(|out| essence(out.ty))
        .eq(parent.returns.iter().map(|result| essence(result.ty)));
    (same && holds_results)
        .then(|| parent.args.iter().map(|arg| form.position(&arg.name)).collect())
}

/// The arguments match by position, with a list where the parent takes one item.
fn foreach_arguments(form: &Schema, parent: &Schema) -> Option<Vec<Option<usize>>> {
    let fits = |(given, wanted): (&Argument, &Argument)| {
        let item = Type { list: None, ..given.ty };
        !given.is_written()
            && wanted.ty.list.is_none()
            && essence(item).0 == essence(wanted.ty).0
            && converts(item, wanted.ty)
    };
    let left_out = parent.args.get(form.args.len()..)?;
    let matches =
        form.args.iter().zip(&parent.args).all(fits) && left_out.iter().all(can_be_left_out);
    (matches && parent.returns.len() == 1)
        .then(|| (0..parent.args.len()).map(|at| (at < form.args.len()).then_some(at)).collect())
}

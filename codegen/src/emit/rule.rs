//! An entry's shape rule: it refuses a bad call, and predicts the outputs of a good one.

use super::bindings::{self, argument_or, name_at};
use super::expect::expectation;
use crate::formula::identifier;
use crate::load::Kind;
use crate::model::{Entry, OutputBase, OutputRule, Outputs, Requirement, Strategy, Strides};
use proc_macro2::{Delimiter, Group, TokenStream};
use quote::quote;

/// The function `rule`, unless it would have nothing to do.
pub(super) fn rule(entry: &Entry) -> Option<TokenStream> {
    let (rules, schema) = (&entry.rules, &entry.schema);
    let needed_anyway = rules.reach(entry.strategy.as_ref().map(Strategy::formula));
    let is_empty = matches!(rules.outputs, Outputs::Unstated)
        && (rules.dtypes.is_empty()
            && rules.same_dtype.is_empty()
            && rules.expectations.is_empty()
            && rules.requirements.is_empty())
        && rules.lets.iter().all(|(name, _)| needed_anyway.contains(name));
    if is_empty && mutations(entry).is_empty() {
        return None;
    }
    let arguments = bindings::arguments(schema, &quote!(args));
    let (promoted, axes) = (bindings::promoted(entry), bindings::axes(entry));
    let (dtypes, same_dtype, guards) = (dtypes(entry), same_dtype(entry), guards(entry));
    let mut parts = mutations(entry);
    match &rules.outputs {
        Outputs::Unstated => {}
        Outputs::Together(formula) => {
            parts.insert(0, quote!(vocabulary::predicted(results::<Meta>(#formula))))
        }
        Outputs::Each(outputs) => {
            let each = outputs.iter().map(|rule| output(entry, rule));
            parts.insert(0, quote!(Vec::from([#(#each),*])));
        }
    }
    let predictions = match &parts[..] {
        [] => quote!(Vec::new()),
        [only] => only.clone(),
        _ => quote!([#(#parts),*].concat()),
    };
    Some(quote! {
        fn rule(args: &[Arg<Meta>]) -> Result<Vec<Option<Output>>> {
            #arguments #promoted #axes #dtypes #same_dtype #guards
            Ok(#predictions)
        }
    })
}

/// The dtype that an output has unless something says otherwise, and that `dtypes` restricts.
fn main_dtype(entry: &Entry) -> Option<TokenStream> {
    let first = entry.schema.first_tensor().map(|position| name_at(&entry.schema, position));
    entry
        .rules
        .promotion
        .as_ref()
        .map(|_| quote!(promoted))
        .or(first.map(|first| quote!(#first.dtype())))
}

fn dtypes(entry: &Entry) -> Option<TokenStream> {
    let (accepted, dtype) = (&entry.rules.dtypes, main_dtype(entry)?);
    (!accepted.is_empty()).then(|| quote!(vocabulary::require_dtype(#dtype, &[#(#accepted),*])?;))
}

fn same_dtype(entry: &Entry) -> Option<TokenStream> {
    let (schema, (&first, others)) = (&entry.schema, entry.rules.same_dtype.split_first()?);
    let (first_name, first) = (&schema.args[first].name, name_at(schema, first));
    let each = others.iter().map(|&position| {
        let (arg, value) = (&schema.args[position], name_at(schema, position));
        let tensors = match (arg.ty.list, arg.ty.optional) {
            (None, false) => quote!([#value]),
            (Some(list), false) if list.optional_items => quote!(#value.iter().flatten()),
            (Some(_), true) => quote!(#value.into_iter().flatten()),
            _ => quote!(#value),
        };
        let name = &arg.name;
        quote!(vocabulary::require_dtype_of((#first_name, #first), (#name, #tensors))?;)
    });
    Some(each.collect())
}

/// `expect`, and then `require`. Each `let` comes as late as it can, so it can rely on those before it.
fn guards(entry: &Entry) -> TokenStream {
    let rules = &entry.rules;
    let sizes =
        rules.expectations.iter().map(|sizes| (sizes.lets_before, expectation(entry, sizes)));
    let conditions = rules.requirements.iter().map(|required| {
        let last =
            rules.lets.iter().rposition(|(name, _)| required.reads().any(|read| read == name));
        (last.map_or(0, |last| last + 1), requirement(required))
    });
    let (mut code, mut defined) = (TokenStream::new(), 0);
    for (needed, guard) in sizes.chain(conditions) {
        code.extend(rules.lets.iter().take(needed).skip(defined).map(bindings::definition));
        defined = defined.max(needed);
        code.extend(guard);
    }
    code.extend(rules.lets[defined..].iter().map(bindings::definition));
    code
}

fn requirement(Requirement { formula, message }: &Requirement) -> TokenStream {
    let Some(message) = message else { return quote!(#formula;) };
    let text = &message.text;
    if message.shown.is_empty() {
        return quote!(vocabulary::require(#formula, #text)?;);
    }
    let values = message.shown.iter().map(|name| {
        let (field, value) = (format!("{{{name}}}"), identifier(name));
        quote!(.replace(#field, &Printed::printed(&#value)))
    });
    quote!(if !(#formula) { return Err(Error::Invalid(#text #(#values)*)); })
}

/// An `Option<Output>`.
fn output(entry: &Entry, rule: &OutputRule) -> TokenStream {
    let from = |base: TokenStream| {
        let shape = rule.shape.as_ref().map(|shape| quote!(.with_shape(#shape)?));
        let dtype = rule.dtype.as_ref().map(|dtype| quote!(.with_dtype(#dtype)));
        quote!(Output::from(#base) #shape #dtype)
    };
    let mut output = match &rule.base {
        OutputBase::Rule(formula) => from(quote!(#formula)),
        OutputBase::Like(formula) => from(quote!(vocabulary::like(#formula, None, None)?)),
        OutputBase::Usual => from(usual(entry)),
        OutputBase::Plain => {
            let dtype = rule.dtype.as_ref().map(|dtype| quote!(#dtype)).or(main_dtype(entry));
            let shape = &rule.shape;
            quote!(Output::new(#dtype, #shape)?)
        }
    };
    output.extend(rule.on_cpu.then(|| quote!(.on_cpu())));
    output = match &rule.strides {
        None => output,
        Some(Strides::Contiguous) => quote!(#output.contiguous()?),
        Some(Strides::Given(strides)) => quote!({
            let usual = #output;
            let out = usual.meta();
            usual.clone().with_strides(&(#strides))?
        }),
    };
    let Some(when) = &rule.when else { return quote!(Some(#output)) };
    // Without a group, a condition such as `x == Size { n }` would end at its own brace.
    let when = Group::new(Delimiter::None, quote!(#when));
    quote!(if #when { Some(#output) } else { None })
}

/// The `Meta` that the entry's `kind` gives.
fn usual(entry: &Entry) -> TokenStream {
    let schema = &entry.schema;
    let first = schema.first_tensor().map(|position| name_at(schema, position));
    match entry.rules.kind {
        Some(Kind::Reduction) => {
            let keepdim = argument_or(schema, "keepdim", quote!(false));
            quote!(vocabulary::reduction(promoted, #first, axes, #keepdim)?)
        }
        Some(Kind::Like) => {
            let dtype = if entry.rules.promotion.is_some() {
                quote!(promoted)
            } else {
                argument_or(schema, "dtype", quote!(None))
            };
            let format = argument_or(schema, "memory_format", quote!(None));
            quote!(vocabulary::like(#first, #dtype, #format)?)
        }
        Some(Kind::Factory) => quote!(Meta::contiguous(promoted, size)?),
        Some(Kind::Pointwise) | None => {
            let tensors = schema
                .args
                .iter()
                .enumerate()
                .filter(|(_, arg)| arg.ty.base == crate::schema::BaseType::Tensor);
            let tensors = tensors.map(|(position, _)| name_at(schema, position));
            quote!(vocabulary::pointwise(promoted, &[#(&#tensors),*])?)
        }
    }
}

/// A `Vec<Option<Output>>` for each argument that a lowering or a kernel mutates.
fn mutations(entry: &Entry) -> Vec<TokenStream> {
    let each = entry.rules.mutations.iter().filter(|_| returns_new_values(entry)).map(
        |(position, when)| {
            let position = super::index(*position);
            let when = when.as_ref().map_or(quote!(true), |when| quote!(#when));
            quote!(vocabulary::mutated(&args[#position], #when)?)
        },
    );
    each.collect()
}

/// Whether the runtime writes mutated arguments back. A decomposition does that through its calls.
pub(super) fn returns_new_values(entry: &Entry) -> bool {
    entry.host.is_some() || matches!(entry.strategy, Some(Strategy::Lower { .. }))
}

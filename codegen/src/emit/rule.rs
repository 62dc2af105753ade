//! An entry's shape rule: it refuses a bad call, and predicts the outputs of a good one.

use super::bindings::{self, argument_or, name_at};
use super::first_tensor;
use crate::load::Kind;
use crate::model::{Base, Entry, Expectation, OutputRule, Outputs, Strategy, Strides};
use crate::schema::Schema;
use proc_macro2::{Delimiter, Group, TokenStream};
use quote::quote;

/// The function `rule`, unless it would have nothing to do.
pub(super) fn rule(entry: &Entry) -> Option<TokenStream> {
    let (rules, schema) = (&entry.rules, &entry.schema);
    let needed_anyway = rules.reach(entry.strategy.as_ref().map(Strategy::formula));
    let is_empty = matches!(rules.outputs, Outputs::Unstated)
        && (rules.dtypes.is_empty()
            && rules.expectations.is_empty()
            && rules.requirements.is_empty())
        && rules.lets.iter().all(|(name, _)| needed_anyway.contains(name));
    if is_empty && mutations(entry).is_empty() {
        return None;
    }
    let arguments = bindings::arguments(schema, &quote!(args));
    let (promoted, axes) = (bindings::promoted(entry), bindings::axes(entry));
    let (dtypes, guards) = (dtypes(entry), lets_and_requirements(entry));
    let expectations = rules.expectations.iter().map(|expectation| expect(schema, expectation));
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
            #arguments #promoted #axes #dtypes #(#expectations)* #guards
            Ok(#predictions)
        }
    })
}

/// The dtype that an output has unless something says otherwise, and that `dtypes` restricts.
fn main_dtype(entry: &Entry) -> Option<TokenStream> {
    let first = first_tensor(&entry.schema).map(|position| name_at(&entry.schema, position));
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

fn expect(schema: &Schema, expectation: &Expectation) -> TokenStream {
    let (names, comparisons) = bindings::sizes(schema, expectation);
    let tensor = name_at(schema, expectation.position);
    if schema.args[expectation.position].ty.optional {
        return quote!(if let Some(#tensor) = #tensor { #names #comparisons });
    }
    quote!(#names #comparisons)
}

/// Each requirement comes as early as the `let`s that it needs allow, so later ones can rely on it.
fn lets_and_requirements(entry: &Entry) -> TokenStream {
    let rules = &entry.rules;
    let mut code = TokenStream::new();
    let mut defined = 0;
    for (condition, message) in &rules.requirements {
        let needed = rules
            .lets
            .iter()
            .rposition(|(name, _)| condition.reads.contains(name))
            .map_or(0, |last| last + 1);
        code.extend(rules.lets.iter().take(needed).skip(defined).map(bindings::definition));
        defined = defined.max(needed);
        code.extend(quote!(vocabulary::require(#condition, #message)?;));
    }
    code.extend(rules.lets[defined..].iter().map(bindings::definition));
    code
}

/// An `Option<Output>`.
fn output(entry: &Entry, rule: &OutputRule) -> TokenStream {
    let base = match &rule.base {
        Base::Rule(formula) => quote!(#formula),
        Base::Like(formula) => quote!(vocabulary::like(#formula, None, None)?),
        Base::Usual => usual(entry),
        Base::Plain => {
            let dtype = main_dtype(entry).unwrap_or(quote!(vocabulary::default_float()));
            quote!(Meta::scalar(#dtype))
        }
    };
    let shape = rule.shape.as_ref().map(|shape| quote!(.with_shape(#shape)?));
    let dtype = rule.dtype.as_ref().map(|dtype| quote!(.with_dtype(#dtype)));
    let on_cpu = rule.on_cpu.then(|| quote!(.on_cpu()));
    let mut output = quote!(Output::from(#base) #shape #dtype #on_cpu);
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
    let first = first_tensor(schema).map(|position| name_at(schema, position));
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

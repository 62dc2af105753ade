//! The statements that give a formula its names: the typed arguments, and what the entry defines.

use super::expect::expectation;
use super::index;
use crate::formula::{Formula, identifier};
use crate::load::{Kind, PromoteTo};
use crate::model::Entry;
use crate::rust_types::{is_opaque, rust_type};
use crate::schema::{Argument, Schema};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::BTreeSet;
use std::ops::Range;

fn readable(schema: &Schema) -> impl Iterator<Item = (usize, &Argument)> {
    schema.args.iter().enumerate().filter(|(_, arg)| !is_opaque(arg.ty))
}

pub(super) fn name_at(schema: &Schema, position: usize) -> Ident {
    identifier(&schema.args[position].name)
}

/// The argument with this name if the schema has it, and else `default`.
pub(super) fn argument_or(schema: &Schema, name: &str, default: TokenStream) -> TokenStream {
    let name = schema.position(name).map(|position| name_at(schema, position));
    name.map_or(default, |name| quote!(#name))
}

/// The typed struct of a call's arguments, with metadata for each tensor.
pub(super) fn args_struct(schema: &Schema) -> TokenStream {
    let names: Vec<Ident> = readable(schema).map(|(at, _)| name_at(schema, at)).collect();
    let positions = readable(schema).map(|(at, _)| index(at));
    let types: Vec<TokenStream> =
        readable(schema).map(|(_, arg)| rust_type(arg.ty, &quote!(Meta), &quote!('a))).collect();
    let lifetime = types.iter().any(|ty| ty.to_string().contains("'a")).then(|| quote!('a));
    quote! {
        struct Args<#lifetime> { #(#names: #types),* }

        impl<#lifetime> Args<#lifetime> {
            fn new(args: &#lifetime [Arg<Meta>]) -> Result<Self> {
                Ok(Self { #(#names: argument(args, #positions)?),* })
            }
        }
    }
}

/// Binds every argument, from the `&[Arg<Meta>]` in `source`.
pub(super) fn arguments(schema: &Schema, source: &TokenStream) -> TokenStream {
    let names = readable(schema).map(|(at, _)| name_at(schema, at));
    quote!(let Args { #(#names),* } = Args::new(#source)?;)
}

/// Binds the arguments, and whatever else of the entry's `formula` needs.
pub(super) fn needed_by(
    entry: &Entry,
    formula: &Formula,
    source: &TokenStream,
    also_promoted: bool,
) -> TokenStream {
    let needed: BTreeSet<String> = entry.rules.needs(formula);
    let arguments = arguments(&entry.schema, source);
    let promoted = (also_promoted || needed.contains("promoted")).then(|| promoted(entry));
    let axes = needed.contains("axes").then(|| axes(entry));
    let (lets, mut defined) = (&entry.rules.lets, 0);
    let definitions = |range: Range<usize>| {
        lets[range].iter().filter(|(name, _)| needed.contains(name)).map(definition)
    };
    let mut code = quote!(#arguments #promoted #axes);
    for sizes in entry.rules.expectations.iter().filter(|sizes| sizes.names_any(&needed)) {
        code.extend(definitions(defined..sizes.lets_before));
        code.extend(expectation(entry, sizes));
        defined = sizes.lets_before;
    }
    code.extend(definitions(defined..lets.len()));
    code
}

pub(super) fn definition((name, formula): &(String, Formula)) -> TokenStream {
    let name = identifier(name);
    quote!(let #name = #formula;)
}

/// Binds `promoted`, if the entry promotes.
pub(super) fn promoted(entry: &Entry) -> Option<TokenStream> {
    let (promotion, schema) = (entry.rules.promotion.as_ref()?, &entry.schema);
    let operands = promotion.positions.iter().map(|&position| name_at(schema, position));
    let mut dtype = quote!(vocabulary::common_dtype(&[#(&#operands),*])?);
    dtype = match promotion.to {
        Some(PromoteTo::Float) => quote!(vocabulary::at_least_float(#dtype)),
        Some(PromoteTo::I64) => quote!(vocabulary::at_least_i64(#dtype)),
        None => dtype,
    };
    if promotion.takes_dtype {
        dtype = quote!(Option::from(dtype).unwrap_or(#dtype));
    }
    Some(quote!(let promoted: DType = #dtype;))
}

/// Binds `axes`, if the entry is a reduction.
pub(super) fn axes(entry: &Entry) -> Option<TokenStream> {
    let schema = &entry.schema;
    let input = name_at(
        schema,
        schema.first_tensor().filter(|_| entry.rules.kind == Some(Kind::Reduction))?,
    );
    let dim = argument_or(schema, "dim", quote!(None::<i64>));
    Some(quote!(let axes: &[usize] = &vocabulary::reduced_axes(#input, #dim)?;))
}

//! The statements that give a formula its names: the typed arguments, and what the entry defines.

use super::{first_tensor, index, is_opaque, rust_type};
use crate::formula::{Formula, identifier};
use crate::load::{Kind, PromoteTo};
use crate::model::{Entry, Expectation, ExpectedSize};
use crate::schema::{Argument, Schema};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeSet;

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
    let rules = &entry.rules;
    let needed: BTreeSet<String> = rules.reach([formula]);
    let names_a_size = |expectation: &Expectation| {
        expectation
            .sizes
            .iter()
            .any(|size| matches!(size, ExpectedSize::Named(name) if needed.contains(name)))
    };
    let arguments = arguments(&entry.schema, source);
    let promoted = (also_promoted || needed.contains("promoted")).then(|| promoted(entry));
    let axes = needed.contains("axes").then(|| axes(entry));
    let sizes = rules
        .expectations
        .iter()
        .filter(|found| names_a_size(found))
        .map(|found| sizes(&entry.schema, found).0);
    let lets = rules.lets.iter().filter(|(name, _)| needed.contains(name)).map(definition);
    quote!(#arguments #promoted #axes #(#sizes)* #(#lets)*)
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
        first_tensor(schema).filter(|_| entry.rules.kind == Some(Kind::Reduction))?,
    );
    let dim = argument_or(schema, "dim", quote!(None::<i64>));
    Some(quote!(let axes: &[usize] = &vocabulary::reduced_axes(#input, #dim)?;))
}

/// The statement that names an argument's sizes, and those that compare them.
pub(super) fn sizes(schema: &Schema, expectation: &Expectation) -> (TokenStream, TokenStream) {
    let (tensor, name, text) = (
        name_at(schema, expectation.position),
        &schema.args[expectation.position].name,
        &expectation.text,
    );
    let refuse = quote!(return Err(vocabulary::unexpected_sizes(#name, #text, #tensor)););
    let (mut patterns, mut comparisons) = (Vec::new(), Vec::new());
    for (axis, size) in expectation.sizes.iter().enumerate() {
        patterns.push(match size {
            ExpectedSize::Any => quote!(_),
            ExpectedSize::AnyNumber => quote!(..),
            ExpectedSize::Named(name) => quote::ToTokens::into_token_stream(identifier(name)),
            ExpectedSize::Equal(expected) => {
                let actual = format_ident!("actual_size_{axis}");
                comparisons.push(quote!(if #actual != (#expected) { #refuse }));
                quote!(#actual)
            }
        });
    }
    (quote!(let &[#(#patterns),*] = #tensor.sizes() else { #refuse };), quote!(#(#comparisons)*))
}

//! The code for `expect`: it matches an argument's sizes, and binds the names that they get.

use super::bindings::name_at;
use crate::formula::{Formula, identifier};
use crate::model::Entry;
use crate::pattern::{Branch, Expectation, Expected, Pattern, PatternItem, SizeKind};
use crate::schema::BaseType;
use itertools::Itertools;
use proc_macro2::{Delimiter, Group, TokenStream};
use quote::{format_ident, quote};

pub(super) fn expectation(entry: &Entry, expectation: &Expectation) -> TokenStream {
    let arg = &entry.schema.args[expectation.position];
    let (name, value) = (&arg.name, name_at(&entry.schema, expectation.position));
    let code = match &expectation.expected {
        Expected::BroadcastsTo(sizes) => {
            quote!(vocabulary::require_broadcast_to(#name, #value, &(#sizes))?;)
        }
        Expected::Matches(branches) => Matcher { entry, expectation }.statement(branches),
    };
    if arg.ty.optional { quote!(if let Some(#value) = #value { #code }) } else { code }
}

struct Matcher<'a> {
    entry: &'a Entry,
    expectation: &'a Expectation,
}

impl Matcher<'_> {
    /// A block that the first alternative to match leaves with the names' values.
    fn statement(&self, branches: &[Branch]) -> TokenStream {
        let names = self.expectation.names.keys().map(|name| identifier(name));
        let each = branches.iter().map(|branch| {
            let attempts = branch.alternatives.iter().map(|pattern| self.attempt(pattern));
            let error = self.error(branch);
            let body = quote!(#(#attempts)* return Err(#error););
            let Some(condition) = &branch.condition else { return body };
            let condition = Group::new(Delimiter::None, quote!(#condition));
            quote!(if #condition { #body })
        });
        let broadcast = self.expectation.names.keys().filter(|name| self.is_broadcast(name));
        let slices =
            broadcast.map(|name| identifier(name)).map(|run| quote!(let #run = &#run[..];));
        quote!(let (#(#names),*) = 'sizes: { #(#each)* }; #(#slices)*)
    }

    /// Whether an earlier argument named this run, which is now broadcast with this argument's.
    fn is_broadcast(&self, name: &str) -> bool {
        self.expectation.broadcast_runs().any(|run| run == name)
    }

    fn attempt(&self, pattern: &Pattern) -> TokenStream {
        let position = self.expectation.position;
        let value = name_at(&self.entry.schema, position);
        let is_tensor = self.entry.schema.args[position].ty.base == BaseType::Tensor;
        let sizes = if is_tensor { quote!(#value.sizes()) } else { quote!(#value) };
        let mut code = ItemCode::default();
        pattern.items.iter().enumerate().for_each(|(index, item)| code.add(index, item));
        if let Some(dtype) = pattern.dtype {
            let dtype = format_ident!("{}", format!("{dtype:?}"));
            code.conditions.push(quote!(#value.dtype() == DType::#dtype));
        }
        let ItemCode { before, counts, bindings, after, conditions, broadcast } = code;
        let values = self.expectation.names.iter().map(|(name, &kind)| {
            let own = identifier(name);
            match (pattern.kind_of(name), kind) {
                (None, SizeKind::Run) if self.is_broadcast(name) => quote!(#own.to_vec()),
                (None, SizeKind::Run) => quote!(&[0_i64; 0][..]),
                (None, _) => quote!(None::<i64>),
                (Some(SizeKind::One), SizeKind::Optional) => quote!(Some(#own)),
                _ => quote!(#own),
            }
        });
        let mut body = quote!(break 'sizes (#(#values),*););
        if !conditions.is_empty() {
            body = quote!(if #(#conditions)&&* { #body });
        }
        if let Some(broadcast) = broadcast {
            body = quote!(if let #broadcast { #body });
        }
        quote! {
            #before
            if let Some([#(#bindings),*]) = vocabulary::split_sizes(#sizes, [#(#counts),*]) {
                #after #body
            }
        }
    }

    /// It gives the value of each item that is known before the argument is looked at.
    fn error(&self, branch: &Branch) -> TokenStream {
        let (schema, position) = (&self.entry.schema, self.expectation.position);
        let (name, value) = (&schema.args[position].name, name_at(schema, position));
        let is_known = |formula: &&Formula| {
            let is_own = |read: &String| {
                read == name
                    || (self.expectation.names.contains_key(read) && !self.is_broadcast(read))
            };
            !formula.reads.is_empty() && !formula.reads.iter().any(is_own)
        };
        let items = branch.alternatives.iter().flat_map(|pattern| &pattern.items);
        let known = items.filter_map(|item| match item {
            PatternItem::Broadcast(run) => {
                let value = identifier(run);
                Some((format!("{run} broadcasts with"), quote!(#value), self.source_of(run)))
            }
            _ => item.formula().filter(is_known).map(|formula| {
                let text = formula.origin.result_text();
                (format!("{text} ="), quote!(#formula), self.source_of(text))
            }),
        });
        let known = known.unique_by(|(before, ..)| before.clone());
        let known = known.map(|(before, value, after)| quote!((#before, &(#value), #after)));
        let patterns = branch.alternatives.iter().map(|pattern| &pattern.text).join(" or ");
        quote!(vocabulary::size_mismatch((#name, &#value), #patterns, &[#(#known),*]))
    }

    /// Says which argument gave the size `name`, if one did.
    fn source_of(&self, name: &str) -> String {
        let mut expectations = self.entry.rules.expectations.iter();
        let source = expectations.find(|earlier| earlier.names.contains_key(name));
        source.map_or_else(String::new, |source| {
            format!(" (from `{}`)", self.entry.schema.args[source.position].name)
        })
    }
}

/// What the items of one pattern add to the code around `split_sizes`.
#[derive(Default)]
struct ItemCode {
    before: TokenStream,
    counts: Vec<TokenStream>,
    /// A Rust pattern for each run that it returns.
    bindings: Vec<TokenStream>,
    after: TokenStream,
    conditions: Vec<TokenStream>,
    /// The `pattern = value` that broadcasts a run.
    broadcast: Option<TokenStream>,
}

impl ItemCode {
    fn add(&mut self, index: usize, item: &PatternItem) {
        let actual = format_ident!("actual_size_{index}");
        let (count, binding) = match item {
            PatternItem::Free { kind, name, count } => {
                let name = name.as_deref().map(identifier).map(|name| quote!(#name));
                if let (SizeKind::Optional, Some(name)) = (kind, &name) {
                    self.after.extend(quote!(let #name = #name.first().copied();));
                }
                let name = name.unwrap_or(quote!(_));
                match (kind, count) {
                    (SizeKind::One, _) => (quote!(Exactly(1)), quote!(&[#name])),
                    (SizeKind::Optional, _) => (quote!(AtMostOne), name),
                    (SizeKind::Run, Some(count)) => (quote!(Exactly(#count)), name),
                    (SizeKind::Run, None) => (quote!(Any), name),
                }
            }
            PatternItem::Equal { kind: SizeKind::One, formula } => {
                self.conditions.push(quote!(#actual == (#formula)));
                (quote!(Exactly(1)), quote!(&[#actual]))
            }
            PatternItem::Equal { kind, formula } => {
                let expected = format_ident!("expected_sizes_{index}");
                self.before.extend(match kind {
                    SizeKind::Optional => quote!(let #expected = Option::as_slice(&#formula);),
                    _ => quote!(let #expected: &[i64] = &(#formula)[..];),
                });
                self.conditions.push(quote!(#actual == #expected));
                (quote!(Exactly(#expected.len())), quote!(#actual))
            }
            PatternItem::Broadcast(run) => {
                let run = identifier(run);
                self.broadcast =
                    Some(quote!(Ok(#run) = vocabulary::broadcast_sizes(#run, #actual)));
                (quote!(Any), quote!(#actual))
            }
        };
        self.counts.push(quote!(AxisCount::#count));
        self.bindings.push(binding);
    }
}

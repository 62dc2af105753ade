//! The last phase: from the checked model to Rust. Each family is a module, and each entry a
//! module within it.

mod bindings;
mod expect;
mod printer;
mod rule;
mod strategy;
mod table;

use crate::formula::identifier;
use crate::model::{Entry, Registry};
use crate::{Error, SourceMap, Vocabulary};
use itertools::Itertools;
use printer::{Printer, malformed};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use std::collections::HashSet;

const SAMPLES: &str = "
/// The entries' samples, for `opwright_samples::Suite`.
#[allow(dead_code)]
pub const SAMPLES: &str = include_str!(\"samples.json\");
";

/// The Rust for a registry. It defines `OPS`, the table that a runtime takes.
pub fn generate(registry: &Registry, vocabulary: &Vocabulary) -> Result<String, Error> {
    print(registry, vocabulary).map(|printer| printer.text)
}

/// The same as a crate includes it, which also defines `SAMPLES`, with its source map.
pub(crate) fn for_crate(
    registry: &Registry,
    vocabulary: &Vocabulary,
) -> Result<(String, SourceMap), Error> {
    print(registry, vocabulary).map(|Printer { text, map, .. }| (text + SAMPLES, map))
}

fn print(registry: &Registry, vocabulary: &Vocabulary) -> Result<Printer, Error> {
    let (mut printer, mut taken, mut rows) = (Printer::default(), HashSet::new(), Vec::new());
    for (family, entries) in &registry.entries.iter().chunk_by(|entry| &entry.family) {
        let family = module_name(family, "", &mut taken);
        printer.line("#[allow(unused, non_snake_case, clippy::all)]");
        printer.line(&format!("mod {family} {{"));
        for entry in entries {
            let name = entry.schema.name.to_string();
            let module =
                module_name(name.trim_start_matches("aten::"), &family.to_string(), &mut taken);
            let forms = (0..entry.forms.len()).map(Literal::usize_unsuffixed);
            rows.push(quote!(&#family::#module::OP, #(&#family::#module::FORMS[#forms],)*));
            printer.entry(entry, entry_module(entry, &module, vocabulary))?;
        }
        printer.line("}");
    }
    let imports = vocabulary.imports().map(|path| syn::parse_str(path));
    let imports: Vec<syn::UseTree> = imports.try_collect().map_err(malformed)?;
    printer.items(quote! {
        /// Every op that has an entry, or derives from one.
        pub static OPS: &[&vocabulary::OpDef] = &[#(#rows)*];

        /// What formulas can name.
        #[allow(unused)]
        mod vocabulary {
            #(pub(crate) use #imports;)*
        }
    })?;
    Ok(printer)
}

/// A name for a module inside `parent` that no other has.
fn module_name(text: &str, parent: &str, taken: &mut HashSet<(String, String)>) -> Ident {
    let mut name =
        text.to_lowercase().replace("::", "_").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if !name.starts_with(|first: char| !first.is_ascii_digit()) {
        name.insert(0, '_');
    }
    while !taken.insert((parent.to_owned(), identifier(&name).to_string())) {
        name.push('_');
    }
    identifier(&name)
}

fn entry_module(entry: &Entry, name: &Ident, vocabulary: &Vocabulary) -> TokenStream {
    let domain = domain_import(entry, vocabulary);
    let comment = format!(" {}: `{}`", entry.source, entry.schema);
    let args = bindings::args_struct(&entry.schema);
    let (rule, strategy, shim) =
        (rule::rule(entry), strategy::function(entry), strategy::shim(entry));
    let rows = table::rows(entry, rule.is_some());
    quote! {
        #[doc = #comment]
        pub mod #name {
            use super::super::vocabulary::{self, *};
            #domain
            #args
            #rule
            #strategy
            #shim
            #rows
        }
    }
}

/// Brings in the names of the entry's domain. A name that is imported by itself hides a glob's.
fn domain_import(entry: &Entry, vocabulary: &Vocabulary) -> Option<TokenStream> {
    let domain = vocabulary.scope_of(entry.place.file()).domain?;
    let hiding = vocabulary.hidden_by(domain).map(|name| format_ident!("{name}"));
    let domain = format_ident!("{domain}");
    Some(quote!(use super::super::vocabulary::#domain::{#(#hiding,)* *};))
}

fn index(position: usize) -> Literal {
    Literal::usize_unsuffixed(position)
}

fn optional_index(position: Option<usize>) -> TokenStream {
    position.map(index).map_or(quote!(None), |position| quote!(Some(#position)))
}

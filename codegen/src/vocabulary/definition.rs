//! Where a function is defined and what its comment says, for `explain` and the reference.

use proc_macro2::TokenStream;
use quote::quote;
use serde::{Deserialize, Serialize};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Lit, Meta, Token};

/// A function that a formula can call, or a host kernel, as its source describes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Definition {
    /// Its path within its domain, such as `select` or `Window::new`.
    pub name: String,
    /// The domain that other domains must put before its name.
    pub domain: Option<String>,
    /// Its file, from the registry's folder.
    pub file: String,
    /// The line of its name.
    pub line: usize,
    /// Such as `fn dot(a: Value, b: Value) -> Value`.
    pub signature: String,
    /// Its doc comment.
    pub doc: String,
    /// PyTorch's names for what it does, from `#[doc(alias = "..")]`.
    pub aliases: Vec<String>,
    /// The Cargo feature without which its file is left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feature: Option<String>,
}

/// The file that is being read, and the domain that it belongs to.
#[derive(Clone, Copy)]
pub(super) struct Home<'a> {
    pub file: &'a str,
    pub domain: Option<&'a str>,
    pub feature: Option<&'a str>,
}

impl Definition {
    pub(super) fn new(
        name: String,
        home: Home,
        attributes: &[Attribute],
        signature: &syn::Signature,
    ) -> Self {
        let docs = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
        let lines = docs.clone().filter_map(|attribute| text_of(&attribute.meta));
        let lines = lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned());
        Self {
            name,
            domain: home.domain.map(str::to_owned),
            file: home.file.to_owned(),
            line: signature.ident.span().start().line,
            signature: printed(signature),
            doc: itertools::join(lines, "\n"),
            aliases: docs.flat_map(aliases).collect(),
            feature: home.feature.map(str::to_owned),
        }
    }

    /// The path by which any entry can name it, such as `linalg::column_major`.
    pub fn path(&self) -> String {
        let domain = self.domain.iter().map(String::as_str);
        itertools::join(domain.chain([&*self.name]), "::")
    }

    /// Its parameters after `path`, on one line and in backticks.
    pub(crate) fn call(&self, path: &str) -> String {
        let rest = self.signature.split_once('(').map_or("", |(_, rest)| rest);
        format!("`{path}({}`", itertools::join(rest.split_whitespace(), " ").replace(", )", ")"))
    }

    /// Its file and line.
    pub fn source(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

/// The string of `name = "string"`.
fn text_of(meta: &Meta) -> Option<String> {
    match &meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}

/// The feature that a file names in `#![cfg(feature = "..")]`.
pub(super) fn feature_of(file: &syn::File) -> Option<String> {
    let conditions = file.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let mut conditions = conditions.filter_map(|cfg| cfg.parse_args::<Meta>().ok());
    text_of(&conditions.find(|condition| condition.path().is_ident("feature"))?)
}

fn aliases(doc: &Attribute) -> impl Iterator<Item = String> {
    let options = doc.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    let options = options.into_iter().flatten().filter(|option| option.path().is_ident("alias"));
    options.filter_map(|option| text_of(&option))
}

fn printed(signature: &syn::Signature) -> String {
    let declared: TokenStream = quote!(#signature {});
    let text = syn::parse2(declared).map(|file| prettyplease::unparse(&file)).unwrap_or_default();
    text.trim_end().trim_end_matches("{}").trim_end().to_owned()
}

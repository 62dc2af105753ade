//! The public names that a folder of Rust defines.

use super::definition::{Definition, Home};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Token, parse_quote};

/// Functions, types, constants and host kernels, each by the path that an entry writes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Names {
    /// Such as `select` or `Window::new`.
    pub functions: BTreeMap<String, Function>,
    /// Types, constants and `Enum::Variant`s.
    pub items: BTreeSet<String>,
    /// By `file::function`, each with its full Rust path.
    pub kernels: BTreeMap<String, (String, Function)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Function {
    pub arity: usize,
    pub returns_result: bool,
    /// Whether it takes or gives a `HostTensor`, which no formula has.
    pub is_for_host: bool,
    /// If it takes a `&Decomposing`, the ops that it can call.
    pub ops: Option<BTreeSet<String>>,
    pub definition: Definition,
}

impl Names {
    /// Whether a formula can write `path`.
    pub fn has(&self, path: &str) -> bool {
        self.functions.contains_key(path) || self.items.contains(path)
    }

    /// All that a formula can write.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.items.iter().chain(self.functions.keys())
    }

    /// Its host kernels and its functions, without the members of private types.
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        let is_reachable =
            |path: &str| path.split_once("::").is_none_or(|(owner, _)| self.items.contains(owner));
        let functions = self.functions.iter().filter(move |(path, _)| is_reachable(path));
        let kernels =
            self.kernels.values().map(|(_, kernel)| kernel).filter(|kernel| kernel.is_for_host);
        functions.map(|(_, function)| function).chain(kernels).map(|function| &function.definition)
    }

    /// The names that `other` has too, without their members.
    pub fn shared_with(&self, other: &Self) -> impl Iterator<Item = &String> {
        self.paths().filter(|name| !name.contains("::") && other.has(name))
    }

    /// Adds the names of `other`, which replace equal ones.
    pub fn extend(&mut self, other: Self) {
        self.functions.extend(other.functions);
        self.items.extend(other.items);
        self.kernels.extend(other.kernels);
    }

    /// Adds `name` and its members from `other`.
    pub fn import(&mut self, name: &str, other: &Self) {
        let is_wanted = |path: &String| path.split("::").next() == Some(name);
        let functions = other.functions.iter().filter(|(path, _)| is_wanted(path));
        self.functions.extend(functions.map(|(path, function)| (path.clone(), function.clone())));
        self.items.extend(other.items.iter().filter(|path| is_wanted(path)).cloned());
    }

    /// Adds `item` of the file `file` as a kernel, if it is a public function.
    pub(super) fn add_kernel(&mut self, item: &syn::Item, module: &str, file: &str, home: Home) {
        if let syn::Item::Fn(kernel) = item
            && is_public(&kernel.vis)
        {
            let path = format!("{file}{}", kernel.sig.ident);
            let full_path = format!("{module}::{path}");
            let function = Function::of(path.clone(), home, &kernel.attrs, &kernel.sig);
            self.kernels.insert(path, (full_path, function));
        }
    }

    pub(super) fn add_item(&mut self, item: &syn::Item, home: Home) {
        use syn::Item;
        match item {
            Item::Fn(function) if is_public(&function.vis) && !is_for_host(&function.sig) => {
                self.add_function(
                    function.sig.ident.to_string(),
                    home,
                    &function.attrs,
                    &function.sig,
                );
            }
            Item::Impl(block) => self.add_members(block, home),
            Item::Macro(invocation) => self.add_declared(invocation.mac.tokens.clone(), home),
            Item::Enum(found) if is_public(&found.vis) => {
                let variants = found
                    .variants
                    .iter()
                    .map(|variant| format!("{}::{}", found.ident, variant.ident));
                self.items.extend(variants.chain([found.ident.to_string()]));
            }
            Item::Struct(syn::ItemStruct { vis, ident, .. })
            | Item::Const(syn::ItemConst { vis, ident, .. })
            | Item::Type(syn::ItemType { vis, ident, .. })
                if is_public(vis) =>
            {
                self.items.insert(ident.to_string());
            }
            _ => {}
        }
    }

    fn add_function(
        &mut self,
        path: String,
        home: Home,
        attributes: &[Attribute],
        signature: &syn::Signature,
    ) {
        self.functions.insert(path.clone(), Function::of(path, home, attributes, signature));
    }

    fn add_members(&mut self, block: &syn::ItemImpl, home: Home) {
        let Some(owner) = owner_of(block) else { return };
        for member in &block.items {
            match member {
                syn::ImplItem::Fn(function) if is_public(&function.vis) => {
                    let path = format!("{owner}::{}", function.sig.ident);
                    self.add_function(path, home, &function.attrs, &function.sig);
                }
                syn::ImplItem::Const(constant) if is_public(&constant.vis) => {
                    self.items.insert(format!("{owner}::{}", constant.ident));
                }
                _ => {}
            }
        }
    }

    /// Adds each `pub fn name(a, b)` that a macro is given.
    fn add_declared(&mut self, tokens: TokenStream, home: Home) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let is_end =
            |token: &TokenTree| matches!(token, TokenTree::Punct(end) if end.as_char() == ';');
        for statement in tokens.split(is_end) {
            if let Ok((attributes, signature)) =
                declaration.parse2(statement.iter().cloned().collect())
            {
                self.add_function(signature.ident.to_string(), home, &attributes, &signature);
            }
        }
    }
}

/// Parses `pub fn name(a, b) ..`, which stands for a function of values.
fn declaration(input: ParseStream) -> syn::Result<(Vec<Attribute>, syn::Signature)> {
    let attributes = input.call(Attribute::parse_outer)?;
    input.parse::<Token![pub]>()?;
    input.parse::<Token![fn]>()?;
    let name: syn::Ident = input.parse()?;
    let operands;
    syn::parenthesized!(operands in input);
    let operands = Punctuated::<syn::Ident, Token![,]>::parse_terminated(&operands)?.into_iter();
    input.parse::<TokenStream>()?;
    Ok((attributes, parse_quote!(fn #name(#(#operands: impl Into<Value>),*) -> Value)))
}

impl Function {
    fn of(path: String, home: Home, attributes: &[Attribute], signature: &syn::Signature) -> Self {
        let returns_result = matches!(&signature.output, syn::ReturnType::Type(_, ty)
            if matches!(&**ty, syn::Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "Result")));
        Self {
            arity: signature.inputs.len(),
            returns_result,
            is_for_host: is_for_host(signature),
            ops: None,
            definition: Definition::new(path, home, attributes, signature),
        }
    }
}

fn is_for_host(signature: &syn::Signature) -> bool {
    signature.to_token_stream().to_string().contains("HostTensor")
}

/// The name of the type that `block` is for.
pub(super) fn owner_of(block: &syn::ItemImpl) -> Option<String> {
    let syn::Type::Path(owner) = &*block.self_ty else { return None };
    owner.path.segments.last().map(|segment| segment.ident.to_string())
}

pub(super) fn is_public(visibility: &syn::Visibility) -> bool {
    matches!(visibility, syn::Visibility::Public(_))
}

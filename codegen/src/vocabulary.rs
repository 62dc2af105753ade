//! The Rust that formulas may name, read from its sources. So a wrong name is reported at its YAML
//! line, with no help from rustc.

use crate::Error;
use crate::callees::{callees, parameters};
use crate::decompositions::Decompositions;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The builder's function through which every check is made.
const CHECK: &str = "add_check";

/// The public functions, types and constants of the builder and the rules, and the host kernels.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vocabulary {
    /// By the path that a formula writes, such as `select` or `Window::new`.
    pub(crate) functions: BTreeMap<String, Function>,
    /// Types, constants and `Enum::Variant`s.
    pub(crate) items: BTreeSet<String>,
    /// By the path that an entry writes, each with its full Rust path.
    pub(crate) kernels: BTreeMap<String, (String, Function)>,
    /// The modules whose items generated code imports.
    pub(crate) modules: Vec<String>,
    /// The paths of a crate's own items that hide built-in ones of the same name.
    pub(crate) shadowing: Vec<String>,
    /// What each function calls, public or not. A method stands as `.name` too.
    callees: BTreeMap<String, BTreeSet<String>>,
    /// The names that can reach a check. It follows names and not types, so it may have too many.
    pub(crate) checking_names: BTreeSet<String>,
    decompositions: Decompositions,
    /// The registries whose ops a decomposition can call, each after those that it builds on.
    pub(crate) bases: Vec<crate::base::Base>,
    #[serde(skip)]
    pub(crate) folders: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Function {
    pub arity: usize,
    pub returns_result: bool,
    /// If it takes a `&Decomposing`, the ops that it can call.
    pub ops: Option<BTreeSet<String>>,
}

impl Vocabulary {
    /// Reads opwright's own, from the folders of the crates `opwright-ir` and `opwright-ops`.
    pub fn built_in(ir: &Path, ops: &Path) -> Result<Self, Error> {
        Self::through("opwright_ops", ir, ops)
    }

    /// The same, for code that reaches them as the modules of the crate `gateway`.
    pub(crate) fn through(gateway: &str, ir: &Path, ops: &Path) -> Result<Self, Error> {
        let mut vocabulary = Self::default();
        vocabulary.add_module(&ir.join("src"), &format!("{gateway}::ir"))?;
        vocabulary.add_crate(ops, gateway)?;
        Ok(vocabulary)
    }

    /// Adds `ops/rules` and `ops/host` under `folder`, where they exist, as modules of the crate `name`.
    pub fn add_crate(&mut self, folder: &Path, name: &str) -> Result<(), Error> {
        let (rules, module) = (folder.join("ops/rules"), format!("{name}::rules"));
        if name == "crate" {
            self.shadow(&rules, &module)?;
        }
        self.add_module(&rules, &module)?;
        for (module, file) in self.sources(&folder.join("ops/host"))? {
            for item in file.items {
                if let syn::Item::Fn(kernel) = item
                    && is_public(&kernel.vis)
                {
                    let path = format!("{module}{}", kernel.sig.ident);
                    self.kernels.insert(
                        path.clone(),
                        (format!("{name}::host::{path}"), Function::of(&kernel.sig)),
                    );
                }
            }
        }
        Ok(())
    }

    fn find_checking_names(&self) -> BTreeSet<String> {
        let mut reached = BTreeSet::from([CHECK.to_owned()]);
        loop {
            let reaches = |(name, callees): &(&String, &BTreeSet<String>)| {
                !reached.contains(*name) && !callees.is_disjoint(&reached)
            };
            let more: Vec<String> =
                self.callees.iter().filter(reaches).map(|(name, _)| name.clone()).collect();
            if more.is_empty() {
                return reached;
            }
            reached.extend(more);
        }
    }

    /// Lets a module's names win, so that a new built-in rule never breaks an outside crate.
    fn shadow(&mut self, folder: &Path, module: &str) -> Result<(), Error> {
        let mut own = Self::default();
        own.add_module(folder, module)?;
        for name in own.functions.keys().chain(&own.items).filter(|name| !name.contains("::")) {
            if self.functions.contains_key(name) || self.items.contains(name) {
                self.shadowing.push(format!("{module}::{name}"));
            }
        }
        Ok(())
    }

    /// Adds a module that exports the public items of all the files in its folder.
    fn add_module(&mut self, folder: &Path, module: &str) -> Result<(), Error> {
        let sources = self.sources(folder)?;
        self.modules.extend((!sources.is_empty()).then(|| module.to_owned()));
        sources.iter().flat_map(|(_, file)| &file.items).for_each(|item| self.add_item(item));
        self.decompositions.add(sources.iter().flat_map(|(_, file)| &file.items));
        for (name, function) in &mut self.functions {
            function.ops = self.decompositions.ops_of(name, &self.callees);
        }
        self.checking_names = self.find_checking_names();
        Ok(())
    }

    /// Each Rust file under `folder`, with the prefix of its module, such as `search::`.
    fn sources(&mut self, folder: &Path) -> Result<Vec<(String, syn::File)>, Error> {
        self.folders.extend(folder.is_dir().then(|| folder.to_owned()));
        let pattern = format!("{}/**/[!.]*.rs", glob::Pattern::escape(&folder.to_string_lossy()));
        let read = |path: PathBuf| {
            let text = std::fs::read_to_string(&path).map_err(Error::file(&path))?;
            let file = syn::parse_file(&text).map_err(|error| {
                Error::Setup(format!("{}:{}: {error}", path.display(), error.span().start().line))
            })?;
            let module = path.strip_prefix(folder).unwrap_or(&path).with_extension("");
            let parts = module.iter().filter(|part| *part != "mod");
            Ok((parts.map(|part| format!("{}::", part.display())).collect(), file))
        };
        glob::glob(&pattern).into_iter().flatten().flatten().map(read).collect()
    }

    fn add_item(&mut self, item: &syn::Item) {
        use syn::Item;
        match item {
            Item::Fn(function) => {
                self.add_function(None, &function.vis, &function.sig, &function.block)
            }
            Item::Impl(block) => self.add_members(block),
            Item::Macro(invocation) => self.add_declared(invocation.mac.tokens.clone()),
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

    fn add_members(&mut self, block: &syn::ItemImpl) {
        let syn::Type::Path(owner) = &*block.self_ty else { return };
        let Some(owner) = owner.path.segments.last().map(|segment| segment.ident.to_string())
        else {
            return;
        };
        for member in &block.items {
            match member {
                syn::ImplItem::Fn(function) => {
                    self.add_function(Some(&owner), &function.vis, &function.sig, &function.block)
                }
                syn::ImplItem::Const(constant) if is_public(&constant.vis) => {
                    self.items.insert(format!("{owner}::{}", constant.ident));
                }
                _ => {}
            }
        }
    }

    fn add_function(
        &mut self,
        owner: Option<&str>,
        vis: &syn::Visibility,
        signature: &syn::Signature,
        body: &syn::Block,
    ) {
        let name = &signature.ident;
        let path = owner.map_or_else(|| name.to_string(), |owner| format!("{owner}::{name}"));
        let callees = callees(body, parameters(signature), owner.unwrap_or_default());
        if signature.receiver().is_some() {
            self.callees.entry(format!(".{name}")).or_default().extend(callees.clone());
        }
        self.callees.entry(path.clone()).or_default().extend(callees);
        if is_public(vis) {
            self.functions.insert(path, Function::of(signature));
        }
    }

    /// Adds each `pub fn name(a, b)` that a macro is given.
    fn add_declared(&mut self, tokens: TokenStream) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        for window in tokens.windows(4) {
            if let [
                TokenTree::Ident(vis),
                TokenTree::Ident(keyword),
                TokenTree::Ident(name),
                TokenTree::Group(operands),
            ] = window
                && (vis == "pub"
                    && keyword == "fn"
                    && operands.delimiter() == Delimiter::Parenthesis)
            {
                let arity = operands.stream().to_string().split_terminator(',').count();
                self.functions
                    .insert(name.to_string(), Function { arity, returns_result: false, ops: None });
            }
        }
    }
}

impl Function {
    fn of(signature: &syn::Signature) -> Self {
        let returns_result = matches!(&signature.output, syn::ReturnType::Type(_, ty)
            if matches!(&**ty, syn::Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "Result")));
        Self { arity: signature.inputs.len(), returns_result, ops: None }
    }
}

fn is_public(visibility: &syn::Visibility) -> bool {
    matches!(visibility, syn::Visibility::Public(_))
}

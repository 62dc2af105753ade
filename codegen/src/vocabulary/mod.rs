//! The Rust that formulas may name, read from its sources. So a wrong name is reported at its YAML
//! line, with no help from rustc.

mod call_graph;
mod callees;
mod decompositions;
mod definition;
mod names;
mod scope;

pub use definition::Definition;
pub(crate) use names::{Function, Names};
pub(crate) use scope::Scope;

use crate::Error;
use call_graph::CallGraph;
use decompositions::Decompositions;
use definition::Home;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The name by which generated code reaches an outside crate's own Rust.
const OUTSIDE: &str = "crate";

/// The names that a crate's prelude can have under `ops/`. Either is its module `rules`.
const PRELUDE: [&str; 2] = ["rules", "prelude"];

/// The folder and module of the kernels that all of a crate's entries can name.
const HOST: &str = "host";

/// The public functions, types, constants and host kernels of the builder and of each crate's `ops/`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vocabulary {
    /// What every entry sees: the builder, the preludes and `ops/host`.
    common: Names,
    domains: BTreeMap<String, Domain>,
    /// The `use` paths that bring `common` and the domains' names into generated code.
    imports: Vec<String>,
    pub(crate) call_graph: CallGraph,
    decompositions: Decompositions,
    /// The registries whose ops a decomposition can call, each after those that it builds on.
    pub(crate) bases: Vec<crate::base::Base>,
    #[serde(skip)]
    pub(crate) folders: Vec<PathBuf>,
}

/// A folder under `ops/` that has families and a `mod.rs`.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Domain {
    /// Its Rust path, such as `opwright_ops::linalg`.
    module: String,
    names: Names,
    /// Whether it belongs to the crate that was added last, whose registry is being checked.
    is_own: bool,
}

/// A Rust file, with the prefix of its module within its folder, such as `unique::`.
struct RustFile {
    prefix: String,
    /// Its path from the registry's folder.
    path: String,
    feature: Option<String>,
    items: Vec<syn::Item>,
}

impl RustFile {
    fn home<'a>(&'a self, domain: Option<&'a str>) -> Home<'a> {
        Home { file: &self.path, domain, feature: self.feature.as_deref() }
    }
}

impl Vocabulary {
    /// Reads opwright's own, from the folders of the crates `opwright-ir` and `opwright-ops`.
    pub fn built_in(ir: &Path, ops: &Path) -> Result<Self, Error> {
        Self::through("opwright_ops", ir, ops)
    }

    /// The same, for code that reaches `opwright-ops` by the path `gateway`.
    pub(crate) fn through(gateway: &str, ir: &Path, ops: &Path) -> Result<Self, Error> {
        let mut vocabulary = Self::default();
        let mut builder = vocabulary.read(&ir.join("src"), "ir/src")?;
        // Of the typed program, a lowering sees only the composites, and no pass.
        builder.retain(|RustFile { prefix, .. }| {
            let is_inner = prefix.starts_with("program::") && !prefix.ends_with("composite::");
            !is_inner && !prefix.starts_with("passes::")
        });
        vocabulary.add_common(&builder, &format!("{gateway}::ir"));
        vocabulary.add_crate(ops, gateway)?;
        Ok(vocabulary)
    }

    /// Adds the Rust under `folder/ops` as modules of the crate `name`: its domains, its prelude and
    /// `ops/host`. Its names hide earlier ones, so a new built-in name never breaks an outside crate.
    pub fn add_crate(&mut self, folder: &Path, name: &str) -> Result<(), Error> {
        let ops = folder.join("ops");
        // All are read first, since a decomposition in one can call one in another.
        let mut read = |name: &str| self.read(&ops.join(name), &format!("ops/{name}"));
        let read_domain = |domain: String| Ok((read(&domain)?, domain));
        let domains: Vec<_> = domains_in(&ops).map(read_domain).collect::<Result<_, Error>>()?;
        let mut preludes = PRELUDE.iter().map(|prelude| read(prelude));
        let prelude = preludes.find(|read| !read.as_ref().is_ok_and(Vec::is_empty));
        let prelude = prelude.transpose()?.unwrap_or_default();
        let host = read(HOST)?;
        if name == OUTSIDE {
            let sources = domains.iter().map(|(sources, _)| sources).chain([&prelude]);
            self.call_graph.assume_the_worst(sources.flat_map(|sources| items(sources)));
        }
        self.call_graph.propagate();

        self.domains.values_mut().for_each(|domain| domain.is_own = false);
        for (sources, domain) in domains {
            let (module, mut names) =
                (format!("{name}::{domain}"), self.names_of(&sources, Some(&domain)));
            add_kernels(&mut names, &sources, &module, Some(&domain));
            self.domains.insert(domain, Domain { module, names, is_own: true });
        }
        self.add_common(&prelude, &format!("{name}::rules"));
        add_kernels(&mut self.common, &host, &format!("{name}::{HOST}"), None);
        Ok(())
    }

    /// Every function that a formula can call, and every host kernel, in the order of their source.
    pub fn definitions(&self) -> Vec<&Definition> {
        let places = self.domains.values().map(|domain| &domain.names).chain([&self.common]);
        let all = places.flat_map(Names::definitions);
        // What the prelude exports from a domain is in both.
        all.sorted_by_key(|each| (&each.file, each.line, &each.name))
            .dedup_by(|a, b| (&a.file, a.line, &a.name) == (&b.file, b.line, &b.name))
            .collect()
    }

    /// What the entries of a family can name, given its file's path from the registry's root.
    pub(crate) fn scope_of(&self, family: &Path) -> Scope<'_> {
        let folder = family.strip_prefix("ops").ok().and_then(|path| path.iter().next()?.to_str());
        let domain = folder.and_then(|folder| self.domains.get_key_value(folder));
        let domain = domain.filter(|(_, domain)| domain.is_own).map(|(name, _)| name.as_str());
        Scope { vocabulary: self, domain }
    }

    /// The `use` paths of the generated module `vocabulary`.
    pub(crate) fn imports(&self) -> impl Iterator<Item = &String> {
        self.imports.iter().chain(self.domains.values().map(|domain| &domain.module))
    }

    /// The names of a domain that hide common ones.
    pub(crate) fn hidden_by(&self, domain: &str) -> impl Iterator<Item = &String> {
        let domain = self.domains.get(domain).into_iter();
        domain.flat_map(|domain| domain.names.shared_with(&self.common))
    }

    /// Adds a module that exports the public items of all its files, and what they re-export.
    fn add_common(&mut self, sources: &[RustFile], module: &str) {
        let mut names = self.names_of(sources, None);
        for (domain, name) in items(sources).flat_map(re_exports) {
            if let Some(domain) = self.domains.get(&domain).filter(|domain| domain.is_own) {
                names.import(&name, &domain.names);
            }
        }
        self.imports.extend((!sources.is_empty()).then(|| format!("{module}::*")));
        // Only an outside crate may hide a name. In opwright's own, rustc reports the clash.
        if module.split("::").next() == Some(OUTSIDE) {
            let hiding = names.shared_with(&self.common);
            self.imports.extend(hiding.map(|name| format!("{module}::{name}")));
        }
        self.common.extend(names);
    }

    fn names_of(&self, sources: &[RustFile], domain: Option<&str>) -> Names {
        let mut names = Names::default();
        for source in sources {
            source.items.iter().for_each(|item| names.add_item(item, source.home(domain)));
        }
        for (name, function) in &mut names.functions {
            function.ops = self.decompositions.ops_of(name, &self.call_graph.callees);
        }
        names
    }

    /// Parses each Rust file under `folder`, which readers know as `shown`, and notes what its
    /// functions call.
    fn read(&mut self, folder: &Path, shown: &str) -> Result<Vec<RustFile>, Error> {
        self.folders.extend(folder.is_dir().then(|| folder.to_owned()));
        let parse = |path: PathBuf| {
            let text = std::fs::read_to_string(&path).map_err(Error::file(&path))?;
            let file = syn::parse_file(&text).map_err(|error| {
                Error::Setup(format!("{}:{}: {error}", path.display(), error.span().start().line))
            })?;
            let within = path.strip_prefix(folder).unwrap_or(&path);
            let module = within.with_extension("");
            let parts = module.iter().filter(|part| *part != "mod");
            let prefix = parts.map(|part| format!("{}::", part.display())).collect();
            Ok(RustFile {
                prefix,
                path: format!("{shown}/{}", within.display()),
                feature: definition::feature_of(&file),
                items: file.items,
            })
        };
        let sources: Vec<RustFile> =
            matches(folder, "**/[!.]*.rs").map(parse).collect::<Result<_, Error>>()?;
        self.decompositions.add(items(&sources));
        self.call_graph.add(items(&sources));
        Ok(sources)
    }
}

fn items(sources: &[RustFile]) -> impl Iterator<Item = &syn::Item> {
    sources.iter().flat_map(|source| &source.items)
}

fn add_kernels(names: &mut Names, sources: &[RustFile], module: &str, domain: Option<&str>) {
    for source @ RustFile { prefix, items, .. } in sources {
        items.iter().for_each(|item| names.add_kernel(item, module, prefix, source.home(domain)));
    }
}

/// The names of the domains among the folders in `ops`.
fn domains_in(ops: &Path) -> impl Iterator<Item = String> {
    matches(ops, "*/mod.rs").filter_map(|file| {
        let folder = file.parent()?;
        let name = folder.file_name()?.to_str()?;
        let is_module = syn::parse_str::<syn::Ident>(name).is_ok();
        let has_families = matches(folder, "**/*.y*ml").next().is_some();
        let is_domain = is_module && has_families && name != HOST && !PRELUDE.contains(&name);
        is_domain.then(|| name.to_owned())
    })
}

fn matches(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten()
}

/// Each module and name in `pub use crate::module::{name, ..}`.
fn re_exports(item: &syn::Item) -> Vec<(String, String)> {
    use syn::UseTree;
    let syn::Item::Use(syn::ItemUse { vis, tree: UseTree::Path(root), .. }) = item else {
        return Vec::new();
    };
    let UseTree::Path(module) = &*root.tree else { return Vec::new() };
    let trees = match &*module.tree {
        _ if !names::is_public(vis) || root.ident != "crate" => Vec::new(),
        UseTree::Group(group) => group.items.iter().collect(),
        single => vec![single],
    };
    let named = |tree: &UseTree| match tree {
        UseTree::Name(name) => Some((module.ident.to_string(), name.ident.to_string())),
        _ => None,
    };
    trees.into_iter().filter_map(named).collect()
}

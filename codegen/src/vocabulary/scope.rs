//! What one entry can name: its own domain's Rust, then what is common to all, and any domain's
//! by a path such as `linalg::column_major`. A family outside the domains, as in a flat registry,
//! needs no path for a name that only one of them has.

use super::{Definition, Function, Names, Vocabulary};
use crate::fault::suggest;
use itertools::Itertools;

/// Members that a type can have from a trait.
const TRAIT_MEMBERS: &[&str] = &["default", "from"];

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub vocabulary: &'a Vocabulary,
    /// The entry's domain, if its family lies in one.
    pub domain: Option<&'a str>,
}

impl<'a> Scope<'a> {
    pub fn function(self, path: &str) -> Option<&'a Function> {
        self.places(path).find_map(|(names, path)| names.functions.get(path))
    }

    /// A host kernel, with its full Rust path.
    pub fn kernel(self, path: &str) -> Option<&'a (String, Function)> {
        self.places(path).find_map(|(names, path)| names.kernels.get(path)).or_else(|| {
            let function = |path: &str| path.rsplit("::").next().map(str::to_owned);
            let all = self.searched().flat_map(|(_, names)| &names.kernels);
            let alike = all
                .filter(|(known, (_, each))| each.is_for_host && function(known) == function(path));
            alike.exactly_one().ok().map(|(_, kernel)| kernel)
        })
    }

    /// The domain to put before `path`, if that is not in scope and the family may leave it out.
    pub fn implied_domain(self, path: &str) -> Option<&'a str> {
        let homes = self.searched().filter(|(_, names)| names.has(path));
        homes.exactly_one().ok().filter(|_| !self.has(path)).map(|(domain, _)| domain)
    }

    /// The domains in which a name that is not in scope is looked for.
    fn searched(self) -> impl Iterator<Item = (&'a str, &'a Names)> {
        let domains = self.vocabulary.domains.iter().filter(move |_| self.domain.is_none());
        domains.map(|(name, domain)| (name.as_str(), &domain.names))
    }

    /// Whether `path` is a function, a type, a constant or a member of a type.
    pub fn has(self, path: &str) -> bool {
        let owner = path.rsplit_once("::").filter(|(_, member)| TRAIT_MEMBERS.contains(member));
        self.places(path).any(|(names, path)| names.has(path))
            || owner.is_some_and(|(owner, _)| {
                self.places(owner).any(|(names, owner)| names.items.contains(owner))
            })
    }

    /// The entry's domain, if that is where `name` is found.
    pub fn own_domain_of(self, name: &str) -> Option<&'a str> {
        self.domain.filter(|_| self.own().is_some_and(|names| names.has(name)))
    }

    /// The functions that need no domain before them.
    pub fn functions(self) -> impl Iterator<Item = &'a String> {
        self.unqualified().flat_map(|names| names.functions.keys())
    }

    /// The functions, types and constants that need no domain before them.
    pub fn paths(self) -> impl Iterator<Item = &'a String> {
        self.unqualified().flat_map(Names::paths)
    }

    pub fn kernels(self) -> impl Iterator<Item = &'a String> {
        self.unqualified().flat_map(|names| names.kernels.keys())
    }

    /// What to write for the unknown `path`, if a domain defines it or it starts with a domain.
    pub fn domain_hint(self, path: &str) -> Option<String> {
        let domains = &self.vocabulary.domains;
        let named = path
            .split_once("::")
            .and_then(|(name, rest)| domains.get(name).map(|domain| (name, &domain.names, rest)));
        let wanted = named.map_or(path, |(_, _, rest)| rest);
        if named.is_some() && self.has(wanted) {
            return Some(format!("write `{wanted}`, with no domain before it"));
        }
        let has_it = |names: &Names| names.has(wanted) || names.kernels.contains_key(wanted);
        let homes = domains.iter().filter(|(_, domain)| has_it(&domain.names));
        let homes = homes.map(|(name, _)| name).collect_vec();
        if !homes.is_empty() {
            let folders = homes.iter().map(|name| format!("ops/{name}")).join(" and ");
            let paths = homes.iter().map(|name| format!("`{name}::{wanted}`")).join(" or ");
            return Some(format!("it is defined in {folders}: write {paths}"));
        }
        let (name, names, _) = named?;
        let candidates =
            names.paths().chain(names.kernels.keys()).map(|known| format!("{name}::{known}"));
        Some(suggest(path, candidates, &format!("ops/{name} has no public `{wanted}`")))
    }

    /// What a lowering calls to do what PyTorch names `name`.
    pub fn alias_hint(self, name: &str) -> Option<String> {
        let all = self.vocabulary.definitions().into_iter();
        let found = all.filter(|each| each.aliases.iter().any(|alias| alias == name));
        let path =
            |each: &Definition| if self.has(&each.name) { each.name.clone() } else { each.path() };
        let calls = found.map(|each| each.call(&path(each))).join(" or ");
        (!calls.is_empty()).then(|| format!("in `lower`, call {calls}"))
    }

    fn own(self) -> Option<&'a Names> {
        Some(&self.vocabulary.domains.get(self.domain?)?.names)
    }

    fn unqualified(self) -> impl Iterator<Item = &'a Names> {
        self.own().into_iter().chain([&self.vocabulary.common])
    }

    /// Where to look for `path`, in order, each with the part of it to look for.
    fn places(self, path: &str) -> impl Iterator<Item = (&'a Names, &str)> {
        let named = path.split_once("::").and_then(|(domain, rest)| {
            self.vocabulary.domains.get(domain).map(|domain| (&domain.names, rest))
        });
        self.unqualified().map(move |names| (names, path)).chain(named)
    }
}

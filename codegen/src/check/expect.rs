//! Checks `expect` and `broadcast`: the sizes that arguments must have, and the names that they get.

use super::entry::Checker;
use super::is_name;
use crate::fault::suggest;
use crate::formula::{Formula, PATTERN_HELP, Role, WrittenPattern, parse_patterns};
use crate::load::Place;
use crate::pattern::{Branch, Expectation, Expected, Pattern, PatternItem, SizeKind};
use crate::schema::{BaseType, DType};
use indexmap::IndexMap;
use proc_macro2::{TokenStream, TokenTree};
use std::fmt::Display;
use syn::Expr;
use syn::spanned::Spanned;

/// One argument's text under `expect`.
struct PatternText<'a> {
    text: &'a str,
    place: Place,
    /// Whether the argument may be absent, and so cannot name a size.
    is_optional: bool,
}

impl PatternText<'_> {
    fn text_of(&self, part: &impl Spanned) -> &str {
        self.text.get(part.span().byte_range()).unwrap_or_default()
    }

    fn fault(&self, part: &impl Spanned, message: impl Display, help: impl Display) {
        self.place.fault_within(self.text, part.span().byte_range(), message, help);
    }
}

impl Checker<'_> {
    /// Each is checked after the `let`s that it names.
    pub fn expectations(&mut self) -> Vec<Expectation> {
        let mut expectations = Vec::new();
        for (name, text) in &self.written.expect {
            let words = variables(text.parse().unwrap_or_default());
            let last = self.written.r#let.keys().rposition(|name| words.contains(name));
            self.define_lets(last.map_or(0, |last| last + 1));
            expectations.extend(self.expectation(name, text));
        }
        for (name, place) in self.place.at("broadcast").items(&self.written.broadcast) {
            let is_run = self.sizes.get(&**name) == Some(&SizeKind::Run);
            if !is_run && !self.written.expect.contains_key(&**name) {
                let known = self.sizes.keys().chain(self.written.expect.keys());
                let help = suggest(name, known, "list `b` for `..b`, or an argument's name");
                place.fault(format!("`{name}` is no run of sizes or argument in `expect`"), help);
            }
        }
        expectations
    }

    fn broadcasts(&self, name: &str) -> bool {
        self.written.broadcast.iter().any(|listed| **listed == *name)
    }

    fn expectation(&mut self, name: &str, text: &str) -> Option<Expectation> {
        let place = self.place.at("expect").at(name);
        let position = self.argument(name, &place)?;
        let ty = self.schema.args[position].ty;
        let is_tensor = ty.base == BaseType::Tensor && ty.list.is_none();
        let is_ints = matches!(ty.base, BaseType::Int | BaseType::SymInt) && ty.list.is_some();
        if !is_tensor && (!is_ints || self.broadcasts(name)) {
            let help = "`expect` is for one tensor or a list of ints; use `require`";
            place.key_fault(format!("`{name}` has the type {ty}"), help);
            return None;
        }
        let source = PatternText { text, place, is_optional: ty.optional };
        let (expected, names) = if self.broadcasts(name) {
            let sizes = self.formula(text, &source.place, Role::Rule, &[])?;
            (Expected::BroadcastsTo(Box::new(sizes)), IndexMap::new())
        } else {
            self.branches(&source, is_tensor)?
        };
        let (text, lets_before) = (text.trim().to_owned(), self.lets.len());
        Some(Expectation { position, text, expected, names, lets_before })
    }

    fn branches(
        &mut self,
        source: &PatternText,
        is_tensor: bool,
    ) -> Option<(Expected, IndexMap<String, SizeKind>)> {
        let mut branches = Vec::new();
        for written in parse_patterns(source.text, &source.place, &self.names)? {
            let condition = written.condition.and_then(|condition| self.part(source, &condition));
            let each = written.alternatives.iter().map(|own| self.pattern(source, own, is_tensor));
            branches.push(Branch { condition, alternatives: each.collect() });
        }
        let names = common_names(source, &branches);
        for (name, &kind) in &names {
            if self.sizes.insert(name.clone(), kind).is_none() {
                self.names.push(name.clone());
            }
        }
        Some((Expected::Matches(branches), names))
    }

    /// An item can name the sizes before it, as in `[n, n]`, but not those of another alternative.
    fn pattern(
        &mut self,
        source: &PatternText,
        written: &WrittenPattern,
        is_tensor: bool,
    ) -> Pattern {
        let (names, sizes) = (self.names.clone(), self.sizes.clone());
        let (mut items, mut has_open_item) = (Vec::new(), false);
        for expr in &written.items {
            let Some(item) = self.item(source, expr, &names) else { continue };
            if item.is_open() && std::mem::replace(&mut has_open_item, true) {
                let help = "give one a length, as in `..size[2]`, or write alternatives with `|`";
                source.fault(expr, "two items of this list have an unknown number of axes", help);
            }
            if let Some((name, kind)) = item.name() {
                self.names.push(name.to_owned());
                self.sizes.insert(name.to_owned(), kind);
            }
            items.push(item);
        }
        (self.names, self.sizes) = (names, sizes);
        let dtype = written.dtype.as_ref().and_then(|name| {
            let dtype = DType::from_name(&name.to_string()).filter(|_| is_tensor);
            if dtype.is_none() {
                let help = "only a tensor's dtype can stand before its sizes, as in `i64[n]`";
                source.fault(name, format!("`{name}` is no dtype of this argument"), help);
            }
            dtype
        });
        let prefix = written.dtype.as_ref().map_or("", |name| source.text_of(name));
        Pattern { dtype, items, text: format!("{prefix}{}", source.text_of(&written.brackets)) }
    }

    /// `outer` are the names from before this pattern. Only they can decide how it is cut.
    fn item(&self, source: &PatternText, expr: &Expr, outer: &[String]) -> Option<PatternItem> {
        let (kind, inner) = match expr {
            Expr::Range(syn::ExprRange { start: None, end, .. }) => match end {
                None => {
                    return Some(PatternItem::Free {
                        kind: SizeKind::Run,
                        name: None,
                        count: None,
                    });
                }
                Some(run) => (SizeKind::Run, &**run),
            },
            Expr::Try(axis) if is_name(source.text_of(&axis.expr)) => {
                (SizeKind::Optional, &*axis.expr)
            }
            _ => (SizeKind::One, expr),
        };
        let outer_part = |part: &Expr| self.language.part(source.text, &source.place, part, outer);
        let (head, count) = match inner {
            Expr::Index(run) if kind == SizeKind::Run => (&*run.expr, Some(&*run.index)),
            _ => (inner, None),
        };
        let word = source.text_of(head);
        let is_new = is_name(word)
            && self.is_free(word)
            && self.schema.position(word.trim_end_matches('_')).is_none();
        if word == "_" || is_new {
            if source.is_optional && word != "_" {
                let help =
                    suggest(word, &self.names, "name it in an earlier argument, or write `_`");
                source.fault(
                    head,
                    format!("`{word}` is new, but this argument may be absent"),
                    help,
                );
                return None;
            }
            let name = (word != "_").then(|| word.to_owned());
            return Some(PatternItem::Free { kind, name, count: count.and_then(outer_part) });
        }
        let word = source.text_of(inner);
        if let Some(&own) = self.sizes.get(word).filter(|&&own| own != kind) {
            let message = format!("`{word}` is {}", own.meaning());
            source.fault(expr, message, format!("write `{}`", own.written(word)));
            return None;
        }
        if kind == SizeKind::Run && self.sizes.contains_key(word) && self.broadcasts(word) {
            if source.is_optional {
                let message = format!("an argument that may be absent cannot enlarge `{word}`");
                source.fault(expr, message, "list the argument under `broadcast` too");
            }
            return Some(PatternItem::Broadcast(word.to_owned()));
        }
        let formula =
            if kind == SizeKind::One { self.part(source, inner) } else { outer_part(inner) };
        Some(PatternItem::Equal { kind, formula: formula? })
    }

    fn part(&self, source: &PatternText, part: &Expr) -> Option<Formula> {
        self.language.part(source.text, &source.place, part, &self.names)
    }
}

/// The names that any alternative gives. A size that another alternative lacks is optional.
fn common_names(source: &PatternText, branches: &[Branch]) -> IndexMap<String, SizeKind> {
    let patterns = || branches.iter().flat_map(|branch| &branch.alternatives);
    let mut names = IndexMap::new();
    for (name, _) in patterns().flat_map(|pattern| &pattern.items).filter_map(PatternItem::name) {
        let kinds: Vec<_> = patterns().map(|pattern| pattern.kind_of(name)).collect();
        let kind = if kinds.iter().flatten().all(|&kind| kind == SizeKind::Run) {
            SizeKind::Run
        } else if kinds.iter().all(|&kind| kind == Some(SizeKind::One)) {
            SizeKind::One
        } else {
            SizeKind::Optional
        };
        let is_mixed = kind != SizeKind::Run && kinds.contains(&Some(SizeKind::Run));
        if names.insert(name.to_owned(), kind).is_none() && is_mixed {
            source
                .place
                .fault(format!("`{name}` is both a run of sizes and one size"), PATTERN_HELP);
        }
    }
    names
}

/// The words of a text that can be variables: those that are not called, and are no members.
fn variables(tokens: TokenStream) -> Vec<String> {
    let (mut words, mut dots) = (Vec::new(), 0);
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let is_called = matches!(tokens.peek(), Some(TokenTree::Group(group))
            if group.delimiter() == proc_macro2::Delimiter::Parenthesis);
        match &token {
            TokenTree::Group(group) => words.extend(variables(group.stream())),
            TokenTree::Ident(word) if dots != 1 && !is_called => words.push(word.to_string()),
            _ => {}
        }
        let is_dot = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '.');
        dots = if is_dot { dots + 1 } else { 0 };
    }
    words
}

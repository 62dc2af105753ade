//! Prints generated code, and follows each token of a formula to its place in the text.

use crate::Error;
use crate::formula::Origin;
use crate::model::Entry;
use crate::source_map::{MappedEntry, MappedToken, SourceMap};
use proc_macro2::{LineColumn, Span, TokenStream, TokenTree};
use quote::quote;
use std::collections::{BTreeMap, HashSet};

/// What `prettyplease` adds or leaves out as it sees fit, beside brackets.
const LAYOUT_MARKS: &str = ",;:|";

#[derive(Default)]
pub(super) struct Printer {
    pub text: String,
    pub map: SourceMap,
    lines: usize,
}

impl Printer {
    pub fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
        self.lines += 1;
    }

    pub fn items(&mut self, items: TokenStream) -> Result<(), Error> {
        pretty(items)?.lines().for_each(|line| self.line(line));
        Ok(())
    }

    /// Prints an entry's module. A line that holds some of a formula ends with that formula's file
    /// and line, so that rustc shows them with any error.
    pub fn entry(&mut self, entry: &Entry, module: TokenStream) -> Result<(), Error> {
        // This outer module only indents it, and is left out.
        let module = quote!(mod family { #module });
        let text = pretty(module.clone())?;
        let (before, after) = (leaves(module), leaves(text.parse().map_err(malformed)?));
        let within_strings: HashSet<usize> = after
            .iter()
            .flat_map(|leaf| leaf.span().start().line..leaf.span().end().line)
            .collect();
        let (origins, mut tokens, mut notes) = (entry.origins(), Vec::new(), BTreeMap::new());
        for (written, printed) in before.iter().zip(&after) {
            let Some((origin, bytes)) = locate(&origins, written.span()) else { continue };
            let LineColumn { line, column } = printed.span().start();
            notes.entry(line).or_insert_with(|| entry.place.file_and_line_at(bytes.start));
            let position = (self.lines + line - 1, column + 1);
            tokens.push(MappedToken(position, origin.role, bytes));
        }
        let first_line = self.lines + 1;
        let count = text.lines().count();
        for (number, line) in (1..count).zip(text.lines()).skip(1) {
            match notes.get(&number).filter(|_| !within_strings.contains(&number)) {
                Some(source) => self.line(&format!("{line} // {}", source.escape_debug())),
                None => self.line(line),
            }
        }
        let place = entry.place.at("op");
        let path = std::path::absolute(place.path()).map_err(Error::file(place.path()))?;
        self.map.entries.push(MappedEntry {
            lines: first_line..=self.lines,
            path,
            op: place.bytes(),
            tokens,
        });
        Ok(())
    }
}

fn locate<'a>(origins: &[&'a Origin], span: Span) -> Option<(&'a Origin, std::ops::Range<usize>)> {
    // What the generator made has an empty span.
    let origins = if span.byte_range().is_empty() { &[] } else { origins };
    origins.iter().find_map(|&origin| Some((origin, origin.locate(span)?)))
}

/// The tokens that printing keeps, in order.
fn leaves(tokens: TokenStream) -> Vec<TokenTree> {
    fn collect(tokens: TokenStream, leaves: &mut Vec<TokenTree>) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => collect(group.stream(), leaves),
                TokenTree::Punct(mark) if LAYOUT_MARKS.contains(mark.as_char()) => {}
                leaf => leaves.push(leaf),
            }
        }
    }
    let mut leaves = Vec::new();
    collect(tokens, &mut leaves);
    leaves
}

fn pretty(items: TokenStream) -> Result<String, Error> {
    Ok(prettyplease::unparse(&syn::parse2(items).map_err(malformed)?))
}

pub(super) fn malformed(error: impl std::fmt::Display) -> Error {
    Error::Setup(format!("the generator made Rust that does not parse: {error}"))
}

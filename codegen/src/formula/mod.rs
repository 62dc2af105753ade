//! Formulas: the Rust blocks in an entry. Each is parsed, its names are resolved, and it is
//! rewritten into the code that is emitted.

mod calls;
mod depth;
mod names;
mod origin;
mod pattern;
mod resolve;
mod rewrite;

pub(crate) use names::{identifier, op_name};
pub(crate) use origin::Origin;
pub(crate) use pattern::{PATTERN_HELP, WrittenPattern, parse_patterns};

use crate::limits::{self, FORMULA_BYTES, FORMULA_DEPTH};
use crate::load::Place;
use crate::schema::{Schema, aten};
use crate::vocabulary::{Definition, Vocabulary};
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use syn::parse::Parser;
use syn::spanned::Spanned;

const HELP: &str = "a formula is a block of Rust, whose last expression is its value";

/// A checked formula.
#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub code: syn::Expr,
    /// The entry's names that it reads: arguments, `let`s, `out` and the like.
    pub reads: BTreeSet<String>,
    /// The ops that it calls, if it is a decomposition.
    pub calls: Vec<OpCall>,
    /// The functions that it names. Methods are not among them.
    pub functions: Vec<Definition>,
    /// False if it cannot reach `check`.
    pub may_check: bool,
    /// False if it cannot ask for a tensor's offset.
    pub may_read_offset: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct OpCall {
    pub op: String,
    /// Whether it stands in a branch or a loop.
    pub is_conditional: bool,
    /// The bytes of the formula that name it.
    pub bytes: std::ops::Range<usize>,
}

/// What a formula is for, which decides what its calls and operators mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Role {
    /// It computes with metadata.
    Rule,
    /// It gives sizes, some of which may be unknown.
    Shape,
    Lower,
    Decompose,
    Read,
}

/// All that any formula of a registry may name.
pub(crate) struct Language<'a> {
    pub vocabulary: &'a Vocabulary,
    pub inherited: crate::base::Inheritance<'a>,
    /// The schemas that entries state themselves.
    pub stated: BTreeMap<String, Schema>,
    /// For an op with `returns`, whether each can be absent.
    pub optional_returns: BTreeMap<String, Vec<bool>>,
}

impl Language<'_> {
    pub fn schema(&self, op: &str) -> Option<&Schema> {
        self.stated.get(op).or_else(|| aten().get(op).map(|op| &op.schema))
    }

    /// What to say of a name that is no op.
    pub fn suggest_op(&self, op: &str) -> String {
        let names = || aten().names().chain(self.stated.keys().map(String::as_str));
        let base = op.split('.').next();
        let overloads: Vec<&str> = names().filter(|name| name.split('.').next() == base).collect();
        if overloads.is_empty() {
            return crate::fault::suggest(
                op,
                names(),
                "an op from outside ATen needs a namespace and a `schema`",
            );
        }
        crate::fault::suggest(
            op,
            &overloads,
            &format!("its overloads are {}", overloads.join(", ")),
        )
    }

    /// Checks `text`, in which `names` are the entry's own. `None` after a fault.
    pub fn formula(
        &self,
        text: &str,
        place: &Place,
        role: Role,
        names: &[String],
    ) -> Option<Formula> {
        if is_todo(text, place) {
            return None;
        }
        let source = FormulaSource { text, place };
        self.checked(source.parse(names)?, source, role, names)
    }

    /// Checks one expression within `text`, which computes with metadata.
    pub fn part(
        &self,
        text: &str,
        place: &Place,
        part: &syn::Expr,
        names: &[String],
    ) -> Option<Formula> {
        let stmts = vec![syn::Stmt::Expr(part.clone(), None)];
        let block = syn::Block { brace_token: syn::token::Brace::default(), stmts };
        self.checked(block, FormulaSource { text, place }, Role::Rule, names)
    }

    fn checked(
        &self,
        mut block: syn::Block,
        source: FormulaSource,
        role: Role,
        names: &[String],
    ) -> Option<Formula> {
        let FormulaSource { text, place } = source;
        let faults_before = place.fault_count();
        let result = block.stmts.last().span();
        let origin =
            Origin { text: text.to_owned(), place: place.clone(), role: Some(role), result };
        let scope = self.vocabulary.scope_of(place.file());
        let may_check = self.vocabulary.call_graph.may_check(&block);
        let may_read_offset = self.vocabulary.call_graph.may_read_offset(&block);
        let (reads, calls, functions) =
            resolve::resolve(&mut block, self, &source, role, scope, names);
        let code = rewrite::finish(block, role, &reads);
        (place.fault_count() == faults_before).then_some(Formula {
            code,
            reads,
            calls,
            functions,
            may_check,
            may_read_offset,
            origin,
        })
    }
}

/// Whether `text` is what `cargo ops new` leaves to be filled in, which is a fault.
pub(crate) fn is_todo(text: &str, place: &Place) -> bool {
    let is_todo = text == "TODO";
    if is_todo {
        place.fault("this is still to be written", "docs/adding-an-op.md shows how");
    }
    is_todo
}

impl ToTokens for Formula {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.code.to_tokens(tokens);
    }
}

struct FormulaSource<'a> {
    text: &'a str,
    place: &'a Place,
}

impl FormulaSource<'_> {
    fn fault(&self, span: Span, message: impl Display, help: impl Display) {
        self.place.fault_within(self.text, span.byte_range(), message, help);
    }

    /// Its tokens, if they are within the limits.
    fn tokens(&self) -> Option<TokenStream> {
        let too_much = |limit: String| self.place.key_fault(limit, "move it to a function in Rust");
        let unbalanced = |error: proc_macro2::LexError| {
            let start = error.span().byte_range().start;
            let message = "this bracket or quote has no partner";
            self.place.fault_within(self.text, start..start + 1, message, HELP);
        };
        limits::check_length("a formula", self.text, FORMULA_BYTES).map_err(too_much).ok()?;
        let tokens: TokenStream = self.text.parse().map_err(unbalanced).ok()?;
        if depth::exceeds(tokens.clone(), FORMULA_DEPTH) {
            too_much(format!("a statement nests at most {FORMULA_DEPTH} operators and brackets"));
            return None;
        }
        Some(tokens)
    }

    fn parse(&self, names: &[String]) -> Option<syn::Block> {
        let tokens = names::rename(self.tokens()?, names);
        let stmts = syn::Block::parse_within
            .parse2(tokens)
            .map_err(|error| self.fault(error.span(), &error, HELP))
            .ok()?;
        if stmts.is_empty() {
            self.place.key_fault("the formula is empty", HELP);
            return None;
        }
        Some(syn::Block { brace_token: syn::token::Brace::default(), stmts })
    }
}

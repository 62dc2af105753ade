//! The syntax of `expect`: lists of sizes, with `|` between alternatives and `if` to choose by a flag.

use super::FormulaSource;
use crate::load::Place;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Token};

pub(crate) const PATTERN_HELP: &str = "write it as \"[..batch, n, 4]\", with `_` for any size, \
    `n?` for an axis that may be absent, and `|` between alternatives";

/// One branch of an `if`. The last has no condition, and is the only one if there is no `if`.
pub(crate) struct WrittenBranch {
    pub condition: Option<Expr>,
    pub alternatives: Vec<WrittenPattern>,
}

/// Such as `i64[n, 4]`.
pub(crate) struct WrittenPattern {
    pub dtype: Option<syn::Ident>,
    pub items: Vec<Expr>,
    pub brackets: proc_macro2::Span,
}

/// Parses `text`, in which `names` are the entry's own. `None` after a fault.
pub(crate) fn parse_patterns(
    text: &str,
    place: &Place,
    names: &[String],
) -> Option<Vec<WrittenBranch>> {
    let source = FormulaSource { text, place };
    let parsed = branches.parse2(super::names::rename(source.tokens()?, names));
    parsed.map_err(|error| source.fault(error.span(), &error, PATTERN_HELP)).ok()
}

fn branches(input: ParseStream) -> syn::Result<Vec<WrittenBranch>> {
    let mut branches = Vec::new();
    while input.parse::<Option<Token![if]>>()?.is_some() {
        let condition = Some(Expr::parse_without_eager_brace(input)?);
        branches.push(WrittenBranch { condition, alternatives: in_braces(input)? });
        input.parse::<Token![else]>()?;
    }
    let alternatives = if branches.is_empty() { alternatives(input)? } else { in_braces(input)? };
    branches.push(WrittenBranch { condition: None, alternatives });
    Ok(branches)
}

fn in_braces(input: ParseStream) -> syn::Result<Vec<WrittenPattern>> {
    let content;
    syn::braced!(content in input);
    alternatives(&content)
}

fn alternatives(input: ParseStream) -> syn::Result<Vec<WrittenPattern>> {
    let patterns = Punctuated::<_, Token![|]>::parse_separated_nonempty_with(input, pattern)?;
    Ok(patterns.into_iter().collect())
}

fn pattern(input: ParseStream) -> syn::Result<WrittenPattern> {
    let dtype = if input.peek2(syn::token::Bracket) { input.parse()? } else { None };
    if !input.peek(syn::token::Bracket) {
        return Err(input.error("expected a list of sizes"));
    }
    let content;
    let brackets = syn::bracketed!(content in input).span.join();
    let items = Punctuated::<Expr, Token![,]>::parse_terminated(&content)?.into_iter().collect();
    Ok(WrittenPattern { dtype, items, brackets })
}

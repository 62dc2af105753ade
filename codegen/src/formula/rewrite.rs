//! Where formulas are more than Rust: `..` splices a list, `n?` an optional size, and arithmetic on
//! sizes is checked.

use super::{Role, identifier};
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::collections::BTreeSet;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr, parse_quote, parse_quote_spanned};

/// What replaces `expr`, whose parts have been resolved and rewritten.
pub(super) fn expression(expr: &Expr, checks_arithmetic: bool) -> Option<Expr> {
    match expr {
        // The generator adds `?` to a call itself, but one that is written does no harm.
        Expr::Try(outer) if matches!(*outer.expr, Expr::Try(_)) => Some((*outer.expr).clone()),
        Expr::Binary(syn::ExprBinary { left, op, right, .. }) if checks_arithmetic => {
            let method = match op {
                BinOp::Add(_) => quote!(plus),
                BinOp::Sub(_) => quote!(minus),
                BinOp::Mul(_) => quote!(times),
                BinOp::Div(_) => quote!(over),
                BinOp::Rem(_) => quote!(modulo),
                _ => return None,
            };
            Some(parse_quote_spanned!(op.span()=> Checked::#method(#left, #right)?))
        }
        Expr::Unary(syn::ExprUnary { op: op @ syn::UnOp::Neg(_), expr, .. })
            if checks_arithmetic && !matches!(**expr, Expr::Lit(_)) =>
        {
            Some(parse_quote_spanned!(op.span()=> Checked::negated(#expr)?))
        }
        _ => None,
    }
}

/// The formula as one expression. `names` are those of the entry that it reads.
pub(super) fn finish(block: syn::Block, role: Role, names: &BTreeSet<String>) -> Expr {
    let mut code = match &block.stmts[..] {
        [syn::Stmt::Expr(only, None)] => only.clone(),
        _ => parse_quote!(#block),
    };
    let mut splicer = Splicer { names };
    if role == Role::Shape {
        code =
            splicer.shape(&code).unwrap_or_else(|| parse_quote!(Shape::default().sizes(&(#code))));
    }
    splicer.visit_expr_mut(&mut code);
    code
}

/// Turns `[a, ..list]` into a `Vec`.
struct Splicer<'a> {
    names: &'a BTreeSet<String>,
}

impl Splicer<'_> {
    /// The `list` of `..list`, or `n?` as a list of at most one.
    fn spliced(&self, element: &Expr) -> Option<Expr> {
        let is_own = |name: &Expr| {
            let Expr::Path(name) = name else { return false };
            self.names.iter().any(|own| name.path.is_ident(&identifier(own)))
        };
        match element {
            Expr::Range(syn::ExprRange { start: None, end: Some(list), .. }) => {
                Some((**list).clone())
            }
            Expr::Try(syn::ExprTry { expr: name, .. }) if is_own(name) => {
                Some(parse_quote!(Option::as_slice(&#name)))
            }
            _ => None,
        }
    }

    /// A `Shape`, in which known and unknown sizes can stand together, for a list that is written
    /// out or an `if` between such lists.
    fn shape(&self, code: &Expr) -> Option<Expr> {
        let of_block = |block: &syn::Block| match &block.stmts[..] {
            [syn::Stmt::Expr(only, None)] => self.shape(only),
            _ => None,
        };
        match code {
            Expr::Array(sizes) => {
                let steps = sizes.elems.iter().map(|size| {
                    self.spliced(size).map_or(quote!(.size(#size)), |list| quote!(.sizes(&#list)))
                });
                Some(parse_quote!(Shape::default() #(#steps)*))
            }
            Expr::Block(inner) => of_block(&inner.block),
            Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, other)), .. }) => {
                let (then, other) = (of_block(then_branch)?, self.shape(other)?);
                Some(parse_quote!(if #cond { #then } else { #other }))
            }
            _ => None,
        }
    }
}

impl VisitMut for Splicer<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Array(array) = expr
            && array.elems.iter().any(|element| self.spliced(element).is_some())
        {
            let parts = array.elems.iter().map(|item| {
                self.spliced(item).map_or(quote!(&[#item][..]), |list| quote!(&(#list)[..]))
            });
            *expr = parse_quote!([#(#parts),*].concat());
        }
    }
}

/// What stands between the brackets of an array expression.
pub(super) fn without_brackets(array: &Expr) -> TokenStream {
    match array.to_token_stream().into_iter().next() {
        Some(TokenTree::Group(group)) => group.stream(),
        _ => TokenStream::new(),
    }
}

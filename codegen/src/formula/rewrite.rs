//! Where formulas are more than Rust: `..` splices a list, and arithmetic on sizes is checked.

use super::Role;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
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

/// The formula as one expression.
pub(super) fn finish(block: syn::Block, role: Role) -> Expr {
    let mut code = match &block.stmts[..] {
        [syn::Stmt::Expr(only, None)] => only.clone(),
        _ => parse_quote!(#block),
    };
    if role == Role::Shape {
        code = shape(&code);
    }
    Splicer.visit_expr_mut(&mut code);
    code
}

/// A `Shape`, in which known and unknown sizes can stand together.
fn shape(code: &Expr) -> Expr {
    let Expr::Array(sizes) = code else { return parse_quote!(Shape::default().sizes(&(#code))) };
    let steps = sizes
        .elems
        .iter()
        .map(|size| spliced(size).map_or(quote!(.size(#size)), |list| quote!(.sizes(&#list))));
    parse_quote!(Shape::default() #(#steps)*)
}

/// The `list` of `..list`.
fn spliced(element: &Expr) -> Option<&Expr> {
    match element {
        Expr::Range(syn::ExprRange { start: None, end: Some(list), .. }) => Some(list),
        _ => None,
    }
}

/// Turns `[a, ..list]` into a `Vec`.
struct Splicer;

impl VisitMut for Splicer {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Array(array) = expr
            && array.elems.iter().any(|element| spliced(element).is_some())
        {
            let parts = array.elems.iter().map(|item| {
                spliced(item).map_or(quote!(&[#item][..]), |list| quote!(&(#list)[..]))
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

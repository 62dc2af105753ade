//! Finds what each name in a formula means, with Rust's rules of scope.

use super::names::original;
use super::{FormulaSource, Language, OpCall, Role, identifier, rewrite};
use crate::fault::suggest;
use crate::schema::DType;
use crate::vocabulary::{Definition, Scope};
use itertools::Itertools;
use quote::format_ident;
use std::collections::BTreeSet;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, parse_quote};

/// What a path may start with beside the vocabulary. rustc checks the rest of such a path.
const STANDARD: &[&str] =
    &["Some", "None", "Option", "Vec", "std", "i64", "usize", "f64", "f32", "bool"];

/// Resolves and rewrites `block`. Gives the entry's names that it reads, and the ops and the
/// functions that it calls.
pub(super) fn resolve(
    block: &mut syn::Block,
    language: &Language,
    source: &FormulaSource,
    role: Role,
    scope: Scope,
    names: &[String],
) -> (BTreeSet<String>, Vec<OpCall>, Vec<Definition>) {
    let (locals, reads, calls, functions) = Default::default();
    let mut resolver = Resolver {
        language,
        source,
        role,
        scope,
        names,
        locals,
        reads,
        calls,
        functions,
        closures: 0,
        branches: 0,
    };
    resolver.visit_block_mut(block);
    (resolver.reads, resolver.calls, resolver.functions)
}

pub(super) struct Resolver<'a> {
    pub language: &'a Language<'a>,
    pub source: &'a FormulaSource<'a>,
    pub role: Role,
    pub scope: Scope<'a>,
    pub names: &'a [String],
    /// The formula's own variables that are in scope, innermost last.
    pub locals: Vec<Local>,
    reads: BTreeSet<String>,
    pub calls: Vec<OpCall>,
    pub functions: Vec<Definition>,
    /// How many closures, and how many branches or loops, enclose the current expression.
    pub closures: usize,
    pub branches: usize,
}

pub(super) struct Local {
    pub name: syn::Ident,
    pub is_closure: bool,
}

/// A path's segments as they were written, joined by `::`.
pub(super) fn written(path: &syn::Path) -> String {
    path.segments.iter().map(|segment| original(&segment.ident)).join("::")
}

impl Resolver<'_> {
    fn bind(&mut self, pattern: &syn::Pat, is_closure: bool) {
        struct Bindings(Vec<syn::Ident>);
        impl Visit<'_> for Bindings {
            fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
                self.0.push(pattern.ident.clone());
                syn::visit::visit_pat_ident(self, pattern);
            }
        }
        let mut bindings = Bindings(Vec::new());
        bindings.visit_pat(pattern);
        self.locals.extend(bindings.0.into_iter().map(|name| Local { name, is_closure }));
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.locals.len();
        visit(self);
        self.locals.truncate(outer);
    }

    fn branch(&mut self, visit: impl FnOnce(&mut Self)) {
        self.branches += 1;
        self.scoped(visit);
        self.branches -= 1;
    }

    /// Resolves a path that is not called. A dtype's name gives the expression that replaces it.
    fn value(&mut self, path: &syn::Path) -> Option<Expr> {
        if let Some(name) = path.get_ident() {
            if self.locals.iter().any(|local| local.name == *name) {
                return None;
            }
            if let Some(own) = self.names.iter().find(|own| identifier(own) == *name) {
                self.reads.insert(own.clone());
                return None;
            }
            if let Some(dtype) = DType::from_name(&name.to_string()) {
                let variant = format_ident!("{}", format!("{dtype:?}"));
                return Some(parse_quote!(DType::#variant));
            }
        }
        let qualified = self.qualified(path);
        let function = self.scope.function(&written(qualified.as_ref().unwrap_or(path)));
        self.functions.extend(function.map(|function| function.definition.clone()));
        if let Some(qualified) = qualified {
            return Some(parse_quote!(#qualified));
        }
        if !self.is_item(path) {
            let locals = self.locals.iter().map(|local| original(&local.name));
            let shared = self.scope.paths().cloned();
            let otherwise = format!("the names here are {}", self.names.join(", "));
            let known = self.names.iter().cloned().chain(locals).chain(shared);
            let hint = self.scope.domain_hint(&written(path));
            let help = hint.unwrap_or_else(|| suggest(&written(path), known, &otherwise));
            self.source.fault(path.span(), format!("unknown name `{}`", written(path)), help);
        }
        None
    }

    /// `path` with the domain that the family has left out, if it has.
    pub fn qualified(&self, path: &syn::Path) -> Option<syn::Path> {
        let domain = identifier(self.scope.implied_domain(&written(path))?);
        Some(syn::parse_quote_spanned!(path.span()=> #domain::#path))
    }

    /// Whether `path` is in scope or in the standard library.
    pub fn is_item(&self, path: &syn::Path) -> bool {
        let name = written(path);
        self.scope.has(&name)
            || name.split("::").next().is_some_and(|first| STANDARD.contains(&first))
    }

    /// Resolves the expressions inside the macros that a formula may use.
    fn invocation(&mut self, invocation: &mut syn::Macro) -> syn::Result<()> {
        let tokens = &invocation.tokens;
        match written(&invocation.path).as_str() {
            "vec" => {
                let mut items: Expr = syn::parse2(quote::quote!([#tokens]))?;
                visit_mut::visit_expr_mut(self, &mut items);
                invocation.tokens = rewrite::without_brackets(&items);
            }
            "format" | "matches" => {
                let is_format = invocation.path.is_ident("format");
                invocation.tokens =
                    invocation.parse_body_with(|input: syn::parse::ParseStream| {
                        let mut items = vec![input.parse::<Expr>()?];
                        while is_format && input.parse::<Option<syn::Token![,]>>()?.is_some() {
                            items.push(input.parse()?);
                        }
                        items.iter_mut().for_each(|item| self.visit_expr_mut(item));
                        let rest: proc_macro2::TokenStream = input.parse()?;
                        Ok(quote::quote!(#(#items),* #rest))
                    })?;
            }
            name => {
                return Err(syn::Error::new(
                    invocation.path.span(),
                    format!("unknown macro `{name}!`"),
                ));
            }
        }
        Ok(())
    }
}

impl VisitMut for Resolver<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let replacement = match expr {
            Expr::Path(path) if path.qself.is_none() => self.value(&path.path),
            Expr::Call(call) => self.call(call),
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                rewrite::expression(expr, self.role != Role::Lower && self.closures == 0)
            }
        };
        if let Some(replacement) = replacement {
            *expr = replacement;
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.scoped(|this| visit_mut::visit_block_mut(this, block));
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
        self.bind(
            &local.pat,
            local.init.as_ref().is_some_and(|init| matches!(*init.expr, Expr::Closure(_))),
        );
    }

    fn visit_expr_let_mut(&mut self, test: &mut syn::ExprLet) {
        self.visit_expr_mut(&mut test.expr);
        self.bind(&test.pat, false);
    }

    fn visit_expr_if_mut(&mut self, choice: &mut syn::ExprIf) {
        self.scoped(|this| {
            this.visit_expr_mut(&mut choice.cond);
            this.branch(|this| this.visit_block_mut(&mut choice.then_branch));
        });
        choice
            .else_branch
            .iter_mut()
            .for_each(|(_, other)| self.branch(|this| this.visit_expr_mut(other)));
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.branch(|this| {
            this.bind(&arm.pat, false);
            arm.guard.iter_mut().for_each(|(_, guard)| this.visit_expr_mut(guard));
            this.visit_expr_mut(&mut arm.body);
        });
    }

    fn visit_expr_for_loop_mut(&mut self, repetition: &mut syn::ExprForLoop) {
        self.visit_expr_mut(&mut repetition.expr);
        self.branch(|this| {
            this.bind(&repetition.pat, false);
            this.visit_block_mut(&mut repetition.body);
        });
    }

    fn visit_expr_while_mut(&mut self, repetition: &mut syn::ExprWhile) {
        self.branch(|this| visit_mut::visit_expr_while_mut(this, repetition));
    }

    fn visit_expr_closure_mut(&mut self, closure: &mut syn::ExprClosure) {
        self.closures += 1;
        self.branch(|this| {
            closure.inputs.iter().for_each(|input| this.bind(input, false));
            this.visit_expr_mut(&mut closure.body);
        });
        self.closures -= 1;
    }

    fn visit_macro_mut(&mut self, invocation: &mut syn::Macro) {
        if let Err(error) = self.invocation(invocation) {
            self.source.fault(
                error.span(),
                &error,
                "a formula can use `vec!`, `format!` and `matches!`",
            );
        }
    }

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        self.source.fault(
            item.span(),
            "a formula cannot declare items",
            "put functions in a Rust file beside the family, or in ops/rules",
        );
    }
}

//! Finds what a block of Rust may call. It follows names and not types, so it may give too many.

use quote::quote;
use std::collections::BTreeSet;
use syn::visit::{self, Visit};

/// The functions that `body` names, apart from its own variables and `parameters`. A method stands
/// as `.name`, and the end of a path as both `name` and `Owner::name`.
pub(crate) fn callees(
    body: &syn::Block,
    parameters: Vec<String>,
    self_type: &str,
) -> BTreeSet<String> {
    let mut search = CalleeSearch { variables: parameters, self_type, found: BTreeSet::new() };
    search.visit_block(body);
    search.found
}

/// The names that a function's parameters bind.
pub(crate) fn parameters(signature: &syn::Signature) -> Vec<String> {
    let mut search = CalleeSearch { variables: Vec::new(), self_type: "", found: BTreeSet::new() };
    search.visit_signature(signature);
    search.variables
}

struct CalleeSearch<'a> {
    /// Those in scope, which hide functions of their names.
    variables: Vec<String>,
    self_type: &'a str,
    found: BTreeSet<String>,
}

impl CalleeSearch<'_> {
    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.variables.len();
        visit(self);
        self.variables.truncate(outer);
    }
}

impl Visit<'_> for CalleeSearch<'_> {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.variables.push(pattern.ident.to_string());
    }

    fn visit_block(&mut self, block: &syn::Block) {
        self.scoped(|search| visit::visit_block(search, block));
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.scoped(|search| visit::visit_arm(search, arm));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        local.init.iter().for_each(|init| self.visit_local_init(init));
        self.visit_pat(&local.pat);
    }

    fn visit_expr(&mut self, expression: &syn::Expr) {
        match expression {
            // Its names last until the end of the `if` or `while` that it belongs to.
            syn::Expr::Let(binding) => {
                self.visit_expr(&binding.expr);
                self.visit_pat(&binding.pat);
            }
            syn::Expr::Binary(_) => visit::visit_expr(self, expression),
            syn::Expr::ForLoop(each) => self.scoped(|search| {
                search.visit_expr(&each.expr);
                search.visit_pat(&each.pat);
                search.visit_block(&each.body);
            }),
            _ => self.scoped(|search| visit::visit_expr(search, expression)),
        }
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.found.insert(format!(".{}", call.method));
        visit::visit_expr_method_call(self, call);
    }

    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        let mut names = path.path.segments.iter().rev().map(|segment| segment.ident.to_string());
        match (names.next(), names.next()) {
            (Some(name), Some(owner)) => {
                let owner = if owner == "Self" { self.self_type } else { &owner };
                self.found.extend([format!("{owner}::{name}"), name]);
            }
            (name, _) => self.found.extend(name.filter(|name| !self.variables.contains(name))),
        }
    }

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        let tokens = &invocation.tokens;
        syn::parse2(quote!([#tokens])).iter().for_each(|arguments| self.visit_expr(arguments));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_hides_a_function_only_within_its_scope() {
        let body = syn::parse_quote!({
            let wrapped = wrapped(x);
            let pick = |place| place + 1;
            vec![pick(wrapped).mean(), Self::new(other)].map(place)
        });
        let found = callees(&body, vec!["x".into(), "other".into()], "Pool");
        let expected = [".map", ".mean", "Pool::new", "new", "place", "wrapped"];
        assert_eq!(found, expected.map(String::from).into());
    }
}

//! Calls in a formula: of a function in the vocabulary or, in a decomposition, of another op.

use super::resolve::{Resolver, written};
use super::{OpCall, Role, identifier};
use crate::fault::suggest;
use crate::rust_types::rust_type;
use crate::schema::Schema;
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::collections::BTreeSet;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, parse_quote, parse_quote_spanned};

/// The ops that a path may name: `to::dtype` is `aten::to.dtype`, or `dtype` in the namespace `to`.
fn candidate_ops(path: &str) -> Vec<String> {
    match path.split("::").collect::<Vec<_>>()[..] {
        [base] => vec![format!("aten::{base}")],
        [first, second] => vec![format!("aten::{first}.{second}"), format!("{first}::{second}")],
        [namespace, base, overload] => vec![format!("{namespace}::{base}.{overload}")],
        _ => Vec::new(),
    }
}

impl Resolver<'_> {
    /// Resolves a call, and gives the expression that replaces it, if any.
    pub fn call(&mut self, call: &mut syn::ExprCall) -> Option<Expr> {
        let Expr::Path(syn::ExprPath { path, .. }) = (*call.func).clone() else {
            visit_mut::visit_expr_call_mut(self, call);
            return None;
        };
        let (language, name) = (self.language, written(&path));
        let is_closure =
            self.locals.iter().any(|local| local.is_closure && path.is_ident(&local.name));
        if self.role == Role::Decompose
            && !is_closure
            && let Some(schema) = candidate_ops(&name).iter().find_map(|op| language.schema(op))
        {
            return self.op_call(schema, call);
        }
        for arg in &mut call.args {
            // `name = value` belongs to an op whose name is wrong, which is reported below.
            self.visit_expr_mut(if let Expr::Assign(keyword) = arg {
                &mut keyword.right
            } else {
                arg
            });
        }
        let (args, path) =
            (&call.args, self.qualified(&path).filter(|_| !is_closure).unwrap_or(path));
        let name = written(&path);
        match self.scope.function(&name) {
            _ if is_closure => None,
            _ if self.role == Role::Read && name == "item" => Some(parse_quote!(call.item(#args)?)),
            Some(function) => {
                self.functions.push(function.definition.clone());
                let context = function.ops.as_ref().map(|ops| self.decomposing_rule(&path, ops));
                let arity = function.arity - usize::from(context.is_some());
                if arity != args.len() {
                    let message = format!("`{name}` takes {arity} arguments, not {}", args.len());
                    let definition = &function.definition;
                    let help =
                        format!("{} defines it as {}", definition.file, definition.call(&name));
                    self.source.fault(path.span(), message, help);
                }
                // A name in call position is never a variable, although Rust would take it for one.
                let is_shadowed = self.names.contains(&name)
                    || self.locals.iter().any(|local| path.is_ident(&local.name));
                let domain = self.scope.own_domain_of(&name).map(identifier).into_iter();
                let module = is_shadowed.then(|| quote!(vocabulary:: #(#domain::)*));
                let question = (function.returns_result && self.closures == 0).then(|| quote!(?));
                Some(parse_quote!(#module #path(#context #args) #question))
            }
            None if self.is_item(&path) => None,
            None => {
                self.unknown_callee(&path, &name);
                None
            }
        }
    }

    /// Notes the calls of a rule that is part of a decomposition, and gives its first argument.
    fn decomposing_rule(&mut self, path: &syn::Path, ops: &BTreeSet<String>) -> TokenStream {
        if self.role != Role::Decompose {
            let message = format!("`{}` calls ops", written(path));
            self.source.fault(path.span(), message, "only `decompose` can use it");
        }
        let bytes = path.span().byte_range();
        let call =
            |op: &String| OpCall { op: op.clone(), is_conditional: true, bytes: bytes.clone() };
        self.calls.extend(ops.iter().map(call));
        quote!(call,)
    }

    fn unknown_callee(&self, path: &syn::Path, name: &str) {
        let op = candidate_ops(name).into_iter().next().unwrap_or_default();
        let functions = self.scope.functions();
        let (what, help) = if self.role == Role::Decompose {
            (
                "op or function",
                suggest(
                    name,
                    functions.filter(|_| !name.contains("::")),
                    &self.language.suggest_op(&op),
                ),
            )
        } else if let Some(hint) = self.scope.alias_hint(name).filter(|_| self.role == Role::Lower)
        {
            ("function", hint)
        } else if self.language.schema(&op).is_some() {
            let functions = "`cargo ops functions` lists what other formulas can call";
            ("function", format!("only `decompose` can call the op `{op}`; {functions}"))
        } else {
            (
                "function",
                suggest(
                    name,
                    functions,
                    "a formula can call the public functions of its domain, the prelude and the builder",
                ),
            )
        };
        let help = self.scope.domain_hint(name).unwrap_or(help);
        self.source.fault(path.span(), format!("unknown {what} `{name}`"), help);
    }

    fn op_call(&mut self, schema: &Schema, call: &mut syn::ExprCall) -> Option<Expr> {
        let (op, span) = (schema.name.to_string(), call.func.span());
        if self.closures > 0 {
            self.source.fault(
                span,
                "an op cannot be called inside a closure",
                "use `if let`, `match` or a `for` loop",
            );
        }
        let args = self.op_arguments(schema, call)?;
        self.calls.push(OpCall {
            op: op.clone(),
            is_conditional: self.branches > 0,
            bytes: span.byte_range(),
        });
        let optional = self.language.optional_returns.get(&op);
        let typed = schema.returns.iter().enumerate().map(|(index, result)| {
            let mut ty = result.ty;
            ty.optional |= optional.is_some_and(|optional| optional.get(index) == Some(&true));
            (rust_type(ty, &quote!(Tensor), &quote!()), Literal::usize_unsuffixed(index))
        });
        let (types, indices): (Vec<_>, Vec<_>) = typed.unzip();
        let results = quote_spanned!(span=> call.op(#op, [#(#args),*])?);
        Some(match &types[..] {
            [only] if only.to_string() == "& Tensor" => {
                parse_quote_spanned!(span=> call.tensor(#op, [#(#args),*])?)
            }
            [only] => parse_quote!(argument::<_, #only>(#results, 0)?),
            _ => parse_quote!({
                let results = #results;
                (#(argument::<_, #types>(results, #indices)?,)*)
            }),
        })
    }

    /// One `Arg` for each of the schema's arguments, up to the last that is given.
    fn op_arguments(
        &mut self,
        schema: &Schema,
        call: &mut syn::ExprCall,
    ) -> Option<Vec<TokenStream>> {
        let help = format!("the schema is {schema}");
        let mut given: Vec<Option<TokenStream>> = vec![None; schema.args.len()];
        for (index, arg) in call.args.iter_mut().enumerate() {
            let span = arg.span();
            let (position, value) = match arg {
                Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                    let is_named = |arg: &_| matches!(&**left, Expr::Path(name) if name.path.is_ident(&identifier(arg)));
                    let position = schema.args.iter().position(|arg| is_named(arg.name.as_str()));
                    if position.is_none() {
                        let name = left.to_token_stream().to_string();
                        let message = format!("`{}` has no argument `{name}`", schema.name);
                        let names = schema.args.iter().map(|arg| &arg.name);
                        self.source.fault(left.span(), message, suggest(&name, names, &help));
                        return None;
                    }
                    (position, &mut **right)
                }
                positional => (Some(index), positional),
            };
            self.visit_expr_mut(value);
            match position.and_then(|position| given.get_mut(position)) {
                Some(slot @ None) => *slot = Some(as_arg(value)),
                _ => self.source.fault(
                    span,
                    format!("`{}` has no place for this argument", schema.name),
                    &help,
                ),
            }
        }
        let is_needed = |arg: &crate::schema::Argument| arg.default.is_none() && !arg.ty.optional;
        if let Some((absent, _)) =
            schema.args.iter().zip(&given).find(|(arg, given)| given.is_none() && is_needed(arg))
        {
            self.source.fault(
                call.func.span(),
                format!("`{}` needs the argument `{}`", schema.name, absent.name),
                help,
            );
            return None;
        }
        while given.pop_if(|last| last.is_none()).is_some() {}
        Some(given.into_iter().map(|arg| arg.unwrap_or_else(|| quote!(Arg::Default))).collect())
    }
}

/// `None` and `[]` have no type of their own for `Arg::from` to go by.
fn as_arg(value: &Expr) -> TokenStream {
    match value {
        Expr::Path(name) if name.path.is_ident("None") => quote!(Arg::None),
        Expr::Array(list) if list.elems.is_empty() => quote!(Arg::Ints(Vec::new())),
        _ => quote!(Arg::from(#value)),
    }
}

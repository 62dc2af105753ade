//! The function of an entry's strategy, and its shim.

use super::bindings::{self, name_at};
use super::index;
use crate::formula::{Formula, Origin};
use crate::load::Kind;
use crate::model::{Entry, HostKernel, Outputs, Strategy};
use crate::rust_types::rust_type;
use crate::schema::BaseType;
use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use std::collections::BTreeSet;

pub(super) fn function(entry: &Entry) -> Option<TokenStream> {
    Some(match entry.strategy.as_ref()? {
        Strategy::Lower { formula, symbolic } => lower(entry, formula, symbolic),
        Strategy::Decompose(formula) => {
            let body = on_tensors(entry, formula, true);
            quote!(fn decompose(call: &Decomposing) -> Result<Vec<Arg>> { #body })
        }
        Strategy::Read(formula) => {
            let body = on_tensors(entry, formula, false);
            quote!(fn read(call: &Reading) -> Result<Vec<Arg>> { #body })
        }
        Strategy::View { formula, .. } => {
            let names = bindings::needed_by(entry, formula, &quote!(args), false);
            quote!(fn view(args: &[Arg<Meta>]) -> Result<Vec<Option<Meta>>> { #names Ok(results(#formula)) })
        }
    })
}

/// The positions of the tensors that `formula` names, and of the scalars among `symbolic`.
pub(super) fn operands(entry: &Entry, formula: &Formula, symbolic: &BTreeSet<usize>) -> Vec<usize> {
    let is_operand = |position: &usize| {
        let arg = &entry.schema.args[*position];
        formula.reads.contains(&arg.name)
            && (arg.ty.base == BaseType::Tensor || symbolic.contains(position))
    };
    (0..entry.schema.args.len()).filter(is_operand).collect()
}

fn is_promoted(entry: &Entry, position: usize) -> bool {
    entry.rules.promotion.as_ref().is_some_and(|promotion| promotion.positions.contains(&position))
}

/// The dtype in which promoted operands are computed.
fn compute_dtype(entry: &Entry) -> TokenStream {
    if entry.rules.widens { quote!(promoted.widened()) } else { quote!(promoted) }
}

fn lower(entry: &Entry, formula: &Formula, symbolic: &BTreeSet<usize>) -> TokenStream {
    let operands = operands(entry, formula, symbolic);
    let promotes = operands.iter().any(|&position| is_promoted(entry, position));
    let names = bindings::needed_by(entry, formula, &quote!(call.args), promotes);
    let values = operands.into_iter().map(|position| value(entry, position));
    // An argument with that name, as the gradient of attention has, hides the rule's result.
    let names_out = formula.reads.contains("out") && entry.schema.position("out").is_none();
    let out = names_out.then(|| out(entry));
    let rng = formula.reads.contains("rng").then(|| quote!(let rng = call.rng()?;));
    let mut fitted = results(&formula.origin);
    if entry.rules.widens {
        fitted = quote!(call.rounded(#fitted));
    }
    fitted = match entry.rules.kind {
        Some(Kind::Pointwise) => quote!(call.broadcast(#fitted)),
        Some(Kind::Reduction) => quote!(call.unsqueezed(#fitted)),
        _ => fitted,
    };
    quote! {
        fn lower(call: &Lowering) -> Result<Vec<Option<Value>>> {
            #names #(#values)* #out #rng
            let result = #formula;
            Ok(#fitted)
        }
    }
}

/// Binds an argument's name to its symbolic value, cast as the entry promotes and widens.
fn value(entry: &Entry, position: usize) -> TokenStream {
    let (name, ty, at) =
        (name_at(&entry.schema, position), entry.schema.args[position].ty, index(position));
    let rust = match (ty.list, ty.optional) {
        (Some(_), _) => rust_type(ty, &quote!(Value), &quote!()),
        (None, true) => quote!(Option<Value>),
        (None, false) => quote!(Value),
    };
    let compute = compute_dtype(entry);
    let promotion = entry.rules.promotion.as_ref();
    let value = if promotion.is_some_and(|promotion| promotion.unrounded.contains(&position)) {
        quote!(call.unrounded(#at, promoted, #compute)?)
    } else if is_promoted(entry, position) {
        quote!(call.promoted(#at, promoted, #compute)?)
    } else if entry.rules.widens && ty.base == BaseType::Tensor {
        quote!(call.widened(#at)?)
    } else {
        quote!(call.value(#at)?)
    };
    quote!(let #name: #rust = #value;)
}

/// Binds `out`: the one output's metadata, a tuple for several, and a slice for a list.
fn out(entry: &Entry) -> TokenStream {
    let fresh: Vec<_> = entry.schema.returns.iter().filter(|result| !result.is_written()).collect();
    let each = (0..fresh.len()).map(|position| {
        let is_optional =
            matches!(&entry.rules.outputs, Outputs::Each(rules) if rules[position].when.is_some());
        let at = index(position);
        if is_optional { quote!(call.optional_output(#at)) } else { quote!(call.output(#at)?) }
    });
    match fresh[..] {
        [only] if only.ty.list.is_some() => quote!(let out = call.outputs;),
        [_] => quote!(let out = #(#each)*;),
        _ => quote!(let out = (#(#each),*);),
    }
}

/// The body of a function whose formula sees tensors as handles.
fn on_tensors(entry: &Entry, formula: &Formula, can_cast: bool) -> TokenStream {
    let operands = operands(entry, formula, &BTreeSet::new());
    let promoted: Vec<_> = operands
        .iter()
        .filter(|&&at| can_cast && is_promoted(entry, at))
        .map(|&at| index(at))
        .collect();
    let names = bindings::needed_by(entry, formula, &quote!(call.args), !promoted.is_empty());
    let compute = compute_dtype(entry);
    let source = if promoted.is_empty() {
        quote!(call.tensors)
    } else {
        quote!(call.promoted(&[#(#promoted),*], #compute)?)
    };
    let tensors = rebind(entry, &operands, &quote!(Tensor));
    let results: Vec<_> = (0..entry.schema.returns.len())
        .map(|position| format_ident!("result_{position}", span = formula.origin.result))
        .collect();
    let pattern = match &results[..] {
        [] => quote!(_),
        [only] => quote!(#only),
        _ => quote!((#(#results),*)),
    };
    quote! {
        #names
        let args = #source;
        #tensors
        let #pattern = #formula;
        Ok(vec![#(Arg::from(#results)),*])
    }
}

/// Binds the arguments at `positions` anew from `args`, in which `tensor` stands for a tensor.
fn rebind(entry: &Entry, positions: &[usize], tensor: &TokenStream) -> TokenStream {
    let each = positions.iter().map(|&position| {
        let (name, at) = (name_at(&entry.schema, position), index(position));
        let ty = rust_type(entry.schema.args[position].ty, tensor, &quote!());
        quote!(let #name: #ty = argument(args, #at)?;)
    });
    each.collect()
}

/// The function `shim` if there is a kernel, and `takes_host` if only some calls do.
pub(super) fn shim(entry: &Entry) -> Option<TokenStream> {
    let host = entry.host.as_ref()?;
    let when = host.when.as_ref().map(|when| {
        let names = bindings::needed_by(entry, when, &quote!(args), false);
        quote!(fn takes_host(args: &[Arg<Meta>]) -> Result<bool> { #names Ok(#when) })
    });
    let Some(kernel) = &host.kernel else { return when };
    let (kernel, results) = (kernel_call(entry, kernel), results(&kernel.origin));
    Some(quote! {
        #when

        fn shim(host: &mut dyn Host, args: &[Arg]) -> Result<Vec<Arg>> {
            let args = &host.fetch(args)?;
            #kernel
            host.finish(#results)
        }
    })
}

fn kernel_call(
    entry: &Entry,
    HostKernel { path, positions, returns_result, origin, .. }: &HostKernel,
) -> TokenStream {
    let typed = rebind(entry, positions, &quote!(HostTensor));
    let names = positions.iter().map(|&position| name_at(&entry.schema, position));
    let question = returns_result.then(|| quote!(?));
    let call =
        quote!(#path(#(#names),*) #question).into_iter().map(|token| respan(token, origin.result));
    quote!(#typed let result = #(#call)*;)
}

fn respan(mut token: TokenTree, span: Span) -> TokenTree {
    if let TokenTree::Group(group) = &token {
        let inner = group.stream().into_iter().map(|token| respan(token, span));
        token = Group::new(group.delimiter(), inner.collect()).into();
    }
    token.set_span(span);
    token
}

/// Flattens `result`. If that has the wrong type, rustc blames the text that gave it.
fn results(origin: &Origin) -> TokenStream {
    quote_spanned!(origin.result=> results(result))
}

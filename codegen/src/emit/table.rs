//! An entry's rows in the static table: its own, and one for each derived form.

use super::rule::returns_new_values;
use super::strategy::operands;
use super::{index, optional_index};
use crate::load::OutDtype;
use crate::model::{Entry, Form, FormKind, Strategy};
use crate::rust_types::param_kind;
use crate::schema::{Argument, Literal, Schema, aten};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub(super) fn rows(entry: &Entry, has_rule: bool) -> TokenStream {
    let signature = signature(&entry.schema, entry);
    let rule = if has_rule { quote!(Some(rule)) } else { quote!(None) };
    let (strategy, fallback) = (strategy(entry), fallback(entry));
    let mutates = entry
        .rules
        .mutations
        .iter()
        .filter(|_| returns_new_values(entry))
        .map(|(position, _)| index(*position));
    let itemwise = entry.rules.mutations.iter().filter(|_| entry.is_itemwise);
    let itemwise = itemwise.map(|(position, _)| index(*position));
    let count = index(entry.forms.len());
    let forms = entry.forms.iter().map(|form| derived(entry, form));
    let forms = (!entry.forms.is_empty())
        .then(|| quote!(pub static FORMS: [OpDef; #count] = [#(#forms),*];));
    quote! {
        pub static OP: OpDef = OpDef { #signature rule: #rule, strategy: #strategy, fallback: #fallback, mutates: &[#(#mutates),*], itemwise_writes: &[#(#itemwise),*] };
        #forms
    }
}

/// The fields that follow from the schema, and those that all of an entry's rows share.
fn signature(schema: &Schema, entry: &Entry) -> TokenStream {
    let Entry { source, replaces, from_cpu, .. } = entry;
    let name = schema.name.to_string();
    let params = schema.args.iter().enumerate().map(|(position, arg)| {
        let role = role(schema, position, entry).map(|role| quote!(.with_role(ParamRole::#role)));
        let param = param(arg, from_cpu);
        quote!(#param #role)
    });
    let returns = schema.returns.iter().map(|result| {
        let handed_back = schema
            .args
            .iter()
            .position(|arg| result.is_written() && arg.alias == result.alias)
            .map(index);
        match (handed_back, result.ty.list) {
            (Some(position), _) => quote!(Return::Argument(#position)),
            (None, Some(_)) => quote!(Return::OutputList),
            (None, None) => quote!(Return::Output),
        }
    });
    let autocast = autocast(&name, entry).map(|policy| match policy {
        Some(policy) => {
            let policy = format_ident!("{policy}");
            quote!(Some(CastPolicy::#policy))
        }
        None => quote!(None),
    });
    quote!(name: #name, source: #source, replaces: #replaces, autocast: [#(#autocast),*], params: &[#(#params),*], returns: &[#(#returns),*],)
}

/// The names of a row's policies, for the CPU and for an accelerator.
fn autocast(name: &str, entry: &Entry) -> [Option<String>; 2] {
    fn names(policies: Option<[Option<impl std::fmt::Debug>; 2]>) -> [Option<String>; 2] {
        policies.unwrap_or_default().map(|policy| policy.map(|policy| format!("{policy:?}")))
    }
    match entry.autocast {
        Some(stated) => names(Some([stated.cpu, stated.accelerator])),
        None => names(aten().get(name).map(|op| [op.autocast.cpu, op.autocast.accelerator])),
    }
}

/// What the argument at `position` means to the frontends.
fn role(schema: &Schema, position: usize, entry: &Entry) -> Option<TokenStream> {
    let offset = schema.storage_offset();
    if offset == Some(position) {
        Some(quote!(StorageOffset))
    } else if (entry.reads_offset || offset.is_some()) && schema.first_tensor() == Some(position) {
        Some(quote!(Addressed))
    } else {
        (entry.random_if.as_ref() == Some(&schema.args[position].name)).then(|| quote!(RandomIf))
    }
}

fn param(arg: &Argument, from_cpu: &[String]) -> TokenStream {
    let name = &arg.name;
    let Some(kind) = param_kind(arg.ty) else {
        return quote!(Param::new(#name, ParamKind::Opaque));
    };
    let optional = arg.ty.optional.then(|| quote!(.or_none()));
    let default = arg
        .default
        .as_ref()
        .and_then(|default| literal(&default.value))
        .map(|value| quote!(.with_default(Literal::#value)));
    let on_cpu = from_cpu.contains(name).then(|| quote!(.or_on_cpu()));
    quote!(Param::new(#name, ParamKind::#kind) #optional #default #on_cpu)
}

fn literal(value: &Literal) -> Option<TokenStream> {
    let variant = |value: &dyn std::fmt::Debug| format_ident!("{}", format!("{value:?}"));
    let int = |int: &i64| proc_macro2::Literal::i64_unsuffixed(*int);
    Some(match value {
        Literal::None => return None,
        Literal::Bool(flag) => quote!(Scalar(Scalar::Bool(#flag))),
        Literal::Int(value) => {
            let value = int(value);
            quote!(Scalar(Scalar::Int(#value)))
        }
        Literal::Float(float) if float.is_finite() => quote!(Scalar(Scalar::Float(#float))),
        Literal::Float(float) => {
            let bits = float.to_bits();
            quote!(Scalar(Scalar::Float(f64::from_bits(#bits))))
        }
        Literal::Str(text) => quote!(Str(#text)),
        Literal::Ints(ints) => {
            let ints = ints.iter().map(int);
            quote!(Ints(&[#(#ints),*]))
        }
        Literal::DType(dtype) => {
            let dtype = variant(dtype);
            quote!(DType(DType::#dtype))
        }
        Literal::MemoryFormat(format) => {
            let format = variant(format);
            quote!(MemoryFormat(MemoryFormat::#format))
        }
    })
}

fn strategy(entry: &Entry) -> TokenStream {
    match &entry.strategy {
        None => quote!(Strategy::Host),
        Some(Strategy::Decompose(_)) => quote!(Strategy::Decompose(decompose)),
        Some(Strategy::Read(_)) => quote!(Strategy::Read(read)),
        Some(Strategy::View { base, .. }) => {
            let base = index(*base);
            quote!(Strategy::View { base: #base, geometry: view })
        }
        Some(Strategy::Lower { formula, symbolic }) => {
            let operands = operands(entry, formula, symbolic).into_iter().map(index);
            let (may_check, may_draw) = (formula.may_check, formula.reads.contains("rng"));
            let lets = entry.rules.lets.iter().map(|(_, formula)| formula);
            let may_read_offset = lets.chain([formula]).any(|formula| formula.may_read_offset);
            quote!(Strategy::Lower(Lower { function: lower, operands: &[#(#operands),*], may_check: #may_check, may_draw: #may_draw, may_read_offset: #may_read_offset }))
        }
    }
}

fn fallback(entry: &Entry) -> TokenStream {
    let Some(host) = &entry.host else { return quote!(None) };
    let reason = &host.reason;
    let shim = if host.kernel.is_some() { quote!(Some(shim)) } else { quote!(None) };
    let when = if host.when.is_some() { quote!(Some(takes_host)) } else { quote!(None) };
    quote!(Some(Fallback { reason: #reason, when: #when, shim: #shim }))
}

fn derived(entry: &Entry, form: &Form) -> TokenStream {
    let (signature, mut of) = (signature(&form.schema, entry), form.of.to_string());
    let parent_form = entry.forms.iter().find(|other| other.schema.name == form.of);
    let parent = parent_form.map_or(&entry.schema, |parent| &parent.schema);
    let is_view = parent.returns.iter().any(|result| result.alias.is_some());
    let how = match form.kind {
        FormKind::Also => quote!(Same),
        FormKind::InPlace if is_view => quote!(Same),
        FormKind::InPlace => quote!(InPlace),
        FormKind::Copy => quote!(Copy),
        FormKind::Foreach => {
            let lists = (0..form.schema.args.len())
                .filter(|&at| form.schema.args[at].ty.list.is_some())
                .map(index);
            quote!(Foreach { lists: &[#(#lists),*] })
        }
        FormKind::Out => {
            let outs =
                (0..form.schema.args.len()).filter(|&at| form.schema.args[at].is_out()).map(index);
            // A form that PyTorch generates only copies the result, whatever the op's own kernel does.
            let dumped = aten().get(&form.schema.name.to_string());
            let is_native = !dumped.is_some_and(|op| op.tags.contains(&"generated"));
            let policy = if is_native { entry.out_dtype } else { OutDtype::Refuse };
            // `unbind_copy` and its like write one view after another, so each sees the earlier writes.
            let copied = parent_form.filter(|parent| parent.kind == FormKind::Copy);
            let copied = copied.filter(|_| is_native && parent.returns[0].ty.list.is_some());
            of = copied.map_or(of, |copy| copy.of.to_string());
            let casts = matches!(policy, OutDtype::Cast | OutDtype::Copy | OutDtype::Convert);
            let order = match policy {
                OutDtype::Convert => quote!(OfResultUnlessCast),
                _ if is_native && policy != OutDtype::Copy && copied.is_none() => quote!(OfResult),
                _ => quote!(Contiguous),
            };
            let takes_outs_dtype =
                |&at: &usize| policy == OutDtype::Compute || form.args[at].is_none();
            let dtype = optional_index(parent.position("dtype").filter(takes_outs_dtype));
            let apart = entry.keeps_out_apart;
            quote!(Out { outs: &[#(#outs),*], casts: #casts, order: OutOrder::#order, apart: #apart, dtype: #dtype })
        }
    };
    let args = form.args.iter().copied().map(optional_index);
    let writes_list = form.kind == FormKind::InPlace && form.schema.args[0].ty.list.is_some();
    let itemwise = writes_list.then(|| index(0));
    quote! {
        OpDef {
            #signature
            rule: None,
            strategy: Strategy::Derived(Derivation { of: #of, args: &[#(#args),*], form: Form::#how }),
            fallback: None,
            mutates: &[],
            itemwise_writes: &[#itemwise],
        }
    }
}

//! A schema's types in Rust.

use crate::schema::{BaseType, Type};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

/// Whether no entry can read a value of this type.
pub(crate) fn is_opaque(ty: Type) -> bool {
    param_kind(ty).is_none()
}

/// The runtime's `ParamKind`, or `None` for one that is opaque.
pub(crate) fn param_kind(ty: Type) -> Option<TokenStream> {
    use BaseType::*;
    let Some(list) = ty.list else {
        return Some(match ty.base {
            Tensor => quote!(Tensor),
            Scalar => quote!(Scalar),
            Bool | SymBool => quote!(Bool),
            Int | SymInt => quote!(Int),
            Float => quote!(Float),
            Str => quote!(Str),
            ScalarType => quote!(DType),
            MemoryFormat => quote!(MemoryFormat),
            _ => return None,
        });
    };
    let length = list.length.map(Literal::usize_unsuffixed);
    let length = length.map_or(quote!(None), |length| quote!(Some(#length)));
    Some(match (ty.base, list.optional_items) {
        (Tensor, true) => quote!(OptionalTensors),
        (Tensor, false) => quote!(Tensors),
        (Scalar, false) => quote!(Scalars),
        (Bool | SymBool, false) => quote!(Bools(#length)),
        (Float, false) => quote!(Floats),
        (Int | SymInt, false) => quote!(Ints(#length)),
        _ => return None,
    })
}

/// The `Copy` type of a value, where `tensor` stands for a tensor and references have `lifetime`.
pub(crate) fn rust_type(ty: Type, tensor: &TokenStream, lifetime: &TokenStream) -> TokenStream {
    let item = match ty.base {
        BaseType::Tensor => tensor.clone(),
        BaseType::Scalar => quote!(Scalar),
        BaseType::Bool | BaseType::SymBool => quote!(bool),
        BaseType::Int | BaseType::SymInt => quote!(i64),
        BaseType::Float => quote!(f64),
        BaseType::Str => quote!(str),
        BaseType::ScalarType => quote!(DType),
        BaseType::MemoryFormat => quote!(MemoryFormat),
        _ => quote!(()),
    };
    let value = match ty.list {
        Some(list) if list.optional_items => quote!(&#lifetime [Option<#item>]),
        Some(_) => quote!(&#lifetime [#item]),
        None if matches!(ty.base, BaseType::Tensor | BaseType::Str) => quote!(&#lifetime #item),
        None => item,
    };
    if ty.optional { quote!(Option<#value>) } else { value }
}

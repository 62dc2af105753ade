//! Gives a call's arguments their static types, and takes a formula's results back. Only generated
//! code uses this.

use crate::{Arg, DType, Error, HostTensor, MemoryFormat, Meta, Result, Scalar, Tensor, Value};

/// The argument at `position`, as the type that the schema gives it.
#[doc(hidden)]
pub fn argument<'a, T, R: FromArg<'a, T>>(args: &'a [Arg<T>], position: usize) -> Result<R> {
    args.get(position).and_then(R::from_arg).ok_or_else(|| {
        Error::FaultyEntry(format!("value {position} is no `{}`", std::any::type_name::<R>()))
    })
}

#[doc(hidden)]
pub trait FromArg<'a, T>: Sized {
    fn from_arg(arg: &'a Arg<T>) -> Option<Self>;
}

macro_rules! from_arg {
    ($($generics:tt $tensor:ty => $rust:ty: $pattern:pat => $value:expr;)*) => {
        $(from_arg!(@one $generics $tensor => $rust: $pattern => $value);)*
    };
    (@one [$($generic:ident)?] $tensor:ty => $rust:ty: $pattern:pat => $value:expr) => {
        impl<'a $(, $generic)?> FromArg<'a, $tensor> for $rust {
            fn from_arg(arg: &'a Arg<$tensor>) -> Option<Self> {
                if let $pattern = arg { Some($value) } else { None }
            }
        }
    };
}

from_arg! {
    [T] T => bool: Arg::Scalar(Scalar::Bool(flag)) => *flag;
    [T] T => i64: Arg::Scalar(Scalar::Int(int)) => *int;
    [T] T => f64: Arg::Scalar(Scalar::Float(float)) => *float;
    [T] T => Scalar: Arg::Scalar(scalar) => *scalar;
    [T] T => &'a str: Arg::Str(text) => text;
    [T] T => DType: Arg::DType(dtype) => *dtype;
    [T] T => MemoryFormat: Arg::MemoryFormat(format) => *format;
    [T] T => &'a [bool]: Arg::Bools(flags) => flags;
    [T] T => &'a [i64]: Arg::Ints(ints) => ints;
    [T] T => &'a [f64]: Arg::Floats(floats) => floats;
    [T] T => &'a [Scalar]: Arg::Scalars(scalars) => scalars;
    [] Value => Value: Arg::Tensor(value) => *value;
}

macro_rules! tensors_from_arg {
    ($($tensor:ty),*) => {$(
        from_arg! {
            [] $tensor => &'a $tensor: Arg::Tensor(tensor) => tensor;
            [] $tensor => &'a [$tensor]: Arg::Tensors(tensors) => tensors;
            [] $tensor => &'a [Option<$tensor>]: Arg::OptionalTensors(tensors) => tensors;
        }
    )*};
}
tensors_from_arg!(Meta, Value, Tensor, HostTensor);

impl<'a, T, R: FromArg<'a, T>> FromArg<'a, T> for Option<R> {
    fn from_arg(arg: &'a Arg<T>) -> Option<Self> {
        if let Arg::None = arg { Some(None) } else { R::from_arg(arg).map(Some) }
    }
}

/// A result, or any nesting of tuples, lists and options of them, as one list.
#[doc(hidden)]
pub fn results<T>(nested: impl Results<T>) -> Vec<Option<T>> {
    let mut flat = Vec::new();
    nested.append_to(&mut flat);
    flat
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "expected `{T}`, or a tuple, list or option of them, but found `{Self}`"
)]
pub trait Results<T> {
    fn append_to(self, flat: &mut Vec<Option<T>>);
}

macro_rules! single_results {
    ($($tensor:ty),*) => {$(
        impl Results<$tensor> for $tensor {
            fn append_to(self, flat: &mut Vec<Option<Self>>) {
                flat.push(Some(self));
            }
        }
        impl Results<$tensor> for Option<$tensor> {
            fn append_to(self, flat: &mut Vec<Self>) {
                flat.push(self);
            }
        }
    )*};
}
single_results!(Meta, Value, HostTensor);

impl<T, R: Results<T>> Results<T> for Vec<R> {
    fn append_to(self, flat: &mut Vec<Option<T>>) {
        self.into_iter().for_each(|item| item.append_to(flat));
    }
}

impl<T, R: Results<T>, const N: usize> Results<T> for [R; N] {
    fn append_to(self, flat: &mut Vec<Option<T>>) {
        self.into_iter().for_each(|item| item.append_to(flat));
    }
}

impl<T> Results<T> for () {
    fn append_to(self, _: &mut Vec<Option<T>>) {}
}

macro_rules! tuple_results {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<T, $first: Results<T> $(, $rest: Results<T>)*> Results<T> for ($first, $($rest),*) {
            fn append_to(self, flat: &mut Vec<Option<T>>) {
                let ($first, $($rest),*) = self;
                $first.append_to(flat);
                $($rest.append_to(flat);)*
            }
        }
        tuple_results!($($rest)*);
    };
}
tuple_results!(A B C D E F G H I);

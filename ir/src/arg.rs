//! The arguments and results of a call, before they are given their static types.

use crate::{DType, MemoryFormat, Meta, Scalar, Tensor};
use itertools::Itertools;
use std::fmt;
use std::hash::{Hash, Hasher};

/// One argument or result of an op. `T` is what stands for a tensor.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Arg<T = Tensor> {
    /// Left out, so that the schema's default applies.
    Default,
    /// Python's `None`. It also stands for a device, a layout or a generator.
    None,
    Scalar(Scalar),
    Str(String),
    DType(DType),
    MemoryFormat(MemoryFormat),
    Tensor(T),
    Bools(Vec<bool>),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Scalars(Vec<Scalar>),
    Tensors(Vec<T>),
    OptionalTensors(Vec<Option<T>>),
}

impl<T> Arg<T> {
    /// The tensors in this argument, those in lists included.
    pub fn tensors(&self) -> impl Iterator<Item = &T> {
        let (present, optional): (&[T], &[Option<T>]) = match self {
            Self::Tensor(tensor) => (std::slice::from_ref(tensor), &[]),
            Self::Tensors(tensors) => (tensors, &[]),
            Self::OptionalTensors(tensors) => (&[], tensors),
            _ => (&[], &[]),
        };
        present.iter().chain(optional.iter().flatten())
    }

    /// The same argument with each tensor converted, in the order of [`tensors`](Self::tensors).
    pub fn try_map<U, E>(&self, mut convert: impl FnMut(&T) -> Result<U, E>) -> Result<Arg<U>, E> {
        Ok(match self {
            Self::Default => Arg::Default,
            Self::None => Arg::None,
            Self::Scalar(scalar) => Arg::Scalar(*scalar),
            Self::Str(text) => Arg::Str(text.clone()),
            Self::DType(dtype) => Arg::DType(*dtype),
            Self::MemoryFormat(format) => Arg::MemoryFormat(*format),
            Self::Bools(flags) => Arg::Bools(flags.clone()),
            Self::Ints(ints) => Arg::Ints(ints.clone()),
            Self::Floats(floats) => Arg::Floats(floats.clone()),
            Self::Scalars(scalars) => Arg::Scalars(scalars.clone()),
            Self::Tensor(tensor) => Arg::Tensor(convert(tensor)?),
            Self::Tensors(tensors) => Arg::Tensors(tensors.iter().map(convert).try_collect()?),
            Self::OptionalTensors(tensors) => {
                let each = tensors.iter().map(|slot| slot.as_ref().map(&mut convert).transpose());
                Arg::OptionalTensors(each.try_collect()?)
            }
        })
    }

    /// [`try_map`](Self::try_map) for a conversion that cannot fail.
    pub fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> Arg<U> {
        let Ok(arg) = self.try_map(|tensor| Ok::<_, std::convert::Infallible>(convert(tensor)));
        arg
    }

    /// The tensor, if this is one.
    pub fn into_tensor(self) -> Option<T> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }
}

impl Hash for Arg<Meta> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash_metadata(state, |meta| meta);
    }
}

impl<T> Arg<T> {
    /// Hashes all that a rule can see of it.
    #[doc(hidden)]
    pub fn hash_metadata(&self, state: &mut impl Hasher, meta: impl Fn(&T) -> &Meta) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Default | Self::None => {}
            Self::Scalar(scalar) => scalar.hash(state),
            Self::Str(text) => text.hash(state),
            Self::DType(dtype) => dtype.hash(state),
            Self::MemoryFormat(format) => format.hash(state),
            Self::Tensor(tensor) => meta(tensor).hash(state),
            Self::Bools(flags) => flags.hash(state),
            Self::Ints(ints) => ints.hash(state),
            Self::Floats(floats) => floats.iter().map(|x| x.to_bits()).collect_vec().hash(state),
            Self::Scalars(scalars) => scalars.hash(state),
            Self::Tensors(tensors) => {
                state.write_usize(tensors.len());
                tensors.iter().for_each(|tensor| meta(tensor).hash(state));
            }
            Self::OptionalTensors(slots) => {
                state.write_usize(slots.len());
                slots.iter().for_each(|slot| slot.as_ref().map(&meta).hash(state));
            }
        }
    }
}

impl fmt::Display for Arg<Meta> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("the default"),
            Self::None => f.write_str("None"),
            Self::Scalar(scalar) => write!(f, "{scalar}"),
            Self::Str(text) => write!(f, "{text:?}"),
            Self::DType(dtype) => write!(f, "{dtype}"),
            Self::MemoryFormat(format) => write!(f, "{format:?}"),
            Self::Tensor(meta) => write!(f, "{meta}"),
            Self::Bools(flags) => write!(f, "{flags:?}"),
            Self::Ints(ints) => write!(f, "{ints:?}"),
            Self::Floats(floats) => write!(f, "{floats:?}"),
            Self::Scalars(scalars) => write!(f, "[{}]", scalars.iter().format(", ")),
            Self::Tensors(metas) => write!(f, "[{}]", metas.iter().format(", ")),
            Self::OptionalTensors(metas) => {
                let each = metas.iter().map(|meta| meta.clone().map_or(Self::None, Self::Tensor));
                write!(f, "[{}]", each.format(", "))
            }
        }
    }
}

macro_rules! conversions {
    ($($rust:ty => |$given:ident| $arg:expr;)*) => {$(
        impl From<$rust> for Arg {
            fn from($given: $rust) -> Self {
                $arg
            }
        }
    )*};
}

conversions! {
    bool => |flag| Self::Scalar(flag.into());
    i64 => |int| Self::Scalar(int.into());
    f64 => |float| Self::Scalar(float.into());
    Scalar => |scalar| Self::Scalar(scalar);
    &str => |text| Self::Str(text.to_owned());
    DType => |dtype| Self::DType(dtype);
    MemoryFormat => |format| Self::MemoryFormat(format);
    Tensor => |tensor| Self::Tensor(tensor);
    &Tensor => |tensor| Self::Tensor(tensor.clone());
}

/// What a list argument can hold.
#[doc(hidden)]
pub trait ListItem: Clone {
    fn list(items: Vec<Self>) -> Arg;
}

macro_rules! lists {
    ($($rust:ty => |$items:ident| $arg:expr;)*) => {$(
        impl ListItem for $rust {
            fn list($items: Vec<Self>) -> Arg {
                $arg
            }
        }
    )*};
}

lists! {
    bool => |flags| Arg::Bools(flags);
    i64 => |ints| Arg::Ints(ints);
    f64 => |floats| Arg::Floats(floats);
    Scalar => |scalars| Arg::Scalars(scalars);
    Tensor => |tensors| Arg::Tensors(tensors);
    &Tensor => |tensors| Arg::Tensors(tensors.into_iter().cloned().collect());
    Option<Tensor> => |tensors| Arg::OptionalTensors(tensors);
    Option<&Tensor> => |slots| Arg::OptionalTensors(slots.iter().map(|slot| slot.cloned()).collect());
}

impl<T: ListItem> From<Vec<T>> for Arg {
    fn from(items: Vec<T>) -> Self {
        T::list(items)
    }
}

impl<T: ListItem> From<&Vec<T>> for Arg {
    fn from(items: &Vec<T>) -> Self {
        T::list(items.clone())
    }
}

impl<T: ListItem> From<&[T]> for Arg {
    fn from(items: &[T]) -> Self {
        T::list(items.to_vec())
    }
}

impl<T: ListItem, const N: usize> From<[T; N]> for Arg {
    fn from(items: [T; N]) -> Self {
        T::list(items.into())
    }
}

impl<T: Into<Arg>> From<Option<T>> for Arg {
    fn from(optional: Option<T>) -> Self {
        optional.map_or(Self::None, Into::into)
    }
}

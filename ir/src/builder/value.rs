//! The symbolic tensor that a lowering works on.

use super::state::{Instruction, Ssa, or_keep_error, type_of, with_builder};
use super::{broadcast_to, cast, print, verify};
use crate::host_tensor::{decode, encode};
use crate::{DType, Error, Result, Scalar, Shaped};

/// A tensor in the graph being built. It has a dtype and sizes, and no storage.
///
/// A value made from a number is weak: in arithmetic, it takes the other operand's dtype.
#[derive(Clone, Copy, Debug)]
pub struct Value(usize);

/// What a [`Value`] stands for: an SSA value, under a pending reshape, transpose and broadcast.
#[derive(Clone, Debug)]
pub(super) struct Symbol {
    pub source: Source,
    pub dtype: DType,
    pub sizes: Vec<i64>,
    /// The axes along which the source's elements run, outermost first. The value is the same
    /// all along any other axis. No axis of size 1 is among them.
    pub axes: Vec<usize>,
    pub weak: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    Computed(Ssa),
    /// Emitted where it is used, since some regions cannot refer to values outside them.
    Constant(Scalar),
}

impl Symbol {
    pub fn constant(scalar: Scalar, dtype: DType) -> Self {
        let source = Source::Constant(decode(dtype, &encode(dtype, scalar)));
        Self { source, dtype, sizes: Vec::new(), axes: Vec::new(), weak: false }
    }

    pub fn register(self) -> Value {
        with_builder(|builder| {
            builder.symbols.push(self);
            Value(builder.symbols.len() - 1)
        })
    }
}

impl Value {
    /// The value of `ssa`, axis for axis.
    pub(super) fn of(ssa: Ssa) -> Self {
        let sizes = type_of(ssa).sizes;
        Self::laid_out(ssa, &sizes, 0..sizes.len())
    }

    /// The value with these sizes whose axes run through `ssa` in `order`.
    pub(super) fn laid_out(
        ssa: Ssa,
        sizes: &[i64],
        order: impl IntoIterator<Item = usize>,
    ) -> Self {
        let dtype = type_of(ssa).dtype;
        if sizes.contains(&0) {
            // Whatever computed nothing is dropped, which spares XLA most work on empty tensors.
            return Symbol { sizes: sizes.to_vec(), ..Symbol::constant(0.into(), dtype) }
                .register();
        }
        let axes = order.into_iter().filter(|&axis| sizes[axis] != 1).collect();
        let source = Source::Computed(ssa);
        Symbol { source, dtype, sizes: sizes.to_vec(), axes, weak: false }.register()
    }

    pub(super) fn symbol(self) -> Symbol {
        let symbol = with_builder(|builder| builder.symbols.get(self.0).cloned());
        or_keep_error(Symbol::constant(false.into(), DType::Bool), || {
            symbol.ok_or_else(|| Error::FaultyEntry("a value outlived its graph".into()))
        })
    }

    /// This value as `dtype`, which it must have already unless it is weak.
    pub(super) fn adapted_to(self, dtype: DType) -> Result<Self> {
        let own = self.symbol();
        let adapts = own.weak && own.dtype.can_cast_to(dtype);
        verify!(adapts || own.dtype == dtype, "{} meets {dtype} with no `cast`", own.dtype);
        Ok(cast(self, dtype))
    }

    pub(crate) fn is_weak(self) -> bool {
        self.symbol().weak
    }

    /// The type of the elements.
    pub fn dtype(self) -> DType {
        self.symbol().dtype
    }

    /// The size of each axis.
    pub fn sizes(self) -> Vec<i64> {
        self.symbol().sizes
    }

    /// The number of axes.
    pub fn rank(self) -> usize {
        self.sizes().len()
    }

    /// The number of elements.
    pub fn numel(self) -> i64 {
        self.sizes().iter().product()
    }

    /// The number in every element, if the builder knows it. Only a shortcut may depend on this:
    /// a symbolic scalar is known in an archive, and not under Python.
    pub fn as_constant(self) -> Option<Scalar> {
        match self.symbol().source {
            Source::Constant(scalar) => Some(scalar),
            Source::Computed(_) => None,
        }
    }
}

impl Shaped for Value {
    fn shape(self) -> (DType, Vec<i64>) {
        let symbol = self.symbol();
        (symbol.dtype, symbol.sizes)
    }
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Self {
        Symbol { weak: true, ..Symbol::constant(scalar, scalar.dtype()) }.register()
    }
}

macro_rules! from_number {
    ($($number:ty),*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                Scalar::from(number).into()
            }
        }
    )*};
}
from_number!(bool, i64, f64);

/// `fill`, cast and broadcast to the dtype and the sizes of `like`.
pub fn full(like: impl Shaped, fill: impl Into<Value>) -> Value {
    let (dtype, sizes) = like.shape();
    broadcast_to(cast(fill, dtype), &sizes)
}

/// Zeros with the dtype and the sizes of `like`.
pub fn zeros(like: impl Shaped) -> Value {
    full(like, 0)
}

/// A vector of numbers that are known when the graph is built.
pub fn constants(dtype: DType, numbers: impl IntoIterator<Item: Into<Scalar>>) -> Value {
    let numbers: Vec<Scalar> = numbers.into_iter().map(Into::into).collect();
    or_keep_error(false.into(), || {
        emit_constant(dtype, &[numbers.len() as i64], &numbers).map(Value::of)
    })
}

/// One number fills the tensor; more give its elements.
pub(super) fn emit_constant(dtype: DType, sizes: &[i64], numbers: &[Scalar]) -> Result<Ssa> {
    Instruction::new("stablehlo.constant", [])
        .attribute("value", print::dense(dtype, sizes, numbers))
        .emit(dtype, sizes)
}

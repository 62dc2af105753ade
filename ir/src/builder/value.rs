//! The symbolic tensor that a lowering works on.

use super::state::{Builder, or_poison, with_builder};
use super::{broadcast_to, cast, verify};
use crate::host_tensor::{decode, encode};
use crate::program::{Block, Op, TensorType, ValueId, ValueIds, ValueInfo};
use crate::{DType, Result, Scalar, Shaped};

/// A tensor in the graph being built. It has a dtype and sizes, and no storage. To use it in another
/// graph, or with none open, is an error.
///
/// A value made from a number is weak: in arithmetic, it takes the other operand's dtype.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    graph: u32,
    id: ValueId,
    dtype: DType,
    is_weak: bool,
}

impl Builder {
    /// A handle to `id`. An empty tensor becomes a constant, so that what computed it is dropped.
    pub(crate) fn value(&mut self, id: ValueId) -> Result<Value> {
        let ValueInfo { ty, splat } = &self.values[id.index()];
        if splat.is_none() && ty.sizes.contains(&0) {
            return self.constant(0.into(), ty.clone());
        }
        Ok(Value { graph: self.graph, id, dtype: ty.dtype, is_weak: false })
    }

    /// `number`, rounded to the type's dtype, in every element.
    pub(crate) fn constant(&mut self, number: Scalar, ty: TensorType) -> Result<Value> {
        let is_exact = number.dtype() == ty.dtype;
        let rounded = if is_exact { number } else { decode(ty.dtype, &encode(ty.dtype, number)) };
        let id = self.splat(rounded, ty)?;
        self.value(id)
    }

    fn info(&self, value: Value) -> Result<&ValueInfo> {
        verify!(self.graph != 0, "a value is used with no graph open, which only a lowering has");
        verify!(value.graph == self.graph, "a value is used outside the graph that made it");
        Ok(&self.values[value.id.index()])
    }

    /// The SSA value behind a handle, if the innermost open block can use it.
    pub(crate) fn operand(&self, value: Value) -> Result<ValueId> {
        self.info(value)?;
        self.verify_in_scope(value.id)?;
        Ok(value.id)
    }

    pub(crate) fn operands<T: FromIterator<ValueId>>(&self, values: &[Value]) -> Result<T> {
        values.iter().map(|&value| self.operand(value)).collect()
    }
}

impl Value {
    /// What a failed operation gives if it has no operand to give. No graph takes it.
    pub(crate) const POISON: Self =
        Self { graph: 0, id: ValueId(0), dtype: DType::Bool, is_weak: false };

    fn read<T: Default>(self, read: impl FnOnce(&ValueInfo) -> T) -> T {
        or_poison(T::default(), || with_builder(|builder| builder.info(self).map(read)))
    }

    pub(crate) fn ty(self) -> TensorType {
        TensorType { dtype: self.dtype, sizes: self.read(|info| info.ty.clone().sizes) }
    }

    pub(crate) fn has_sizes(self, sizes: &[i64]) -> bool {
        self.read(|info| *info.ty.sizes == *sizes)
    }

    /// This value as `dtype`, which it must have already unless it is weak.
    pub(crate) fn adapted_to(self, dtype: DType) -> Result<Self> {
        let adapts = self.is_weak && self.dtype.can_cast_to(dtype);
        verify!(adapts || self.dtype == dtype, "{} meets {dtype} with no `cast`", self.dtype);
        Ok(cast(self, dtype))
    }

    pub(crate) fn is_weak(self) -> bool {
        self.is_weak
    }

    pub(crate) fn with_weakness(self, is_weak: bool) -> Self {
        Self { is_weak, ..self }
    }

    /// The type of the elements.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// The size of each axis.
    pub fn sizes(self) -> Vec<i64> {
        self.read(|info| info.ty.sizes.to_vec())
    }

    /// The number of axes.
    pub fn rank(self) -> usize {
        self.read(|info| info.ty.sizes.len())
    }

    /// The number of elements.
    pub fn numel(self) -> i64 {
        self.read(|info| info.ty.numel())
    }

    /// The number in every element, if the builder knows it. Only a shortcut may depend on this:
    /// a symbolic scalar is known in an archive, and not under Python.
    pub fn as_constant(self) -> Option<Scalar> {
        self.read(|info| info.splat)
    }
}

impl Shaped for Value {
    fn shape(self) -> (DType, Vec<i64>) {
        (self.dtype, self.sizes())
    }
}

impl From<Scalar> for Value {
    fn from(number: Scalar) -> Self {
        or_poison(Self::POISON, || splat(number, number.dtype(), &[])).with_weakness(true)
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
    let bytes: Vec<u8> = numbers.into_iter().flat_map(|each| encode(dtype, each.into())).collect();
    let count = (bytes.len() / dtype.bytes()) as i64;
    or_poison(Value::POISON, || emit(Op::Constant(bytes.into()), &[], dtype, &[count]))
}

pub(crate) fn splat(number: Scalar, dtype: DType, sizes: &[i64]) -> Result<Value> {
    with_builder(|builder| builder.constant(number, TensorType::new(dtype, sizes)))
}

/// Appends an instruction with one result and no region.
pub(crate) fn emit(op: Op, operands: &[Value], dtype: DType, sizes: &[i64]) -> Result<Value> {
    with_builder(|builder| {
        let operands: ValueIds = builder.operands(operands)?;
        let result = builder.emit(op, &operands, TensorType::new(dtype, sizes))?;
        builder.value(result)
    })
}

/// Appends an instruction with results of these types.
pub(crate) fn emit_all(
    op: Op,
    operands: &[Value],
    regions: Vec<Block>,
    types: impl IntoIterator<Item = TensorType>,
) -> Result<Vec<Value>> {
    with_builder(|builder| {
        let results = builder.emit_all(op, builder.operands(operands)?, regions, types)?;
        results.into_iter().map(|result| builder.value(result)).collect()
    })
}

/// The first `N` of `values`.
pub(crate) fn first<const N: usize>(values: &[Value]) -> [Value; N] {
    std::array::from_fn(|index| values[index])
}

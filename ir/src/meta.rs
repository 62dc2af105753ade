//! All that is known about a tensor without its values.

use crate::{DType, Result, contiguous_strides, element_count, ensure, extent, memory_order};
use std::fmt;
use std::sync::Arc;

/// A tensor's dtype and its geometry within a storage.
///
/// The constructors refuse sizes and strides whose products come near the range of an `i64`, so
/// code that holds a `Meta` can multiply them freely.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Meta {
    dtype: DType,
    /// The sizes, then the strides. Shared, since every call copies its arguments' metadata.
    geometry: Arc<[i64]>,
    offset: i64,
    conjugated: bool,
    negated: bool,
    residence: Residence,
}

/// Where PyTorch would say that a tensor is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Residence {
    /// On the device.
    Device,
    /// On the CPU, although an op on the device takes or gives it.
    Cpu,
    /// A Python number that is passed for a tensor: PyTorch's wrapped number. It promotes more
    /// weakly than a 0-d tensor.
    Number,
}

/// PyTorch's `memory_format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum MemoryFormat {
    Contiguous,
    Preserve,
    ChannelsLast,
    ChannelsLast3d,
}

impl Meta {
    /// A row-major tensor at the start of its storage.
    pub fn contiguous(dtype: DType, sizes: &[i64]) -> Result<Self> {
        Self::strided(dtype, sizes, &contiguous_strides(sizes), 0)
    }

    /// A 0-d tensor.
    pub fn scalar(dtype: DType) -> Self {
        Self::unchecked(dtype, &[], &[], 0)
    }

    /// A tensor with any geometry. Strides and offset count elements.
    pub fn strided(dtype: DType, sizes: &[i64], strides: &[i64], offset: i64) -> Result<Self> {
        element_count(sizes)?;
        ensure!(
            sizes.len() == strides.len(),
            "The sizes {sizes:?} do not match the strides {strides:?}."
        );
        ensure!(
            offset >= 0 && strides.iter().all(|&stride| stride >= 0),
            "The strides {strides:?} and the offset {offset} must not be negative."
        );
        ensure!(
            extent(sizes, strides, offset).is_some(),
            "The strides {strides:?} and the offset {offset} are too large."
        );
        Ok(Self::unchecked(dtype, sizes, strides, offset))
    }

    fn unchecked(dtype: DType, sizes: &[i64], strides: &[i64], offset: i64) -> Self {
        // An empty `Arc` is not allocated.
        let geometry = if sizes.is_empty() {
            Arc::default()
        } else {
            sizes.iter().chain(strides).copied().collect()
        };
        let residence = Residence::Device;
        Self { dtype, geometry, offset, conjugated: false, negated: false, residence }
    }

    /// A view of the same elements with another geometry.
    pub fn with_geometry(&self, sizes: &[i64], strides: &[i64], offset: i64) -> Result<Self> {
        let geometry = Self::strided(self.dtype, sizes, strides, offset)?.geometry;
        Ok(Self { geometry, offset, ..*self })
    }

    /// The same tensor, moved to the start of its storage.
    #[doc(hidden)]
    pub fn at_start(&self) -> Self {
        Self { offset: 0, ..self.clone() }
    }

    /// The same geometry, counted in elements of another dtype.
    pub fn with_dtype(&self, dtype: DType) -> Self {
        Self { dtype, ..self.clone() }
    }

    /// The same tensor with its conjugate bit flipped.
    pub fn conjugate(&self) -> Self {
        Self { conjugated: !self.conjugated, ..self.clone() }
    }

    /// The same tensor with its negative bit flipped.
    pub fn negate(&self) -> Self {
        Self { negated: !self.negated, ..self.clone() }
    }

    /// The same tensor with another [`Residence`].
    pub fn with_residence(&self, residence: Residence) -> Self {
        Self { residence, ..self.clone() }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.geometry.len() / 2
    }

    /// The size of each axis.
    pub fn sizes(&self) -> &[i64] {
        &self.geometry[..self.rank()]
    }

    /// The step of each axis, in elements.
    pub fn strides(&self) -> &[i64] {
        &self.geometry[self.rank()..]
    }

    /// Where the first element lies in the storage.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The number of elements.
    pub fn numel(&self) -> i64 {
        self.sizes().iter().product()
    }

    /// How many elements the storage must have.
    pub fn extent(&self) -> i64 {
        extent(self.sizes(), self.strides(), self.offset).unwrap_or(i64::MAX)
    }

    /// Whether the values are the conjugates of those stored.
    pub fn is_conjugated(&self) -> bool {
        self.conjugated
    }

    /// Whether the values are the negatives of those stored.
    pub fn is_negated(&self) -> bool {
        self.negated
    }

    /// Where PyTorch would say that this tensor is.
    pub fn residence(&self) -> Residence {
        self.residence
    }

    /// Whether the elements lie in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.is_dense_in(0..self.rank())
    }

    /// Whether the elements fill a block of memory, with the axes in any order.
    pub fn is_dense(&self) -> bool {
        self.is_contiguous() || self.is_dense_in(memory_order(self.strides()).into_iter())
    }

    /// Whether the elements fill a block of memory with the axes in `order`, outermost first.
    pub fn is_dense_in(&self, order: impl DoubleEndedIterator<Item = usize>) -> bool {
        let mut expected = 1;
        let fits = |axis: usize| {
            let Some(&size) = self.sizes().get(axis) else { return false };
            let fits = size == 1 || self.strides()[axis] == expected;
            expected *= size;
            fits
        };
        self.numel() == 0 || order.rev().all(fits)
    }
}

/// As a sample is written: `f32[2, 3]`.
impl fmt::Display for Meta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.sizes())
    }
}

/// Anything with a dtype and sizes. A function that is generic over it serves rules, lowerings and
/// decompositions alike. It is not for other crates to implement.
pub trait Shaped: Copy {
    /// The dtype and the sizes.
    #[doc(hidden)]
    fn shape(self) -> (DType, Vec<i64>);
}

impl Shaped for &Meta {
    fn shape(self) -> (DType, Vec<i64>) {
        (self.dtype, self.sizes().to_vec())
    }
}

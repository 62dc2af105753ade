//! What a shape rule says about one output.

use crate::{
    DType, Error, Meta, Residence, Result, contiguous_strides, dense_strides, memory_order,
};

/// One size in a rule's `shape`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Size {
    /// It follows from the arguments' metadata.
    Known(i64),
    /// It depends on the data, and is at most this.
    AtMost(i64),
}

impl From<i64> for Size {
    fn from(size: i64) -> Self {
        Self::Known(size)
    }
}

/// A rule's `shape`, put together from single sizes and lists of them.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Shape {
    /// With a placeholder for each size that depends on the data.
    sizes: Vec<i64>,
    /// Each such axis, with its bound.
    bounds: Vec<(usize, i64)>,
}

impl Shape {
    pub fn size(mut self, size: impl Into<Size>) -> Self {
        match size.into() {
            Size::Known(size) => self.sizes.push(size),
            Size::AtMost(bound) => {
                self.bounds.push((self.sizes.len(), bound));
                self.sizes.push(PLACEHOLDER);
            }
        }
        self
    }

    pub fn sizes(mut self, sizes: &[impl Into<Size> + Copy]) -> Self {
        self.sizes.reserve(sizes.len());
        sizes.iter().fold(self, |shape, &size| shape.size(size))
    }
}

/// Stands in for a size that depends on the data. It is above 1, so that the strides still show the
/// order of the axes.
const PLACEHOLDER: i64 = 2;

/// A rule's prediction of one output, which is dense and starts a new storage.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Output {
    meta: Meta,
    /// Each axis whose size depends on the data, with its bound.
    bounds: Vec<(usize, i64)>,
}

impl From<Meta> for Output {
    fn from(meta: Meta) -> Self {
        Self { meta, bounds: Vec::new() }
    }
}

impl Output {
    /// A contiguous output.
    pub fn new(dtype: DType, shape: Shape) -> Result<Self> {
        Ok(Self { meta: Meta::contiguous(dtype, &shape.sizes)?, bounds: shape.bounds })
    }

    /// A contiguous output of the same dtype.
    pub fn with_shape(self, shape: Shape) -> Result<Self> {
        Self::new(self.meta.dtype(), shape)
    }

    /// The same output with another dtype.
    pub fn with_dtype(self, dtype: DType) -> Self {
        Self { meta: self.meta.with_dtype(dtype), ..self }
    }

    /// The same output with other strides.
    pub fn with_strides(self, strides: &[i64]) -> Result<Self> {
        Ok(Self { meta: self.meta.with_geometry(self.meta.sizes(), strides, 0)?, ..self })
    }

    /// The same output, in row-major order.
    pub fn contiguous(self) -> Result<Self> {
        let strides = contiguous_strides(self.meta.sizes());
        self.with_strides(&strides)
    }

    /// The same output, kept on the CPU.
    pub fn on_cpu(self) -> Self {
        Self { meta: self.meta.with_residence(Residence::Cpu), ..self }
    }

    /// The metadata, with a placeholder for each size that depends on the data.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// Its sizes, with `None` for each that depends on the data.
    pub fn known_sizes(&self) -> Vec<Option<i64>> {
        let mut sizes: Vec<_> = self.meta.sizes().iter().copied().map(Some).collect();
        self.bounds.iter().for_each(|&(axis, _)| sizes[axis] = None);
        sizes
    }

    /// The metadata, for a strategy that must know every size beforehand.
    pub fn known(&self) -> Result<&Meta> {
        if self.bounds.is_empty() {
            return Ok(&self.meta);
        }
        Err(Error::FaultyEntry(
            "only a host kernel can give a size that depends on the data".into(),
        ))
    }

    /// The metadata of a computed result, once it is seen to agree with this prediction.
    pub fn confirm(&self, dtype: DType, sizes: &[i64]) -> Result<Meta> {
        let fits = |(axis, (&actual, &predicted)): (usize, (&i64, &i64))| {
            let bound = self.bounds.iter().find(|bounded| bounded.0 == axis);
            bound.map_or(actual == predicted, |&(_, bound)| actual <= bound)
        };
        let agrees = dtype == self.meta.dtype()
            && sizes.len() == self.meta.rank()
            && sizes.iter().zip(self.meta.sizes()).enumerate().all(fits);
        if !agrees {
            let message = format!("the result is {dtype}{sizes:?}, but the rule gives {self}");
            return Err(Error::FaultyEntry(message));
        }
        if self.bounds.is_empty() {
            return Ok(self.meta.clone());
        }
        self.meta.with_geometry(sizes, &dense_strides(sizes, &memory_order(self.meta.strides())), 0)
    }
}

impl std::fmt::Display for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut sizes: Vec<String> = self.meta.sizes().iter().map(i64::to_string).collect();
        for &(axis, bound) in &self.bounds {
            sizes[axis] = format!("at most {bound}");
        }
        write!(f, "{}[{}]", self.meta.dtype(), sizes.join(", "))
    }
}

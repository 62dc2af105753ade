//! A tensor as the planner knows it: strided elements in a slot.

use itertools::izip;
use opwright_ir::program::{Sizes, TensorType};
use opwright_ir::{DType, Span, reshaped_strides};
use opwright_kernels::{Axis, Loops};

/// The number of a piece of memory that a run holds.
pub(crate) type Slot = u32;

/// The buffer of [`View::loops`] that is the view.
pub(crate) const IN_VIEW: usize = 1;

/// A byte in a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub slot: Slot,
    pub offset: isize,
}

#[derive(Clone, Debug)]
pub(crate) struct View {
    /// Where its first element is.
    pub address: Address,
    pub dtype: DType,
    pub sizes: Sizes,
    /// In bytes. One can be zero or negative.
    pub strides: Sizes,
}

/// The strides of row-major elements of this width.
fn dense_strides(sizes: &[i64], width: usize) -> Sizes {
    let mut strides = Sizes::from_elem(width as i64, sizes.len());
    for axis in (1..sizes.len()).rev() {
        strides[axis - 1] = strides[axis] * sizes[axis];
    }
    strides
}

impl View {
    pub fn dense(address: Address, TensorType { dtype, sizes }: &TensorType) -> Self {
        let strides = dense_strides(sizes, dtype.bytes());
        Self { address, dtype: *dtype, sizes: Sizes::from_slice(sizes), strides }
    }

    /// One element, repeated.
    pub fn splat(address: Address, TensorType { dtype, sizes }: &TensorType) -> Self {
        let strides = Sizes::from_elem(0, sizes.len());
        Self { address, dtype: *dtype, sizes: Sizes::from_slice(sizes), strides }
    }

    pub fn ty(&self) -> TensorType {
        TensorType::new(self.dtype, &self.sizes)
    }

    pub fn slot(&self) -> Slot {
        self.address.slot
    }

    pub fn width(&self) -> usize {
        self.dtype.bytes()
    }

    pub fn count(&self) -> usize {
        self.sizes.iter().product::<i64>() as usize
    }

    pub fn bytes(&self) -> usize {
        self.count() * self.width()
    }

    /// The size and the stride of each axis that has several elements, innermost first.
    pub fn varying_axes(&self) -> impl Iterator<Item = (i64, i64)> {
        self.sizes
            .iter()
            .copied()
            .zip(self.strides.iter().copied())
            .rev()
            .filter(|(size, _)| *size != 1)
    }

    pub fn is_dense(&self) -> bool {
        let continuing = |run, (size, stride)| (stride == run).then_some(run * size);
        self.varying_axes().try_fold(self.width() as i64, continuing).is_some() || self.count() == 0
    }

    /// Whether its neighbouring elements lie along another axis than its last.
    pub fn is_transposed(&self) -> bool {
        let mut strides =
            self.varying_axes().map(|(_, stride)| stride.abs()).filter(|&stride| stride != 0);
        strides.next().is_some_and(|inner| strides.any(|outer| outer < inner))
    }

    /// Its elements in row-major order, as one loop. Its offsets at [`IN_VIEW`] count `unit`s of bytes.
    pub fn loops(&self, unit: usize) -> Loops<2> {
        let counter = dense_strides(&self.sizes, 1);
        let axis = |(&size, counter, &stride): (&i64, i64, &i64)| Axis {
            size: size as usize,
            strides: [counter as isize, stride as isize / unit as isize],
        };
        Loops::new(
            izip!(&self.sizes, counter, &self.strides).map(axis).filter(|axis| axis.size != 1),
            0,
        )
    }

    /// Axis `i` of the result is its axis `axes[i]`. The other axes stay at their first index.
    pub fn picked(&self, axes: impl IntoIterator<Item = usize>) -> Self {
        let (sizes, strides) =
            axes.into_iter().map(|axis| (self.sizes[axis], self.strides[axis])).unzip();
        Self { sizes, strides, ..*self }
    }

    /// Its axis `i` becomes axis `axes[i]` of the result.
    pub fn broadcast(&self, ty: &TensorType, axes: &[usize]) -> Self {
        let mut view = Self::splat(self.address, ty);
        for (own, &axis) in axes.iter().enumerate().filter(|(own, _)| self.sizes[*own] != 1) {
            view.strides[axis] = self.strides[own];
        }
        view
    }

    /// `count` indices of one axis, from `start` and `step` apart.
    pub fn along(mut self, axis: usize, start: i64, count: i64, step: i64) -> Self {
        self.address.offset += (start * self.strides[axis]) as isize;
        self.sizes[axis] = count;
        self.strides[axis] *= if count > 1 { step } else { 1 };
        self
    }

    pub fn sliced(self, spans: &[Span], sizes: &[i64]) -> Self {
        let cut = |view: Self, (axis, span): (usize, &Span)| {
            view.along(axis, span.start, sizes[axis], span.step)
        };
        spans.iter().enumerate().fold(self, cut)
    }

    pub fn reversed(self, axes: &[usize]) -> Self {
        axes.iter().fold(self, |view, &axis| {
            let size = view.sizes[axis];
            view.along(axis, size - 1, size, -1)
        })
    }

    /// The same bytes in the same order as `ty`, if strides can say that.
    pub fn reshaped(&self, ty: &TensorType) -> Option<Self> {
        if self.is_dense() {
            return Some(Self::dense(self.address, ty));
        }
        (self.width() == ty.dtype.bytes()).then_some(())?;
        let strides = reshaped_strides(&self.sizes, &self.strides, &ty.sizes)?.into();
        Some(Self { strides, ..Self::splat(self.address, ty) })
    }
}

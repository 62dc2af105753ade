//! A tensor of the old program, as a value of the new one under a pending reshape, transpose and broadcast.

use crate::builder::picked;
use crate::builder::state::Builder;
use crate::program::{Axes, Op, Sizes, TensorType, ValueId};
use crate::{DType, Result, memory_order, reshaped_strides};
use std::rc::Rc;

#[derive(Clone)]
pub(super) struct View {
    pub source: ValueId,
    /// It is wider than the source's if a weight's conversion is pending too.
    pub dtype: DType,
    pub sizes: Sizes,
    /// The axes along which the source's elements run, outermost first. The tensor is the same all
    /// along any other axis. No axis of size 1 is among them.
    pub axes: Axes,
    /// Whether the source is a parameter that stays the same between runs.
    pub is_weight: bool,
}

/// Where each of `axes` stands in `order`.
pub(super) fn positions_in(order: &[usize], axes: &[usize]) -> Axes {
    axes.iter().filter_map(|axis| order.iter().position(|other| other == axis)).collect()
}

/// The stride along each axis of a dense buffer that has the axes of `order`, and no others.
pub(super) fn strides(sizes: &[i64], order: &[usize]) -> Sizes {
    let mut strides = Sizes::from_elem(0, sizes.len());
    order.iter().rev().fold(1_i64, |stride, &axis| {
        strides[axis] = stride;
        stride.saturating_mul(sizes[axis])
    });
    strides
}

/// The operand whose order an op on all of them should keep: the largest, and among equals one that
/// is permuted, since a convolution put it so and the next will want it so.
pub(super) fn leader(views: &[Rc<View>]) -> &View {
    let rank = |view: &View| {
        (view.axes.iter().map(|&axis| view.sizes[axis]).product::<i64>(), !view.axes.is_sorted())
    };
    views[1..]
        .iter()
        .fold(&views[0], |best, view| if rank(view) > rank(best) { view } else { best })
}

impl View {
    /// The tensor of this type whose axes run through `source` in `order`.
    pub(super) fn new(
        source: ValueId,
        TensorType { dtype, sizes }: TensorType,
        order: &[usize],
    ) -> Self {
        let axes = order.iter().copied().filter(|&axis| sizes[axis] != 1).collect();
        Self { source, dtype, sizes, axes, is_weight: false }
    }

    /// `source`, axis for axis.
    pub(super) fn of(builder: &Builder, source: ValueId) -> Self {
        let ty = builder.ty(source).clone();
        let varying = if builder.splat_of(source).is_some() { 0 } else { ty.sizes.len() };
        Self::new(source, ty, &(0..varying).collect::<Axes>())
    }

    pub(super) fn ty(&self) -> TensorType {
        TensorType::new(self.dtype, &self.sizes)
    }

    pub(super) fn sizes_of(&self, axes: &[usize]) -> Sizes {
        picked(&self.sizes, axes)
    }

    pub(super) fn logical_order(&self) -> Axes {
        (0..self.sizes.len()).collect()
    }

    /// An order of all the axes that needs no transpose.
    pub(super) fn cheapest_order(&self) -> Axes {
        let mut order = self.logical_order();
        if !self.axes.is_sorted() {
            order.retain(|axis| !self.axes.contains(axis));
            order.extend_from_slice(&self.axes);
        }
        order
    }

    /// Whether its source has exactly the axes of `order`, those of size 1 too.
    pub(super) fn lies_in(&self, builder: &Builder, order: &[usize]) -> bool {
        builder.splat_of(self.source).is_none() && self.has_shape_of(builder, order)
    }

    fn has_shape_of(&self, builder: &Builder, order: &[usize]) -> bool {
        builder.ty(self.source).sizes.iter().eq(order.iter().map(|&axis| &self.sizes[axis]))
    }

    /// The same elements under other sizes, with each old axis at the place that `moved` gives.
    pub(super) fn relabelled(&self, sizes: Sizes, moved: impl Fn(usize) -> usize) -> Self {
        Self { sizes, axes: self.axes.iter().map(|&axis| moved(axis)).collect(), ..*self }
    }

    /// The layout stays pending exactly where PyTorch's `view` would need no copy.
    pub(super) fn reshaped(&self, builder: &mut Builder, sizes: &[i64]) -> Result<Self> {
        let varying = || (0..sizes.len()).filter(|&axis| sizes[axis] != 1);
        if self.axes.iter().copied().eq((0..self.sizes.len()).filter(|&axis| self.sizes[axis] != 1))
        {
            return Ok(Self {
                sizes: Sizes::from_slice(sizes),
                axes: varying().collect(),
                ..*self
            });
        }
        let own = strides(&self.sizes, &self.axes);
        let Some(strides) = reshaped_strides(&self.sizes, &own, sizes) else {
            let source = self.in_order(builder, &self.logical_order())?;
            let order: Axes = varying().collect();
            return Ok(Self::new(source, TensorType::new(self.dtype, sizes), &order));
        };
        let varies = |&axis: &usize| sizes[axis] != 1 && strides[axis] != 0;
        let axes = memory_order(&strides).into_iter().filter(varies).collect();
        Ok(Self { sizes: Sizes::from_slice(sizes), axes, ..*self })
    }

    /// The same tensor, with what is pending carried out so that its axes lie in `order`.
    pub(super) fn laid_out(&self, builder: &mut Builder, order: &[usize]) -> Result<Self> {
        let source = self.in_order(builder, order)?;
        if builder.splat_of(source).is_some() {
            return Ok(self.clone());
        }
        Ok(Self {
            is_weight: self.is_weight && source == self.source,
            ..Self::new(source, self.ty(), order)
        })
    }

    /// A value that has the axes of `order`, in that order. It must list all of `self.axes`.
    pub(super) fn in_order(&self, builder: &mut Builder, order: &[usize]) -> Result<ValueId> {
        let varying = || order.iter().copied().filter(|axis| self.axes.contains(axis));
        if builder.ty(self.source).dtype == self.dtype
            && self.has_shape_of(builder, order)
            && varying().eq(self.axes.iter().copied())
        {
            return Ok(self.source);
        }
        let ty = TensorType { dtype: self.dtype, sizes: self.sizes_of(order) };
        if let Some(number) = builder.splat_of(self.source) {
            return builder.splat(number, ty);
        }
        let varying: Axes = varying().collect();
        let mut value = self.transposed(builder, &varying)?;
        // A weight's widening waits until here, so that its transpose is of the parameter itself.
        if builder.ty(value).dtype != self.dtype {
            let widened = TensorType::new(self.dtype, &builder.ty(value).sizes);
            value = builder.emit(Op::Convert, &[value], widened)?;
        }
        if ty.sizes.iter().filter(|&&size| size != 1).count() == varying.len() {
            return emit_reshape(builder, value, &ty.sizes);
        }
        let value = emit_reshape(builder, value, &self.sizes_of(&varying))?;
        builder.emit(Op::Broadcast(positions_in(order, &varying)), &[value], ty)
    }

    fn transposed(&self, builder: &mut Builder, wanted: &[usize]) -> Result<ValueId> {
        if *wanted == *self.axes {
            return Ok(self.source);
        }
        let value = emit_reshape(builder, self.source, &self.sizes_of(&self.axes))?;
        let ty = TensorType { dtype: builder.ty(value).dtype, sizes: self.sizes_of(wanted) };
        builder.emit(Op::Transpose(positions_in(&self.axes, wanted)), &[value], ty)
    }
}

/// XLA can make a copy of a reshape that adds axes of size 1, so no reshape is of another.
pub(super) fn emit_reshape(
    builder: &mut Builder,
    value: ValueId,
    sizes: &[i64],
) -> Result<ValueId> {
    let ty = TensorType::new(builder.ty(value).dtype, sizes);
    if let Some(number) = builder.splat_of(value) {
        return builder.splat(number, ty);
    }
    let source = builder.before_reshape(value);
    match [value, source].into_iter().find(|&each| *builder.ty(each) == ty) {
        Some(ready) => Ok(ready),
        None => builder.emit(Op::Reshape, &[source], ty),
    }
}

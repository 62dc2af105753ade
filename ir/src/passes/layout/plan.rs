//! The plans by which a kernel walks its buffers. `opwright-kernels` describes their format.

use super::view::{View, strides};
use crate::Result;
use crate::builder::picked;
use crate::builder::state::Builder;
use crate::program::{Kernel, Op, Sizes, TensorType, ValueId};

/// A tensor as a kernel reads it.
pub(super) struct Strided {
    pub buffer: ValueId,
    pub start: i64,
    pub strides: Sizes,
}

impl Strided {
    /// `view` as it lies, with no transpose and no broadcast carried out.
    pub(super) fn of(builder: &mut Builder, view: &View) -> Result<Self> {
        let buffer = view.in_order(builder, &view.axes)?;
        Ok(Self { buffer, start: 0, strides: strides(&view.sizes, &view.axes) })
    }
}

/// A nest of loops through `N` buffers, of which the last is the output.
pub(super) struct LoopNest<const N: usize> {
    pub starts: [i64; N],
    /// Each loop's size, and its stride in each buffer.
    pub loops: Vec<(i64, [i64; N])>,
}

impl<const N: usize> LoopNest<N> {
    pub(super) fn plan(&self) -> Vec<i64> {
        let loops = || self.loops.iter().filter(|(size, _)| *size != 1);
        let mut plan = Vec::with_capacity((1 + self.loops.len()) * (1 + N));
        plan.push(loops().count() as i64);
        plan.extend(self.starts);
        plan.extend(loops().flat_map(|(size, strides)| [size].into_iter().chain(strides)));
        plan
    }
}

/// Calls a kernel whose result has the type `ty`, and lies in `order`.
pub(super) fn call_kernel(
    builder: &mut Builder,
    (kernel, plan): (Kernel, Vec<i64>),
    operands: &[ValueId],
    ty: TensorType,
    order: &[usize],
) -> Result<View> {
    let physical = TensorType { dtype: ty.dtype, sizes: picked(&ty.sizes, order) };
    Ok(View::new(builder.emit(Op::KernelCall { kernel, plan }, operands, physical)?, ty, order))
}

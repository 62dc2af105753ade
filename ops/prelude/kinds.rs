//! PyTorch's usual outputs, which `kind`, `like` and `mutates` stand on.

use super::memory_format::{order_like, strides_in_format};
use super::promotion::{Operand, metas};
use opwright_ir::{Arg, DType, MemoryFormat, Meta, Output, Result, broadcast_sizes, dense_strides};

/// The output of a pointwise op: the operands' broadcast sizes, laid out as they are.
pub fn pointwise(dtype: DType, operands: &[&dyn Operand]) -> Result<Meta> {
    let operands = metas(operands);
    let sizes = operands
        .iter()
        .try_fold(Vec::new(), |sizes, meta| broadcast_sizes(&sizes, meta.sizes()))?;
    if operands.iter().all(|meta| meta.sizes() == sizes && meta.is_contiguous()) {
        return Meta::contiguous(dtype, &sizes);
    }
    Meta::strided(dtype, &sizes, &dense_strides(&sizes, &order_like(&sizes, &operands)), 0)
}

/// The output of a reduction of `x` over `axes`.
pub fn reduction(dtype: DType, x: &Meta, axes: &[usize], keepdim: bool) -> Result<Meta> {
    let kept = |(axis, &size): (usize, &i64)| {
        if axes.contains(&axis) { keepdim.then_some(1) } else { Some(size) }
    };
    Meta::contiguous(dtype, &x.sizes().iter().enumerate().filter_map(kept).collect::<Vec<_>>())
}

/// What `torch.empty_like` gives.
pub fn like(
    x: &Meta,
    dtype: impl Into<Option<DType>>,
    format: impl Into<Option<MemoryFormat>>,
) -> Result<Meta> {
    let strides = match format.into().unwrap_or(MemoryFormat::Preserve) {
        MemoryFormat::Preserve if x.is_dense() => x.strides().to_vec(),
        MemoryFormat::Preserve => {
            dense_strides(x.sizes(), &order_like(x.sizes(), std::slice::from_ref(x)))
        }
        format => strides_in_format(x.sizes(), format)?,
    };
    Meta::strided(dtype.into().unwrap_or(x.dtype()), x.sizes(), &strides, 0)
}

/// The outputs that a `rule` gave.
#[doc(hidden)]
pub fn predicted(metas: Vec<Option<Meta>>) -> Vec<Option<Output>> {
    metas.into_iter().map(|meta| meta.map(Output::from)).collect()
}

/// The new value of each tensor in `arg`. It is absent if the tensor is, or is not mutated this time.
#[doc(hidden)]
pub fn mutated(arg: &Arg<Meta>, is_mutated: bool) -> Result<Vec<Option<Output>>> {
    if let Arg::None = arg {
        return Ok(vec![None]);
    }
    let new_value = |meta: &Meta| {
        Ok(is_mutated.then_some(Meta::contiguous(meta.dtype(), meta.sizes())?.into()))
    };
    arg.tensors().map(new_value).collect()
}

//! PyTorch's modes that change a call's dtypes: `set_default_dtype` and `autocast`.

use crate::DType;
use std::cell::Cell;

thread_local! {
    static DEFAULT_FLOAT: Cell<DType> = const { Cell::new(DType::F32) };
}

/// PyTorch's default dtype: that of a Python float when no tensor operand determines one.
pub fn default_float() -> DType {
    DEFAULT_FLOAT.get()
}

/// Runs `action` with another [`default_float`] in this thread.
#[doc(hidden)]
pub fn with_default_float<T>(dtype: DType, action: impl FnOnce() -> T) -> T {
    let earlier = DEFAULT_FLOAT.replace(dtype);
    let result = action();
    DEFAULT_FLOAT.set(earlier);
    result
}

/// `at::autocast::CastPolicy`: what `torch.autocast` does to the arguments of an op.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastPolicy {
    LowerPrecision,
    Fp32,
    Fp32SetOptDtype,
    Fp32AppendDtype,
    Promote,
    Banned,
    Custom,
}

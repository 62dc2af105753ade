//! PyTorch's modes that change a call's dtypes: `set_default_dtype` and `autocast`.

use crate::{DType, Error, Result, ensure};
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
    /// As `Fp32`, and its float results get the dtype of its first tensor. torchvision's ops do this.
    Fp32AndBack,
    Fp32SetOptDtype,
    Fp32AppendDtype,
    Promote,
    Banned,
    Custom,
}

/// What autocast changes in one call.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Casting {
    /// The dtype to which each [eligible](CastPolicy::is_eligible) tensor is cast.
    pub tensors: Option<DType>,
    /// The value for the op's dtype argument, if the call leaves that unset.
    pub result: Option<DType>,
    /// The dtype to which each eligible result is cast after the call.
    pub back: Option<DType>,
}

impl CastPolicy {
    /// Whether autocast may cast a tensor of this dtype.
    pub fn is_eligible(dtype: DType) -> bool {
        dtype.is_float() && dtype != DType::F64
    }

    /// Applies the policy to one call under `torch.autocast(dtype=low)`, as `ATen/autocast_mode.h`
    /// does. `dtypes` has an item for each of its tensors, which is `None` for one on another device.
    pub fn casting(self, low: DType, dtypes: &[Option<DType>]) -> Result<Casting> {
        let eligible = |dtype: &Option<DType>| dtype.filter(|&dtype| Self::is_eligible(dtype));
        let cast_to = |dtype| Casting { tensors: Some(dtype), ..Casting::default() };
        Ok(match self {
            Self::LowerPrecision => cast_to(low),
            // PyTorch calls the overload that takes a dtype, which gives the same result.
            Self::Fp32 | Self::Fp32AppendDtype => cast_to(DType::F32),
            Self::Fp32AndBack => {
                Casting { back: dtypes.first().and_then(eligible), ..cast_to(DType::F32) }
            }
            Self::Fp32SetOptDtype => {
                let result = dtypes.first().and_then(eligible).map(|_| DType::F32);
                Casting { result, ..Casting::default() }
            }
            Self::Promote => cast_to(dtypes.iter().filter_map(eligible).try_fold(low, wider)?),
            Self::Banned => {
                let message = "It is unsafe to autocast. Use its form that takes logits.";
                return Err(Error::Invalid(message.into()));
            }
            Self::Custom => Casting::default(),
        })
    }
}

/// `at::autocast::prioritize`.
fn wider(widest: DType, next: DType) -> Result<DType> {
    if widest == DType::F32 || next == DType::F32 {
        return Ok(DType::F32);
    }
    ensure!(widest == next, "Autocast to {widest} cannot promote a tensor of {next}.");
    Ok(widest)
}

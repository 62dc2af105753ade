//! Tells the bridge what `torch.autocast` does to a call. The bridge makes the casts, since
//! autograd must record them.

use crate::convert;
use crate::registry::REGISTRY;
use opwright_ir::{Error, Result};

/// An `opwright_ir::Casting` in the numbers of `c10::ScalarType`, with -1 for `None`.
#[repr(C)]
pub struct RawCasting {
    tensors: i8,
    result: i8,
    back: i8,
}

/// `dtypes` has a number for each tensor of the call, which is -1 for one on another device.
pub fn casting(op: &str, low: i8, dtypes: &[i8]) -> Result<RawCasting> {
    let policy = REGISTRY.autocast.get(op);
    let policy = policy.ok_or_else(|| Error::Invalid(format!("{op} has no autocast policy.")))?;
    let dtypes: Vec<_> = dtypes.iter().map(|&number| convert::known_dtype(number.into())).collect();
    let casting = policy.casting(convert::dtype(low.into())?, &dtypes);
    let casting = casting.map_err(|error| Error::Invalid(format!("{op}: {error}")))?;
    let [tensors, result, back] = [casting.tensors, casting.result, casting.back]
        .map(|dtype| dtype.map_or(-1, convert::dtype_number));
    Ok(RawCasting { tensors, result, back })
}

//! Turns the bridge's flat values into a call's arguments, and its results back.
//!
//! Only values that the bridge made are read here, and it keeps all that they point to alive and
//! unchanged until the core has replied. Each `unsafe` block rests on that.

use crate::abi::{FlatValue, Tag, slice};
use crate::handle::Handle;
use opwright::{Arg, DType, HostTensor, MemoryFormat, Meta, Runtime, Scalar, Tensor};
use opwright_ir::{Error, OpDef, Param, ParamKind, Residence, Result, ensure};
use opwright_runtime::ResultType;

/// Each dtype with its number in `c10::ScalarType`, and its name in `torch`.
pub const DTYPES: [(DType, i8, &str); 15] = {
    use DType::*;
    [
        (F32, 6, "float32"),
        (I64, 4, "int64"),
        (Bool, 11, "bool"),
        (F64, 7, "float64"),
        (BF16, 15, "bfloat16"),
        (F16, 5, "float16"),
        (U8, 0, "uint8"),
        (I8, 1, "int8"),
        (I16, 2, "int16"),
        (I32, 3, "int32"),
        (C64, 9, "complex64"),
        (C128, 10, "complex128"),
        (U16, 27, "uint16"),
        (U32, 28, "uint32"),
        (U64, 29, "uint64"),
    ]
};

pub fn known_dtype(number: i64) -> Option<DType> {
    DTYPES.iter().find(|&&(_, known, _)| i64::from(known) == number).map(|&(dtype, ..)| dtype)
}

pub fn dtype_number(dtype: DType) -> i8 {
    DTYPES.iter().find(|&&(known, ..)| known == dtype).map_or(-1, |&(_, number, _)| number)
}

pub fn dtype(number: i64) -> Result<DType> {
    known_dtype(number).ok_or_else(|| {
        let known: Vec<_> = DType::ALL.iter().map(|dtype| dtype.name()).collect();
        Error::Unsupported(format!("opwright lacks this dtype. It has {}.", known.join(", ")))
    })
}

pub fn memory_format(number: i64) -> Result<MemoryFormat> {
    use MemoryFormat::*;
    let format = [Contiguous, Preserve, ChannelsLast, ChannelsLast3d].get(number as usize).copied();
    format.ok_or_else(|| Error::Invalid("There is no such memory format.".into()))
}

impl FlatValue {
    fn meta(&self) -> Result<Meta> {
        let rank = self.rank as usize;
        // SAFETY: the bridge gives a tensor `rank` sizes and strides, and any other value the rank 0.
        let (sizes, strides) = unsafe { (slice(self.sizes, rank), slice(self.strides, rank)) };
        let meta = Meta::strided(dtype(self.dtype.into())?, sizes, strides, self.offset)?;
        let meta = if self.is_conjugated { meta.conjugate() } else { meta };
        Ok(if self.is_negated { meta.negate() } else { meta })
    }

    /// The dtype and the sizes of a result of PyTorch's kernel.
    pub fn result_type(&self) -> Result<ResultType<'_>> {
        if self.tag == Tag::None {
            return Ok(None);
        }
        // SAFETY: the bridge gives a tensor `rank` sizes.
        let sizes = unsafe { slice(self.sizes, self.rank as usize) };
        Ok(Some((dtype(self.dtype.into())?, sizes)))
    }

    fn handle(&self) -> Option<&Handle> {
        // SAFETY: the bridge has checked that the storage holds a handle from `Handle::leak`. It holds
        // the tensor during the call, so the handle is not released meanwhile.
        (self.tag == Tag::Tensor).then(|| unsafe { &*self.data.cast() })
    }

    pub fn tensor(&self) -> Result<Tensor> {
        let handle = self.handle().ok_or_else(|| Error::Invalid("This is no tensor.".into()))?;
        let known = handle.tensor.meta();
        // SAFETY: the bridge gives a tensor `rank` sizes and strides.
        let geometry =
            unsafe { [self.sizes, self.strides].map(|start| slice(start, self.rank as usize)) };
        // Most tensors are still what their storage was made for, which needs no new checks or memory.
        let is_known = geometry[0].iter().eq(known.sizes())
            && geometry[1].iter().eq(known.strides())
            && (self.dtype, self.offset) == (dtype_number(known.dtype()), known.offset())
            && (self.is_conjugated, self.is_negated) == (known.is_conjugated(), known.is_negated())
            && known.residence() == Residence::Device;
        Ok(handle.view(if is_known { known.clone() } else { self.meta()? }))
    }

    /// A CPU tensor beside the device's. PyTorch allows a 0-d one, and indices or lengths.
    fn host_tensor(&self, param: &Param, runtime: &Runtime) -> Result<Tensor> {
        let meta = self.meta()?;
        let is_expected = param.may_be_on_cpu || param.kind == ParamKind::OptionalTensors;
        ensure!(
            !self.flag && (meta.rank() == 0 || is_expected),
            "Expected all tensors to be on the same device, but found opwright and cpu."
        );
        // SAFETY: for this tag, the bridge has made a contiguous CPU tensor that `meta` describes,
        // and `data` is its first element.
        let elements = unsafe { host_copy(&meta, self.data.cast()) }?;
        let number = elements.scalars().next().filter(|_| meta.rank() == 0);
        let tensor = match number {
            Some(number) => runtime.full(Meta::scalar(meta.dtype()), number)?,
            None => runtime.upload(elements)?,
        };
        Ok(Tensor::new(tensor.with_residence(Residence::Cpu), tensor.storage().clone()))
    }
}

/// # Safety
/// `elements` must point to a contiguous tensor with the dtype and the sizes of `meta`.
pub unsafe fn host_copy(meta: &Meta, elements: *const u8) -> Result<HostTensor> {
    // SAFETY: as the caller promises.
    let bytes = unsafe { slice(elements, meta.numel() as usize * meta.dtype().bytes()) };
    HostTensor::from_bytes(meta.dtype(), meta.sizes(), bytes)
}

pub fn arguments(op: &OpDef, values: &[FlatValue], runtime: &Runtime) -> Result<Vec<Arg>> {
    let (mut values, mut args) = (values.iter(), Vec::with_capacity(op.params.len()));
    for param in op.params {
        let Some(value) = values.next() else { break };
        args.push(match (value.tag, param.kind) {
            (Tag::Int, ParamKind::DType) => dtype(value.integer)?.into(),
            (Tag::Int, ParamKind::MemoryFormat) => memory_format(value.integer)?.into(),
            (Tag::List, _) => {
                let items = values.by_ref().take(value.integer as usize);
                list(items.map(|item| single(item, param, runtime)).collect::<Result<_>>()?)
            }
            _ => single(value, param, runtime)?,
        });
    }
    Ok(args)
}

/// The items of a list of integers, and of a list of device tensors.
pub fn numbers_and_tensors(values: &[FlatValue]) -> Result<(Vec<i64>, Vec<Tensor>)> {
    let numbers = values.iter().filter(|value| value.tag == Tag::Int).map(|value| value.integer);
    let tensors = values.iter().filter(|value| !matches!(value.tag, Tag::Int | Tag::List));
    Ok((numbers.collect(), tensors.map(FlatValue::tensor).collect::<Result<_>>()?))
}

fn single(value: &FlatValue, param: &Param, runtime: &Runtime) -> Result<Arg> {
    Ok(match value.tag {
        Tag::None | Tag::Other => Arg::None,
        Tag::Bool => (value.integer != 0).into(),
        Tag::Int => value.integer.into(),
        Tag::Float => value.real.into(),
        Tag::Complex => Scalar::Complex(value.real, value.imaginary).into(),
        Tag::Text => {
            // SAFETY: for this tag, `data` points to `integer` bytes.
            let bytes = unsafe { slice(value.data.cast(), value.integer as usize) };
            Arg::Str(String::from_utf8_lossy(bytes).into())
        }
        Tag::Tensor => value.tensor()?.into(),
        Tag::HostTensor => value.host_tensor(param, runtime)?.into(),
        Tag::List => return Err(Error::Unsupported("No entry takes a list of lists.".into())),
    })
}

/// The runtime converts a list of numbers to the kind that the schema wants.
fn list(items: Vec<Arg>) -> Arg {
    let number = |item: &Arg| if let Arg::Scalar(number) = item { Some(*number) } else { None };
    if let Some(numbers) = items.iter().map(number).collect() {
        return Arg::Scalars(numbers);
    }
    let slots: Vec<_> = items.into_iter().map(Arg::into_tensor).collect();
    if slots.iter().all(Option::is_some) {
        Arg::Tensors(slots.into_iter().flatten().collect())
    } else {
        Arg::OptionalTensors(slots)
    }
}

/// The values that describe `results`, and point into them. `given` are the call's arguments.
pub fn results(results: &[Arg], given: &[FlatValue]) -> Vec<FlatValue> {
    let mut values = Vec::with_capacity(results.len());
    let add_list = |values: &mut Vec<FlatValue>, items: Vec<FlatValue>| {
        values.push(FlatValue { integer: items.len() as i64, ..FlatValue::of(Tag::List) });
        values.extend(items);
    };
    for result in results {
        match result {
            Arg::Scalar(scalar) => values.push(number(*scalar)),
            Arg::Tensor(each) => values.push(tensor(each, given)),
            Arg::Tensors(all) => {
                add_list(&mut values, all.iter().map(|each| tensor(each, given)).collect());
            }
            Arg::Ints(all) => {
                add_list(&mut values, all.iter().map(|&each| number(each.into())).collect());
            }
            _ => values.push(FlatValue::of(Tag::None)),
        }
    }
    values
}

fn number(scalar: Scalar) -> FlatValue {
    let tag = match scalar {
        Scalar::Bool(_) => Tag::Bool,
        Scalar::Int(_) => Tag::Int,
        Scalar::Float(_) => Tag::Float,
        Scalar::Complex(..) => Tag::Complex,
    };
    let (integer, real, imaginary) = (scalar.to_i64(), scalar.to_f64(), scalar.imaginary());
    FlatValue { integer, real, imaginary, ..FlatValue::of(tag) }
}

fn tensor(tensor: &Tensor, given: &[FlatValue]) -> FlatValue {
    let shares = |value: &FlatValue| {
        value.handle().is_some_and(|handle| handle.tensor.shares_storage_with(tensor))
    };
    let base = given.iter().position(shares);
    FlatValue {
        dtype: dtype_number(tensor.dtype()),
        is_conjugated: tensor.is_conjugated(),
        is_negated: tensor.is_negated(),
        flag: tensor.residence() == Residence::Cpu,
        integer: base.map_or(-1, |place| place as i64),
        data: if base.is_none() { Handle::leak(tensor) } else { std::ptr::null_mut() },
        sizes: tensor.sizes().as_ptr(),
        strides: tensor.strides().as_ptr(),
        rank: tensor.rank() as i64,
        offset: tensor.offset(),
        ..FlatValue::of(Tag::Tensor)
    }
}

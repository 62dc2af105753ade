//! Tensors in host memory: what is uploaded, downloaded and given to host kernels.

use crate::{DType, Error, Result, Scalar, Shaped, element_count, ensure};
use aligned_vec::{AVec, ConstAlign};
use half::{bf16, f16};
use smallvec::{SmallVec, smallvec};

/// XLA's CPU runtime can use memory with this alignment in place.
const ALIGNMENT: usize = 64;

/// A row-major tensor in host memory, aligned to 64 bytes.
#[derive(Clone, PartialEq)]
pub struct HostTensor {
    dtype: DType,
    sizes: Vec<i64>,
    bytes: AVec<u8, ConstAlign<ALIGNMENT>>,
}

/// A Rust type that holds one element of a [`HostTensor`].
pub trait Element: Copy + sealed::Plain {
    /// The dtype of a tensor of these.
    const DTYPE: DType;
}

mod sealed {
    pub trait Plain: bytemuck::NoUninit + bytemuck::CheckedBitPattern {}
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl sealed::Plain for $rust {}

        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements! {
    bool => Bool, u8 => U8, u16 => U16, u32 => U32, u64 => U64, i8 => I8, i16 => I16, i32 => I32,
    i64 => I64, f16 => F16, bf16 => BF16, f32 => F32, f64 => F64, [f32; 2] => C64, [f64; 2] => C128
}

/// An empty vector with capacity for a tensor, and the tensor's length in bytes.
fn room_for(dtype: DType, sizes: &[i64]) -> Result<(AVec<u8, ConstAlign<ALIGNMENT>>, usize)> {
    let no_memory = || Error::OutOfMemory(format!("There is no memory for {dtype}{sizes:?}."));
    let count = usize::try_from(element_count(sizes)?).map_err(|_| no_memory())?;
    let length = count.checked_mul(dtype.bytes()).ok_or_else(no_memory)?;
    let mut bytes = AVec::new(ALIGNMENT);
    bytes.try_reserve_exact(length).map_err(|_| no_memory())?;
    Ok((bytes, length))
}

/// Collects `items`, or gives an error if there is no memory for them. A host kernel makes whatever
/// grows with its tensors this way, since any other vector would end the process.
pub fn try_vec<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let (mut vector, bytes) = (Vec::new(), items.len().saturating_mul(size_of::<T>()));
    let no_memory = |_| Error::OutOfMemory(format!("There is no memory for {bytes} bytes."));
    vector.try_reserve_exact(items.len()).map_err(no_memory)?;
    vector.extend(items);
    Ok(vector)
}

impl HostTensor {
    /// A tensor of zeros, or an error if there is no memory for it.
    pub fn zeros(dtype: DType, sizes: &[i64]) -> Result<Self> {
        let (mut bytes, length) = room_for(dtype, sizes)?;
        // Copying blocks is quick even in a build without optimisation, unlike `resize`.
        while bytes.len() < length {
            const BLOCK: &[u8] = &[0; 1 << 14];
            bytes.extend_from_slice(&BLOCK[..BLOCK.len().min(length - bytes.len())]);
        }
        Ok(Self { dtype, sizes: sizes.to_vec(), bytes })
    }

    /// A tensor with a copy of `bytes`, which hold its elements in row-major order.
    pub fn from_bytes(dtype: DType, sizes: &[i64], bytes: &[u8]) -> Result<Self> {
        let needed = element_count(sizes)? as u64 * dtype.bytes() as u64;
        let given = bytes.len() as u64;
        ensure!(given == needed, "{dtype}{sizes:?} takes {needed} bytes, but {given} were given.");
        let mut copy = room_for(dtype, sizes)?.0;
        copy.extend_from_slice(bytes);
        Ok(Self { dtype, sizes: sizes.to_vec(), bytes: copy })
    }

    /// A tensor with a copy of `elements`, in row-major order.
    pub fn from_slice<T: Element>(sizes: &[i64], elements: &[T]) -> Result<Self> {
        Self::from_bytes(T::DTYPE, sizes, bytemuck::cast_slice(elements))
    }

    /// A tensor of `scalars` in row-major order, each converted to `dtype`.
    pub fn from_scalars(dtype: DType, sizes: &[i64], scalars: &[Scalar]) -> Result<Self> {
        let (needed, given) = (element_count(sizes)?, scalars.len() as i64);
        ensure!(
            given == needed,
            "{dtype}{sizes:?} takes {needed} elements, but {given} were given."
        );
        let mut bytes = room_for(dtype, sizes)?.0;
        scalars.iter().for_each(|&scalar| bytes.extend_from_slice(&encode(dtype, scalar)));
        Ok(Self { dtype, sizes: sizes.to_vec(), bytes })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each axis.
    pub fn sizes(&self) -> &[i64] {
        &self.sizes
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The elements' bytes, to fill them in place.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// The elements, if `T` is their type.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        ensure!(T::DTYPE == self.dtype, "The tensor holds {}, not {}.", self.dtype, T::DTYPE);
        bytemuck::checked::try_cast_slice(&self.bytes)
            .map_err(|error| Error::Invalid(format!("The bytes are not {}: {error}.", self.dtype)))
    }

    /// The same, to fill them in place.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        self.as_slice::<T>()?;
        Ok(bytemuck::checked::cast_slice_mut(&mut self.bytes))
    }

    /// The elements as numbers, whatever the dtype.
    #[inline]
    pub fn scalars(&self) -> impl ExactSizeIterator<Item = Scalar> {
        self.bytes.chunks_exact(self.dtype.bytes()).map(|bytes| decode(self.dtype, bytes))
    }
}

impl Shaped for &HostTensor {
    fn shape(self) -> (DType, Vec<i64>) {
        (self.dtype, self.sizes.clone())
    }
}

impl std::fmt::Debug for HostTensor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "HostTensor({}{:?})", self.dtype, self.sizes)
    }
}

/// The little-endian bytes of `scalar` as one element. Integers wrap, as PyTorch's do.
#[doc(hidden)]
#[inline]
pub fn encode(dtype: DType, scalar: Scalar) -> SmallVec<[u8; 16]> {
    let real = scalar.to_f64();
    // By way of `f64`, a large integer would be rounded twice.
    let single = if let Scalar::Int(int) = scalar { int as f32 } else { real as f32 };
    match dtype {
        DType::Bool => smallvec![u8::from(scalar.to_bool())],
        DType::F16 => f16::from_f32(single).to_le_bytes()[..].into(),
        DType::BF16 => bf16::from_f32(single).to_le_bytes()[..].into(),
        DType::F32 => single.to_le_bytes()[..].into(),
        DType::F64 => real.to_le_bytes()[..].into(),
        DType::C64 | DType::C128 => {
            let parts = [scalar, scalar.imaginary().into()];
            parts.into_iter().flat_map(|part| encode(dtype.real(), part)).collect()
        }
        DType::U64 if real > 0.0 && !scalar.dtype().is_int() => {
            (real as u64).to_le_bytes()[..].into()
        }
        _ => scalar.to_i64().to_le_bytes()[..dtype.bytes()].into(),
    }
}

#[inline]
pub(crate) fn decode(dtype: DType, bytes: &[u8]) -> Scalar {
    use bytemuck::pod_read_unaligned as read;
    match dtype {
        DType::Bool => Scalar::Bool(bytes[0] != 0),
        DType::U8 => Scalar::Int(read::<u8>(bytes).into()),
        DType::U16 => Scalar::Int(read::<u16>(bytes).into()),
        DType::U32 => Scalar::Int(read::<u32>(bytes).into()),
        DType::I8 => Scalar::Int(read::<i8>(bytes).into()),
        DType::I16 => Scalar::Int(read::<i16>(bytes).into()),
        DType::I32 => Scalar::Int(read::<i32>(bytes).into()),
        DType::I64 | DType::U64 => Scalar::Int(read(bytes)),
        DType::F16 => Scalar::Float(read::<f16>(bytes).into()),
        DType::BF16 => Scalar::Float(read::<bf16>(bytes).into()),
        DType::F32 => Scalar::Float(read::<f32>(bytes).into()),
        DType::F64 => Scalar::Float(read(bytes)),
        DType::C64 | DType::C128 => {
            let (real, imaginary) = bytes.split_at(bytes.len() / 2);
            let part = |bytes| decode(dtype.real(), bytes).to_f64();
            Scalar::Complex(part(real), part(imaginary))
        }
    }
}

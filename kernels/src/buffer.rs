//! The flat buffers that a kernel reads and writes, each with the type of its elements.
#![allow(unsafe_code)]

use crate::Call;
use crate::KernelError::{self, InvalidCall};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use std::marker::PhantomData;
use std::num::Wrapping;

/// The type of a buffer's elements. An integer is known only by its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementType {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    F16,
    BF16,
    F32,
    F64,
    C64,
    C128,
}

impl ElementType {
    /// The integer that has its bits, unless it is complex.
    pub(crate) fn as_integer(self) -> Self {
        match self {
            Self::Bool => Self::Int8,
            Self::F16 | Self::BF16 => Self::Int16,
            Self::F32 => Self::Int32,
            Self::F64 => Self::Int64,
            other => other,
        }
    }
}

/// A `bool` as it is stored. Any byte but 0 is true.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Flag(pub u8);

/// A Rust type as which a buffer can be read.
///
/// # Safety
/// It must have the size and the alignment of `TYPE`, and any bits must be a value of it.
pub unsafe trait Element: Copy {
    const TYPE: ElementType;
}

macro_rules! elements {
    ($($name:ident: $($rust:ty),*;)*) => {$($(
        // SAFETY: it is a number of that width.
        unsafe impl Element for $rust {
            const TYPE: ElementType = ElementType::$name;
        }
    )*)*};
}

elements! {
    Bool: Flag;
    Int8: u8, i8;
    Int16: u16, i16;
    Int32: u32, i32;
    Int64: u64, i64;
    F16: f16;
    BF16: bf16;
    F32: f32;
    F64: f64;
    C64: Complex32;
    C128: Complex64;
}

// SAFETY: it is laid out as `T` is.
unsafe impl<T: Element> Element for Wrapping<T> {
    const TYPE: ElementType = T::TYPE;
}

/// A buffer that a kernel reads.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    ty: ElementType,
    start: *const u8,
    length: usize,
    memory: PhantomData<&'a [u8]>,
}

impl<'a> Operand<'a> {
    /// # Safety
    /// `start` must point to `length` aligned elements of `ty`, which nothing writes within `'a`.
    pub unsafe fn from_raw(ty: ElementType, start: *const u8, length: usize) -> Self {
        Self { ty, start, length, memory: PhantomData }
    }

    pub fn ty(&self) -> ElementType {
        self.ty
    }

    pub(crate) fn len(&self) -> usize {
        self.length
    }

    /// Fails unless they are of `T`.
    pub fn elements<T: Element>(&self) -> Result<&'a [T], KernelError> {
        let start = start_of::<T>(self.ty, self.start.cast_mut(), self.length)?;
        // SAFETY: see `from_raw`.
        Ok(unsafe { std::slice::from_raw_parts(start, self.length) })
    }

    /// The elements' bits, as the integer `T` of their width.
    pub(crate) fn bits<T: Element>(&self) -> Result<&'a [T], KernelError> {
        Self { ty: self.ty.as_integer(), ..*self }.elements()
    }
}

impl<'a, T: Element> From<&'a [T]> for Operand<'a> {
    fn from(elements: &'a [T]) -> Self {
        // SAFETY: they are borrowed.
        unsafe { Self::from_raw(T::TYPE, elements.as_ptr().cast(), elements.len()) }
    }
}

/// A buffer that a kernel must fill. Until then it holds anything.
pub struct Output<'a> {
    ty: ElementType,
    start: *mut u8,
    length: usize,
    memory: PhantomData<&'a mut [u8]>,
}

impl Output<'_> {
    /// # Safety
    /// `start` must point to `length` aligned elements of `ty`, which nothing else uses while this lives.
    pub unsafe fn from_raw(ty: ElementType, start: *mut u8, length: usize) -> Self {
        Self { ty, start, length, memory: PhantomData }
    }

    pub fn ty(&self) -> ElementType {
        self.ty
    }

    pub(crate) fn len(&self) -> usize {
        self.length
    }

    /// Fails unless they are of `T`.
    pub fn elements<T: Element>(&mut self) -> Result<&mut [T], KernelError> {
        let start = start_of::<T>(self.ty, self.start, self.length)?;
        // SAFETY: see `from_raw`.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, self.length) })
    }

    /// The elements' bits, as the integer `T` of their width. It keeps that type.
    pub(crate) fn bits<T: Element>(&mut self) -> Result<&mut [T], KernelError> {
        self.ty = self.ty.as_integer();
        self.elements()
    }
}

impl<'a, T: Element> From<&'a mut [T]> for Output<'a> {
    fn from(elements: &'a mut [T]) -> Self {
        // SAFETY: they are borrowed.
        unsafe { Self::from_raw(T::TYPE, elements.as_mut_ptr().cast(), elements.len()) }
    }
}

fn start_of<T: Element>(
    ty: ElementType,
    start: *mut u8,
    length: usize,
) -> Result<*mut T, KernelError> {
    match length {
        _ if ty != T::TYPE => Err(InvalidCall("a buffer of the wrong dtype")),
        // XLA gives an empty buffer no address.
        0 => Ok(std::ptr::dangling_mut()),
        _ => Ok(start.cast()),
    }
}

type FloatBuffers<'a, const N: usize, const M: usize> = ([&'a [f32]; N], [&'a mut [f32]; M]);

/// The call's operands and results, which must be of `f32` and have these lengths.
pub(crate) fn with_lengths<'a, const N: usize, const M: usize>(
    call: Call<'a, '_>,
    operand_lengths: [usize; N],
    result_lengths: [usize; M],
) -> Result<FloatBuffers<'a, N, M>, KernelError> {
    let operands: Vec<&[f32]> =
        call.operands.iter().map(|each| each.elements()).collect::<Result<_, _>>()?;
    let results: Vec<&mut [f32]> =
        call.results.iter_mut().map(|each| each.elements()).collect::<Result<_, _>>()?;
    let fits = operands.iter().map(|each| each.len()).eq(operand_lengths)
        && results.iter().map(|each| each.len()).eq(result_lengths);
    operands
        .try_into()
        .ok()
        .zip(results.try_into().ok())
        .filter(|_| fits)
        .ok_or(InvalidCall("a plan that leaves its buffers"))
}

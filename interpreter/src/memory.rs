//! The bytes of a tensor in host memory, whoever owns them.

use crate::blocks::{self, Block};
use crate::{Error, Result};
use opwright_ir::HostTensor;
use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// XLA's CPU runtime can use memory with this alignment in place.
const ALIGNMENT: usize = 64;

/// The elements of one tensor, in row-major order. Only the holder of the last reference to it
/// writes to it.
pub struct Memory {
    start: NonNull<u8>,
    length: usize,
    owner: Owner,
}

enum Owner {
    Allocator(Layout),
    /// A block of this size.
    Block(usize),
    Tensor {
        _kept: HostTensor,
    },
    Lender {
        _kept: Box<dyn Send + Sync>,
    },
}

// SAFETY: the bytes are plain data, which no one writes while they are shared.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// `length` bytes, whatever they hold.
    pub(crate) fn allocate(length: usize) -> Result<Self> {
        let allocated = if length >= blocks::SMALLEST {
            Block::allocate(length)
                .map(Block::into_raw)
                .map(|(start, size)| (start, Owner::Block(size)))
        } else {
            Layout::from_size_align(length.max(1), ALIGNMENT).ok().and_then(|layout| {
                // SAFETY: the size is not 0.
                Some((NonNull::new(unsafe { alloc::alloc(layout) })?, Owner::Allocator(layout)))
            })
        };
        let (start, owner) = allocated.ok_or(Error::OutOfMemory(length))?;
        Ok(Self { start, length, owner })
    }

    /// New memory with these bytes.
    #[doc(hidden)]
    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let memory = Self::allocate(bytes.len())?;
        // SAFETY: the memory is new, and as long as the bytes.
        unsafe { memory.start().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(memory)
    }

    /// Bytes that belong to `lender`. A plan never writes to them.
    ///
    /// # Safety
    /// They must be aligned for their dtype, and stay unchanged for as long as `lender` lives.
    pub unsafe fn borrowed(
        start: NonNull<u8>,
        length: usize,
        lender: Box<dyn Send + Sync>,
    ) -> Self {
        Self { start, length, owner: Owner::Lender { _kept: lender } }
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the owner keeps them alive.
        unsafe { std::slice::from_raw_parts(self.start(), self.length) }
    }

    /// The address of the first byte.
    #[doc(hidden)]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Whether it owns the bytes, and has not [borrowed](Self::borrowed) them.
    #[doc(hidden)]
    pub fn is_writable(&self) -> bool {
        !matches!(self.owner, Owner::Lender { .. })
    }
}

impl From<HostTensor> for Memory {
    fn from(mut tensor: HostTensor) -> Self {
        let bytes = NonNull::from(tensor.bytes_mut());
        Self { start: bytes.cast(), length: bytes.len(), owner: Owner::Tensor { _kept: tensor } }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: each is given back as it was allocated.
        unsafe {
            match self.owner {
                Owner::Allocator(layout) => alloc::dealloc(self.start(), layout),
                Owner::Block(size) => Block::from_raw(self.start, size).recycle(),
                Owner::Tensor { .. } | Owner::Lender { .. } => {}
            }
        }
    }
}

/// A pointer that the tasks of one step share. Each writes only its own elements through it.
#[derive(Clone, Copy)]
pub(crate) struct Shared(pub *mut u8);

// SAFETY: see the type.
unsafe impl Sync for Shared {}

impl Shared {
    pub fn at(&self, offset: isize) -> *mut u8 {
        self.0.wrapping_offset(offset)
    }
}

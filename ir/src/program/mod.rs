//! The typed program: SSA instructions over tensors of known sizes.
//!
//! The builder makes one, and each pass turns it into another that computes the same. Then `print`
//! turns it into text, or the interpreter into a plan.

mod composite;
mod op;
mod pointwise;
mod print;

pub use composite::*;
pub use op::*;
pub use pointwise::*;
pub use print::{KERNEL_TARGET, STORE_TARGET, UNPACK_TARGET};

use crate::{Check, DType, Scalar};
use smallvec::SmallVec;
use std::sync::Arc;

pub type Sizes = SmallVec<[i64; 5]>;
pub type Axes = SmallVec<[usize; 5]>;
pub type ValueIds = SmallVec<[ValueId; 4]>;

/// A graph after its passes. It displays as a StableHLO module.
#[derive(Debug)]
pub struct Program {
    /// One for each argument of `main`.
    pub parameters: Vec<Parameter>,
    /// If there are any, the last result has two `i64`s for each: whether it failed, and a witness.
    pub checks: Vec<Check>,
    pub main: Block,
    pub values: Vec<ValueInfo>,
    pub(crate) locations: Vec<Location>,
}

/// One argument of a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// The number that the runtime gave the input from which it comes.
    pub input: usize,
    /// The type of its elements.
    pub dtype: DType,
    /// Its sizes, after any `relayout`.
    pub sizes: Vec<i64>,
    /// Whether the input stays the same between runs.
    pub is_weight: bool,
    /// What must be done to that input first.
    pub relayout: Option<Relayout>,
    /// The result that takes over its memory.
    pub donated_to: Option<usize>,
}

/// A reshape and then a transpose, which the runtime applies to a weight once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Relayout {
    /// The weight's own sizes.
    pub stored_sizes: Vec<i64>,
    /// Its sizes after the reshape.
    pub sizes: Vec<i64>,
    /// The transpose.
    pub permutation: Vec<usize>,
}

/// An SSA value: an index into [`Program::values`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueId(pub u32);

impl ValueId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug)]
pub struct ValueInfo {
    pub ty: TensorType,
    /// The number in every element of a splat constant. No instruction defines such a value, and
    /// any block can use it.
    pub splat: Option<Scalar>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    pub dtype: DType,
    pub sizes: Sizes,
}

impl TensorType {
    pub fn new(dtype: DType, sizes: &[i64]) -> Self {
        Self { dtype, sizes: Sizes::from_slice(sizes) }
    }

    pub fn numel(&self) -> i64 {
        self.sizes.iter().product()
    }

    pub fn bytes(&self) -> i64 {
        self.numel().saturating_mul(self.dtype.bytes() as i64)
    }
}

/// A derived `Clone` would copy the sizes one by one, and types are cloned at every instruction.
impl Clone for TensorType {
    fn clone(&self) -> Self {
        Self::new(self.dtype, &self.sizes)
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub operands: ValueIds,
    pub regions: Vec<Block>,
    pub results: ValueIds,
    /// An index into the program's locations.
    pub location: u32,
}

/// `main`, or the one block of a region.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub arguments: Vec<ValueId>,
    #[allow(clippy::vec_box, reason = "each pass moves them all to a new list")]
    pub instructions: Vec<Box<Instruction>>,
    pub results: Vec<ValueId>,
}

/// Where instructions come from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Location {
    /// The ATen op whose lowering emitted them, or nothing.
    pub op: &'static str,
    /// The place in the user's program that called it.
    pub site: Option<Arc<str>>,
}

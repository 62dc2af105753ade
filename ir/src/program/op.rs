//! What an instruction does. Each means what StableHLO's operation of that name does, unless it says
//! otherwise. Sizes that the result's type already gives are not repeated as attributes.

use super::{AttentionForm, Axes, Binary, Comparison, Composite, Unary};
use crate::{Convolving, Padding, Slide, Span};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A vector's elements, as little-endian bytes.
    Constant(Arc<[u8]>),
    /// A vector of its own indices.
    Iota,

    Unary(Unary),
    Binary(Binary),
    Compare(Comparison),
    Select,
    Convert,
    BitcastConvert,

    Reshape,
    /// Axis `i` of the result is this axis of the operand.
    Transpose(Axes),
    /// Axis `i` of the operand becomes this axis of the result.
    Broadcast(Axes),
    Slice(Vec<Span>),
    /// The operands are the tensor and its fill.
    Pad(Vec<Padding>),
    Reverse(Axes),
    Concatenate {
        axis: usize,
    },
    /// The operands are the tensor, and a start for each axis.
    DynamicSlice,
    /// The operands are the tensor, the update, and a start for each axis.
    DynamicUpdateSlice,
    /// The last axis of the second operand holds an index for each of these axes. The result has
    /// that operand's other axes, and then those of the tensor that are not indexed.
    Gather(Axes),
    /// The inverse of `Gather`, with the updates as a third operand, and a region that combines.
    Scatter(Axes),

    /// The operands are the tensors and then their initial values. With no `combiner`, it has a region.
    Reduce {
        axes: Axes,
        combiner: Option<Binary>,
    },
    ReduceWindow(Vec<Slide>),
    /// A stable sort, with a region that compares.
    Sort {
        axis: usize,
    },
    /// The largest elements of each row of a matrix, and their indices.
    TopK,

    /// `[..b, ..m, k]` times `[..b, k, n]`, at full precision.
    Dot,
    /// Its operands are `[batch, in, ..]` and `[out, in, ..]`, or with `is_channels_last`,
    /// `[batch, .., in]` and `[.., in, out]`.
    Convolution {
        how: Box<Convolving>,
        is_channels_last: bool,
    },
    /// The forward transform of complex numbers, along the last axis.
    Fft,
    /// LAPACK's `geqrf`.
    Qr,
    /// LAPACK's `orgqr`.
    HouseholderProduct,
    /// From Philox's state, the next state and random bits.
    RngBitGenerator,

    While,
    If,
    OptimizationBarrier,
    /// The identity, as a call that is opaque to XLA, which therefore stores the operand and does
    /// not recompute it.
    Store,
    /// The identity, which tells the layout pass how its result should lie in memory.
    LayOut(AxisOrder),

    /// An operation that stays whole until a pass decides on it. Its region is its decomposition.
    /// `optional` says which of its optional operands follow the others.
    Composite {
        kind: Box<Composite>,
        optional: Vec<bool>,
    },

    /// A dot, a convolution or attention that a kernel will compute. The layout pass writes its plan.
    Contraction(Contraction),
    /// A call of one of opwright's kernels, which reads and writes any number of row-major buffers.
    KernelCall {
        kernel: Kernel,
        plan: Vec<i64>,
    },
    /// A call that gives each element of a vector as a result of its own.
    Unpack,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AxisOrder {
    /// Outermost first.
    Given(Axes),
    /// The order in which a dot reads its right factor fastest. The choice of kernels settles it.
    RightFactor,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Contraction {
    Dot,
    Convolution(Box<Convolving>),
    /// These have the operands and the results of their composites.
    Attention(Box<AttentionForm>),
    AttentionGradient(Box<AttentionForm>),
}

/// The kernels of `opwright-kernels`, which describes their plans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    Attention,
    AttentionGradient,
    Contract,
    ContractUnpadded,
    /// Its second operand is of `bf16`, `f16` or `i8`.
    ContractNarrow,
    Depthwise,
    Softmax,
    RmsNorm,
    LayerNorm,
    LayerNormGradient,
    BatchNorm,
    BatchNormGradient,
    Recurrent,
    RecurrentGradient,
    Sort,
    TopK,
    Select,
    FindExtreme,
    Pad,
    Reduce,
    Cholesky,
    SolveTriangular,
    Lu,
    Qr,
    HouseholderProduct,
    Eigh,
    Svd,
}

impl Kernel {
    pub fn name(self) -> &'static str {
        match self {
            Self::Attention => "attention",
            Self::AttentionGradient => "attention_gradient",
            Self::Contract => "contract",
            Self::ContractUnpadded => "contract_unpadded",
            Self::ContractNarrow => "contract_narrow",
            Self::Depthwise => "depthwise",
            Self::Softmax => "softmax",
            Self::RmsNorm => "rms_norm",
            Self::LayerNorm => "layer_norm",
            Self::LayerNormGradient => "layer_norm_gradient",
            Self::BatchNorm => "batch_norm",
            Self::BatchNormGradient => "batch_norm_gradient",
            Self::Recurrent => "recurrent",
            Self::RecurrentGradient => "recurrent_gradient",
            Self::Sort => "sort",
            Self::TopK => "top_k",
            Self::Select => "select",
            Self::FindExtreme => "find_extreme",
            Self::Pad => "pad",
            Self::Reduce => "reduce",
            Self::Cholesky => "cholesky",
            Self::SolveTriangular => "solve_triangular",
            Self::Lu => "lu",
            Self::Qr => "qr",
            Self::HouseholderProduct => "householder_product",
            Self::Eigh => "eigh",
            Self::Svd => "svd",
        }
    }
}

impl Op {
    /// Whether each element of the result depends only on the operands' elements at its place.
    pub fn is_pointwise(&self) -> bool {
        use Op::{Binary, Compare, Convert, Select, Unary};
        matches!(self, Unary(_) | Binary(_) | Compare(_) | Select | Convert)
    }

    /// Whether its regions can use the values around it. Other regions see only their arguments.
    pub fn captures(&self) -> bool {
        matches!(self, Op::While | Op::If)
    }

    /// Whether XLA sees a call, into which it fuses nothing.
    pub fn is_custom_call(&self) -> bool {
        use Op::{HouseholderProduct, KernelCall, Qr, Store, Unpack};
        matches!(self, Qr | HouseholderProduct | Store | KernelCall { .. } | Unpack)
    }
}

//! The operations that stay whole until a pass decides on them, so that one kernel can take the place
//! of many instructions. Each is made in one place, which also writes its decomposition.
//!
//! A variant's comment gives its operands, with the optional ones in brackets, and then its results.

use crate::{Correlation, DType};

/// What a composite instruction computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Composite {
    /// `input, weight → output`.
    Convolution(Correlation),
    /// `d_output, weight → d_input`.
    ConvolutionInputGradient(Correlation),
    /// `input, d_output → d_weight`.
    ConvolutionWeightGradient(Correlation),

    /// `query, key, value, scale, (mask), (state) → output, peak, total`.
    Attention(AttentionForm),
    /// `query, key, value, scale, d_output, peak, total, projection, (mask), (state) → d_query, d_key, d_value`.
    /// The projection is the inner product of each output and its gradient.
    AttentionGradient(AttentionForm),
    /// `x → y`. A row of nothing but −∞ gives zeros if it `is_safe`, and else NaN.
    Softmax { axes: Vec<usize>, is_safe: bool },
    /// `x → y`.
    LogSoftmax { axes: Vec<usize> },

    /// `x, eps, (weight), (bias) → y, mean, inverse_deviation`. A group norm is one too.
    LayerNorm { axes: Vec<usize> },
    /// `dy, x, mean, inverse_deviation, (weight) → dx, d_weight, d_bias`.
    LayerNormGradient { axes: Vec<usize> },
    /// As `LayerNormGradient`, on `[batch, groups, channels, places]`.
    GroupNormGradient,
    /// `x, eps, (weight) → y`.
    RmsNorm { axes: Vec<usize> },
    /// `x, eps, (weight), (bias) → y, mean, inverse_deviation, variance`. The statistics are rounded
    /// to `saved` before they are applied. An instance norm is one too.
    BatchNormTraining { axes: Vec<usize>, saved: DType },
    /// `x, mean, variance, eps, (weight), (bias) → y`.
    BatchNormInference,
    /// `dy, x, mean, inverse_deviation, (weight) → dx, d_weight, d_bias`.
    BatchNormGradient { is_training: bool },

    /// `input_gates, hidden, cell, weight, (bias), (projection) → last hidden, last cell`, and then the
    /// hidden state, the cell state and the hidden state's share of the gates, each at every step.
    RecurrentLayer { cell: RecurrentCell, is_reversed: bool },
    /// `d_hiddens, d_last hidden, d_last cell, weight`, at every step both shares of the gates, the hidden and the cell
    /// state before it and the cell state after it, and `(projection)` `→ d_first hidden, d_first cell`, and at every
    /// step the gradients of both shares and, if there is a projection, of the hidden state.
    RecurrentLayerGradient { cell: RecurrentCell, is_reversed: bool },

    /// `a → lower, info`, from the lower triangle of a Hermitian `a`.
    Cholesky,
    /// `a, b → x`, for which `a @ x` is `b`.
    TriangularSolve { is_upper: bool, has_unit_diagonal: bool },
    /// `a → factors, swaps, row order`, with partial pivoting.
    Lu,
    /// `a → packed reflectors, factors`, as LAPACK's `geqrf`.
    Qr,
    /// `a → (u), singular values, (vh)`, in double precision.
    Svd { is_full: bool },
    /// `a → eigenvalues, (eigenvectors)`, in double precision, from the lower triangle of `a`.
    Eigh,

    /// `rows → elements in order, their indices`, along the last axis. NaN is the largest number.
    Sort { is_descending: bool },
    /// `matrix → indices` of the `k` largest of each row, in the total order.
    TopK { k: i64 },
    /// `matrix → indices` of the `k` elements of each row that `Sort` would put first.
    SortedFirst { k: i64, is_descending: bool },
    /// `matrix → indices` of one element of each row.
    Select(Rank),
    /// `x → indices` of the first NaN along `axis`, or else of the first extreme.
    FindExtreme { axis: usize, is_largest: bool },

    /// `holds, witnesses → verdict`: whether any element of `holds` is false, and a witness there.
    Verdict,
    /// `vector → each of its elements`.
    Unstack,
}

/// What attention does besides its two products and its softmax.
///
/// The query is `[..batch, group, l, e]`, the key `[..batch, s, e]` and the value `[..batch, s, e_v]`. The
/// mask has the rank of the scores, and broadcasts to them. A query's weights are `exp(score - peak) / total`.
/// If all its scores are −∞, its peak, its total and its weights are 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttentionForm {
    /// Whether a query attends to no later key.
    pub is_causal: bool,
    /// Whether −∞ replaces a later key's score, as in PyTorch's flash kernel. Otherwise it is added, and a NaN spreads.
    pub hides_future: bool,
    /// The same, where a mask of `bool` is false.
    pub hides_masked: bool,
    /// If there is one, the last operand is the state of Philox from which it draws.
    pub dropout: Option<AttentionDropout>,
}

/// A dropout of attention's weights.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AttentionDropout {
    /// The bits of the probability, as an `f64`.
    pub probability: u64,
    /// It draws a word for each element of these sizes, which broadcast to the scores'.
    pub sizes: Vec<i64>,
}

/// A place in a row that is in rising order, with NaN last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rank {
    /// Counting from 0.
    At(i64),
    /// That of the lower median, or of the first NaN if there is one.
    Median,
    /// That of the lower median of what is not NaN.
    MedianOfNumbers,
}

/// What a recurrent layer computes at each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecurrentCell {
    /// Long short-term memory.
    Lstm,
    /// A gated recurrent unit.
    Gru,
    /// An Elman cell with `tanh`.
    Tanh,
    /// An Elman cell with `relu`.
    Relu,
}

impl RecurrentCell {
    /// How many gates it has, each as wide as its state.
    pub fn gates(self) -> i64 {
        match self {
            Self::Lstm => 4,
            Self::Gru => 3,
            Self::Tanh | Self::Relu => 1,
        }
    }
}

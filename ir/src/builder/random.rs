//! Random numbers, from Philox.

use super::state::{or_poison, with_builder};
use super::{Value, bitcast, cast, concatenate, emit_all, reshape, shift_right_logical, verify};
use crate::DType;
use crate::program::{Op, TensorType};

/// The random stream of one call, which a lowering names as `rng`. Each draw from it is
/// independent of the others, but a draw inside a loop repeats at every step.
#[derive(Clone, Copy, Debug)]
pub struct Rng {
    seed: Value,
    call: Value,
    /// How many of the lowering's draws came before this stream's first.
    earlier_draws: i64,
}

impl Rng {
    /// Both are 0-d `i64`s.
    #[doc(hidden)]
    pub fn new(seed: Value, call: Value) -> Self {
        Self { seed, call, earlier_draws: 0 }
    }

    /// The stream of the random op with this index, in PyTorch's expansion of an op that has a
    /// `backward`. The Python package runs that expansion on the same streams, so the two agree.
    pub fn of_expanded_op(self, index: i64) -> Self {
        let call = super::shift_left(self.call, 16) + index;
        Self { seed: !self.seed, call, earlier_draws: with_builder(|builder| builder.draws) }
    }

    /// The stream for one round of a loop, whose body would otherwise draw the same in each.
    pub fn in_round(self, round: Value) -> Self {
        // Philox gives unrelated streams for different keys.
        Self { seed: self.seed ^ super::shift_left(cast(round, DType::I64) + 1, 40), ..self }
    }

    /// Random `u32`s or `u64`s.
    pub fn bits(self, dtype: DType, sizes: &[i64]) -> Value {
        philox_bits(self.philox_state(sizes), dtype, sizes)
    }

    /// Starts a draw of these sizes, and gives its key and the two halves of its counter, as `i64`s.
    #[doc(hidden)]
    pub fn philox_state(self, sizes: &[i64]) -> Value {
        let draw = with_builder(|builder| {
            builder.draws += i64::from(!sizes.contains(&0));
            builder.draws - self.earlier_draws
        });
        // Philox counts in 128 bits: the call has the high word, and the draw the top of the low.
        let words = [self.seed, (draw << 48).into(), self.call];
        concatenate(&words.map(|word| reshape(cast(word, DType::I64), &[1])), 0)
    }

    /// Floats spread evenly from 0 to just below 1. Both parts of a complex number are.
    pub fn uniform(self, dtype: DType, sizes: &[i64]) -> Value {
        if dtype.is_complex() {
            return super::complex(
                self.uniform(dtype.real(), sizes),
                self.uniform(dtype.real(), sizes),
            );
        }
        // Only as many bits as the dtype has digits, so that nothing rounds up to 1.
        let (word, digits) = match dtype {
            DType::F64 => (DType::U64, 53),
            DType::F16 => (DType::U32, 11),
            DType::BF16 => (DType::U32, 8),
            _ => (DType::U32, 24),
        };
        let bits = shift_right_logical(
            self.bits(word, sizes),
            i64::from(8 * word.bytes() as i32 - digits),
        );
        cast(cast(bits, dtype.widened()) * 0.5_f64.powi(digits), dtype)
    }
}

/// The `u32`s or `u64`s that follow a [`Rng::philox_state`]. Each step of its counter gives 128 bits.
#[doc(hidden)]
pub fn philox_bits(state: Value, dtype: DType, sizes: &[i64]) -> Value {
    or_poison(state, || {
        verify!(matches!(dtype, DType::U32 | DType::U64), "random bits cannot be {dtype}");
        verify!(
            state.dtype() == DType::I64 && state.has_sizes(&[3]),
            "Philox's state is three `i64`s"
        );
        let state = bitcast(state, DType::U64);
        let types = [state.ty(), TensorType::new(dtype, sizes)];
        Ok(emit_all(Op::RngBitGenerator, &[state], Vec::new(), types)?[1])
    })
}

//! The state of the device's random numbers.

/// Where the random ops are in their stream. Each op takes the state at its call, so its
/// numbers do not depend on when it runs. The stream differs from that of PyTorch's CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RandomState {
    /// Chooses the stream.
    pub seed: u64,
    /// How many random ops have drawn from it.
    pub counter: u64,
}

impl RandomState {
    /// The state of the stream `seed`, after `counter` random ops.
    pub fn new(seed: u64, counter: u64) -> Self {
        Self { seed, counter }
    }

    /// The seed and the counter for one op.
    pub(crate) fn advance(&mut self) -> [i64; 2] {
        let words = [self.seed, self.counter].map(u64::cast_signed);
        self.counter = self.counter.wrapping_add(1);
        words
    }
}

//! The state of the device's random numbers.

/// A seed, and the number of random ops since it was set. Each op takes both at its call, so its
/// numbers do not depend on when it runs. The stream differs from that of PyTorch's CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct RandomState {
    pub seed: u64,
    pub counter: u64,
}

impl RandomState {
    /// The seed and the counter for one op.
    pub(crate) fn advance(&mut self) -> [i64; 2] {
        let words = [self.seed, self.counter].map(u64::cast_signed);
        self.counter = self.counter.wrapping_add(1);
        words
    }
}

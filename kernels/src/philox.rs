//! Random bits from Philox 4×32 with ten rounds, in the order in which XLA gives them.

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
/// What is added to the key's halves after each round.
const BUMPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

/// How many counters go through the rounds together.
const LANES: usize = 32;

/// Fills `words` with four for each counter from `first` on. It has its caller's instruction set.
#[inline(always)]
pub fn philox(key: u64, mut first: u128, words: &mut [u32]) {
    for words in words.chunks_mut(4 * LANES) {
        let mut blocks = [[0; 4]; LANES];
        let (low, high) = (first as u64, (first >> 64) as u64);
        for (lane, block) in (0..).zip(&mut blocks) {
            let (low, carry) = low.overflowing_add(lane);
            *block = encrypt(key, low, high.wrapping_add(carry.into()));
        }
        words.copy_from_slice(&blocks.as_flattened()[..words.len()]);
        first = first.wrapping_add(LANES as u128);
    }
}

#[inline(always)]
fn encrypt(key: u64, low: u64, high: u64) -> [u32; 4] {
    let halves = |word: u64| [word as u32, (word >> 32) as u32];
    let ([mut a, mut b], [mut c, mut d], mut key) = (halves(low), halves(high), halves(key));
    for _ in 0..10 {
        let [first, second] =
            [halves(u64::from(a) * MULTIPLIERS[0]), halves(u64::from(c) * MULTIPLIERS[1])];
        [a, b, c, d] = [second[1] ^ b ^ key[0], second[0], first[1] ^ d ^ key[1], first[0]];
        key = [key[0].wrapping_add(BUMPS[0]), key[1].wrapping_add(BUMPS[1])];
    }
    [a, b, c, d]
}

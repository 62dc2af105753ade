//! `sort`. Each element becomes one word, with its key above its index, in the memory of the indices.
//! No two words are equal, so any sort of them is stable.

use super::Rows;
use super::keys::{Bits, Keys, bit_length};
use crate::threads::Team;
use pulp::Arch;

/// A row of this length is first dealt into buckets, which fit the cache and can be shared out.
const LONG: usize = 1 << 15;
const BUCKET_BITS: u32 = 12;

const CYCLES: f64 = 50.0;

/// Makes and sorts the words of one row.
#[derive(Clone, Copy)]
pub(super) struct Words<'a, B> {
    row: &'a [B],
    keys: Keys<B>,
    least: u64,
    /// The low bits of a key's distance from `least` that are yet to be put in order.
    key_bits: u32,
    index_bits: u32,
}

impl<'a, B: Bits> Words<'a, B> {
    pub fn new(arch: Arch, row: &'a [B], keys: Keys<B>) -> Self {
        let (least, span) = arch.dispatch(
            #[inline(always)]
            || keys.range(row),
        );
        Self {
            row,
            keys,
            least,
            key_bits: bit_length(span),
            index_bits: bit_length(row.len() as u64),
        }
    }

    /// The low bits of a key for which a word has no room.
    fn left_out(self) -> u32 {
        (self.key_bits + self.index_bits).saturating_sub(u64::BITS)
    }

    #[inline(always)]
    pub fn at(self, index: usize) -> u64 {
        let distance = self.keys.of(self.row[index]).into() - self.least;
        let open = distance & !u64::MAX.unbounded_shl(self.key_bits);
        (open >> self.left_out()) << self.index_bits | index as u64
    }

    #[inline(always)]
    pub fn index(self, word: u64) -> usize {
        (word & !(u64::MAX << self.index_bits)) as usize
    }

    /// Words that agree in what they hold of the key are made again from the rest of it.
    pub fn sort(self, words: &mut [u64]) {
        words.sort_unstable();
        if self.left_out() == 0 {
            return;
        }
        let rest = Self { key_bits: self.left_out(), ..self };
        let runs = words.chunk_by_mut(|a, b| (a ^ b) >> self.index_bits == 0);
        for run in runs.filter(|run| run.len() > 1) {
            run.iter_mut().for_each(|word| *word = rest.at(self.index(*word)));
            rest.sort(run);
        }
    }

    /// Sorts `words`, and leaves their indices there and their elements in `values`.
    fn finish(self, words: &mut [u64], values: &mut [B]) {
        self.sort(words);
        for (word, value) in words.iter_mut().zip(values) {
            let index = self.index(*word);
            (*word, *value) = (index as u64, self.row[index]);
        }
    }

    fn sort_short(self, words: &mut [u64], values: &mut [B]) {
        words.iter_mut().enumerate().for_each(|(index, word)| *word = self.at(index));
        self.finish(words, values);
    }

    fn sort_long(self, team: Team, mut words: &mut [u64], mut values: &mut [B]) {
        let shift = self.key_bits - self.left_out() + self.index_bits - BUCKET_BITS;
        let all = || (0..self.row.len()).map(|index| self.at(index));
        let mut counts = vec![0; 1 << BUCKET_BITS];
        all().for_each(|word| counts[(word >> shift) as usize] += 1);
        let starts = counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count)));
        let mut next: Vec<usize> = starts.collect();
        for word in all() {
            let place = &mut next[(word >> shift) as usize];
            words[*place] = word;
            *place += 1;
        }
        let split = |count: usize| words.split_off_mut(..count).zip(values.split_off_mut(..count));
        let buckets: Vec<_> =
            counts.into_iter().filter(|&count| count > 0).filter_map(split).collect();
        team.share(buckets.into_iter(), |buckets| {
            buckets.for_each(|(words, values)| self.finish(words, values));
        });
    }
}

pub(super) fn sort<B: Bits>(rows: Rows<B>, keys: Keys<B>, values: &mut [B], indices: &mut [u64]) {
    let (Rows { arch, elements, length, .. }, team) = (rows, rows.team(CYCLES));
    let split = |size| elements.chunks(size);
    if length >= LONG {
        let results = indices.chunks_mut(length).zip(values.chunks_mut(length));
        for (row, (indices, values)) in split(length).zip(results) {
            Words::new(arch, row, keys).sort_long(team, indices, values);
        }
        return;
    }
    let size = rows.per_task(team) * length;
    team.share(split(size).zip(indices.chunks_mut(size).zip(values.chunks_mut(size))), |tasks| {
        for (elements, (indices, values)) in tasks {
            let results = indices.chunks_mut(length).zip(values.chunks_mut(length));
            for (row, (indices, values)) in elements.chunks(length).zip(results) {
                Words::new(arch, row, keys).sort_short(indices, values);
            }
        }
    });
}

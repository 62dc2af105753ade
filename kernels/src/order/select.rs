//! `select` and `top_k`, which take time in proportion to a row's length, and sort only what they give.

use super::Rows;
use super::keys::{Bits, Keys, bit_length};
use super::sort::Words;
use pulp::Arch;

/// In place of a rank: that of the lower median, or of the first NaN if there is one.
pub(super) const MEDIAN: i64 = -1;
/// That of the lower median of what is not NaN.
pub(super) const MEDIAN_OF_NUMBERS: i64 = -2;

/// The most elements that are copied out of a row.
const MOST_CANDIDATES: usize = 1 << 14;
/// Each pass over a longer row narrows the range of keys by so many bits.
const DIGIT_BITS: u32 = 11;
/// How many elements are passed over together, if none is among the first so far.
const STRETCH: usize = 64;

/// Up to this many of the first so far are kept in order.
const MOST_INSERTED: usize = 16;

/// A key above an index, so that it is ordered as a stable sort would have it.
type Candidate = u128;

#[inline(always)]
fn candidate(key: impl Into<u64>, index: usize) -> Candidate {
    u128::from(key.into()) << 64 | index as u128
}

/// Calls `work` with each row, its `each` results, and a vector for its candidates.
fn for_each_row<B: Bits>(
    rows: Rows<B>,
    each: usize,
    indices: &mut [u64],
    work: impl Fn(&[B], &mut [u64], &mut Vec<Candidate>) + Sync,
) {
    let (team, length) = (rows.team(4.0), rows.length);
    let count = rows.per_task(team);
    team.share(
        rows.elements.chunks(count * length).zip(indices.chunks_mut(count * each)),
        |tasks| {
            let mut candidates = Vec::new();
            for (elements, indices) in tasks {
                for (row, indices) in elements.chunks(length).zip(indices.chunks_mut(each)) {
                    candidates.clear();
                    work(row, indices, &mut candidates);
                }
            }
        },
    );
}

pub(super) fn select<B: Bits>(rows: Rows<B>, keys: Keys<B>, rank: i64, indices: &mut [u64]) {
    let arch = rows.arch;
    for_each_row(rows, 1, indices, |row, index, candidates| {
        let rank = usize::try_from(rank).unwrap_or_else(|_| {
            let numbers = arch.dispatch(
                #[inline(always)]
                || row.iter().filter(|&&bits| !keys.is_nan(bits)).count(),
            );
            if rank == MEDIAN && numbers < row.len() {
                numbers
            } else {
                numbers.saturating_sub(1) / 2
            }
        });
        index[0] = at_rank(arch, row, keys, rank, candidates) as u64;
    });
}

/// The element that a sort would put at `rank`. Histograms narrow its range until few are left in that.
fn at_rank<B: Bits>(
    arch: Arch,
    row: &[B],
    keys: Keys<B>,
    mut rank: usize,
    candidates: &mut Vec<Candidate>,
) -> Candidate {
    let (mut least, mut span) = arch.dispatch(
        #[inline(always)]
        || keys.range(row),
    );
    let distances = |least: u64, span: u64| {
        let all = row.iter().map(move |&bits| keys.of(bits).into().wrapping_sub(least));
        all.enumerate().filter(move |&(_, distance)| distance <= span)
    };
    let mut left = row.len();
    while left > MOST_CANDIDATES && span > 0 {
        let shift = bit_length(span).saturating_sub(DIGIT_BITS);
        let (mut counts, mut digit) = ([0; 1 << DIGIT_BITS], 0);
        distances(least, span).for_each(|(_, distance)| counts[(distance >> shift) as usize] += 1);
        while rank >= counts[digit] {
            (rank, digit) = (rank - counts[digit], digit + 1);
        }
        let skipped = (digit as u64) << shift;
        (least, span, left) =
            (least + skipped, (span - skipped).min((1 << shift) - 1), counts[digit]);
    }
    let mut within =
        distances(least, span).map(|(index, distance)| candidate(least + distance, index));
    if span == 0 {
        return within.nth(rank).unwrap_or_default();
    }
    within.for_each(|each| candidates.push(each));
    *candidates.select_nth_unstable(rank).1
}

/// The indices of the `k` elements of each row that a sort would put first.
pub(super) fn first_few<B: Bits>(rows: Rows<B>, keys: Keys<B>, k: usize, indices: &mut [u64]) {
    let arch = rows.arch;
    for_each_row(rows, k, indices, |row, indices, candidates| {
        if k <= MOST_INSERTED || (2 * k <= MOST_CANDIDATES && 8 * k <= row.len()) {
            arch.dispatch(
                #[inline(always)]
                || keep_first(row, keys, k, candidates),
            );
            return indices.iter_mut().zip(candidates).for_each(|(out, each)| *out = *each as u64);
        }
        let (last, words) =
            (at_rank(arch, row, keys, k - 1, candidates), Words::new(arch, row, keys));
        let chosen = (0..row.len()).filter(|&index| candidate(keys.of(row[index]), index) <= last);
        indices.iter_mut().zip(chosen).for_each(|(word, index)| *word = words.at(index));
        words.sort(indices);
        indices.iter_mut().for_each(|word| *word = words.index(*word) as u64);
    });
}

/// Leaves the first `k` in `best`, in order. Most elements come after the `k`th so far.
#[inline(always)]
fn keep_first<B: Bits>(row: &[B], keys: Keys<B>, k: usize, best: &mut Vec<Candidate>) {
    let key_of = |candidate: Candidate| B::truncated((candidate >> 64) as u64);
    best.extend((0..k).map(|index| candidate(keys.of(row[index]), index)));
    best.sort_unstable();
    let mut bar = key_of(best[k - 1]);
    for (start, stretch) in (k..).step_by(STRETCH).zip(row[k..].chunks(STRETCH)) {
        if stretch.len() == STRETCH && keys.least(stretch) >= bar {
            continue;
        }
        for (index, &bits) in (start..).zip(stretch) {
            if keys.of(bits) < bar {
                admit(best, k, candidate(keys.of(bits), index)).inspect(|&last| bar = key_of(last));
            }
        }
    }
    best.sort_unstable();
    best.truncate(k);
}

/// Adds a candidate that comes before the `k`th. It gives the new `k`th, if that is known.
#[inline(always)]
fn admit(best: &mut Vec<Candidate>, k: usize, new: Candidate) -> Option<Candidate> {
    if k <= MOST_INSERTED {
        let mut place = k - 1;
        while place > 0 && best[place - 1] > new {
            (best[place], place) = (best[place - 1], place - 1);
        }
        best[place] = new;
        return Some(best[k - 1]);
    }
    best.push(new);
    (best.len() == 2 * k).then(|| {
        best.select_nth_unstable(k - 1);
        best.truncate(k);
        best[k - 1]
    })
}

//! `find_extreme`: where the least key first occurs along the middle axis of `[outer, length, inner]`.

use super::Rows;
use super::keys::{Bits, Keys};

/// How many elements of a row, or how many columns, are compared in one vector loop.
const STRETCH: usize = 512;

pub(super) fn find_first<B: Bits>(rows: Rows<B>, keys: Keys<B>, inner: usize, indices: &mut [u64]) {
    let (Rows { arch, elements, length, .. }, team) = (rows, rows.team(0.5));
    let size = rows.per_task(team).next_multiple_of(inner);
    team.share(elements.chunks(size * length).zip(indices.chunks_mut(size)), |tasks| {
        for (elements, indices) in tasks {
            arch.dispatch(
                #[inline(always)]
                || {
                    for (matrix, indices) in
                        elements.chunks(length * inner).zip(indices.chunks_mut(inner))
                    {
                        match indices {
                            [index] => *index = in_row(matrix, keys) as u64,
                            _ => in_columns(matrix, keys, indices),
                        }
                    }
                },
            );
        }
    });
}

#[inline(always)]
fn in_row<B: Bits>(row: &[B], keys: Keys<B>) -> usize {
    let (mut least, mut start) = (B::max_value(), 0);
    for (number, stretch) in row.chunks(STRETCH).enumerate() {
        let own = keys.least(stretch);
        if own < least {
            (least, start) = (own, number * STRETCH);
        }
    }
    start + row[start..].iter().position(|&bits| keys.of(bits) == least).unwrap_or(0)
}

#[inline(always)]
fn in_columns<B: Bits>(matrix: &[B], keys: Keys<B>, indices: &mut [u64]) {
    let columns = indices.len();
    for (number, indices) in indices.chunks_mut(STRETCH).enumerate() {
        let mut least = [B::max_value(); STRETCH];
        indices.fill(0);
        for (place, row) in (0..).zip(matrix.chunks(columns)) {
            for ((&bits, least), index) in
                row[number * STRETCH..].iter().zip(&mut least).zip(&mut *indices)
            {
                let key = keys.of(bits);
                *index = if key < *least { place } else { *index };
                *least = key.min(*least);
            }
        }
    }
}

//! A batch norm in training, and its gradient. The channels are the columns.

use super::NormShape;
use super::sums::{ColumnSums, map, update};
use crate::{KernelError, scratch};
use itertools::izip;

/// Short rows are joined until they have this many elements, so that the loops have whole vectors.
const LEAST_WIDTH: usize = 256;

/// The matrix as long rows, of which the last may be short. Each thread has the same part in every pass.
struct Passes<'a> {
    matrix: NormShape<'a>,
    width: usize,
    part: usize,
}

impl<'a> Passes<'a> {
    fn new(matrix: NormShape<'a>) -> Self {
        let joined = LEAST_WIDTH.div_ceil(matrix.columns).next_power_of_two().min(matrix.rows);
        let part =
            matrix.rows.div_ceil(matrix.team().size).next_multiple_of(joined) * matrix.columns;
        Self { matrix, width: joined * matrix.columns, part }
    }

    /// A long row, with `f` of each channel.
    fn spread(&self, f: impl Fn(usize) -> f32) -> Result<Vec<f32>, KernelError> {
        let mut row = scratch::with_capacity(self.width)?;
        row.extend((0..self.matrix.columns).map(f));
        while row.len() < self.width {
            row.extend_from_within(..self.matrix.columns);
        }
        Ok(row)
    }

    /// Has `add` add each long row of two matrices to some sums, and writes their totals for each channel.
    fn sum<const M: usize>(
        &self,
        [a, b]: [&[f32]; 2],
        totals: [&mut [f32]; M],
        add: impl Fn(&mut [ColumnSums], &[f32], &[f32]) + Sync,
    ) -> Result<(), KernelError> {
        let Self { width, part, .. } = *self;
        let each = (0..M * a.len().div_ceil(part)).map(|_| ColumnSums::new(width));
        let mut sums = each.collect::<Result<Vec<_>, _>>()?;
        self.matrix.share(
            izip!(a.chunks(part), b.chunks(part), sums.chunks_mut(M)),
            #[inline(always)]
            |(a, b, sums)| {
                for (a, b) in a.chunks(width).zip(b.chunks(width)) {
                    add(sums, a, b);
                }
            },
        );
        let mut each = totals.into_iter().enumerate();
        each.try_for_each(|(which, totals)| {
            ColumnSums::join(sums[which..].iter().step_by(M), totals)
        })
    }

    /// Has `fill` fill each long row of `out` from those of two matrices.
    fn map(
        &self,
        [a, b]: [&[f32]; 2],
        out: &mut [f32],
        fill: impl Fn(&mut [f32], &[f32], &[f32]) + Sync,
    ) {
        let Self { width, part, .. } = *self;
        self.matrix.share(
            izip!(out.chunks_mut(part), a.chunks(part), b.chunks(part)),
            #[inline(always)]
            |(out, a, b)| {
                for (out, a, b) in izip!(out.chunks_mut(width), a.chunks(width), b.chunks(width)) {
                    fill(out, a, b);
                }
            },
        );
    }
}

pub(super) fn batch_norm(
    matrix: NormShape,
    [x, eps, weight, bias]: [&[f32]; 4],
    [y, means, inverses, variances]: [&mut [f32]; 4],
) -> Result<(), KernelError> {
    let (passes, count) = (Passes::new(matrix), matrix.rows as f32);
    passes.sum(
        [x, x],
        [means],
        #[inline(always)]
        |sums, x, _| sums[0].add([x], |[x]| x),
    )?;
    update(means, [], |total, []| total / count);
    let mean = passes.spread(|channel| means[channel])?;
    passes.sum(
        [x, x],
        [variances],
        #[inline(always)]
        |sums, x, _| sums[0].add([x, &mean], |[x, mean]| (x - mean) * (x - mean)),
    )?;
    update(variances, [], |total, []| total / count);
    map(inverses, [variances], |[variance]| {
        let steadied = variance + eps[0];
        if steadied == 0.0 { 0.0 } else { steadied.sqrt().recip() }
    });
    let scale = passes.spread(|channel| inverses[channel] * weight[channel])?;
    let bias = passes.spread(|channel| bias[channel])?;
    passes.map(
        [x, x],
        y,
        #[inline(always)]
        |y, x, _| {
            map(y, [x, &mean, &scale, &bias], |[x, mean, scale, bias]| (x - mean) * scale + bias)
        },
    );
    Ok(())
}

pub(super) fn batch_norm_gradient(
    matrix: NormShape,
    [dy, x, means, inverses, weight]: [&[f32]; 5],
    [dx, d_weight, d_bias]: [&mut [f32]; 3],
) -> Result<(), KernelError> {
    let (passes, count) = (Passes::new(matrix), matrix.rows as f32);
    let mean = passes.spread(|channel| means[channel])?;
    passes.sum(
        [dy, x],
        [d_bias, d_weight],
        #[inline(always)]
        |sums, dy, x| {
            sums[0].add([dy], |[dy]| dy);
            sums[1].add([dy, x, &mean], |[dy, x, mean]| dy * (x - mean));
        },
    )?;
    let average = passes.spread(|channel| d_bias[channel] / count)?;
    let slope = passes
        .spread(|channel| d_weight[channel] / count * inverses[channel] * inverses[channel])?;
    let scale = passes.spread(|channel| inverses[channel] * weight[channel])?;
    update(d_weight, [inverses], |moment, [inverse]| moment * inverse);
    passes.map(
        [dy, x],
        dx,
        #[inline(always)]
        |dx, dy, x| {
            map(
                dx,
                [dy, x, &mean, &average, &slope, &scale],
                |[dy, x, mean, average, slope, scale]| (dy - average - (x - mean) * slope) * scale,
            )
        },
    );
    Ok(())
}

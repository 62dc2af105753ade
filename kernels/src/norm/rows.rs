//! The kernels that have statistics for each row.

use super::sums::{ColumnSums, map, peak, sum, update};
use super::{NormShape, UNFIT};
use crate::KernelError;
use crate::vector_math::{self, maximum};
use itertools::izip;

const TASKS_PER_THREAD: usize = 4;

impl NormShape<'_> {
    /// The rows of a task.
    fn height(&self) -> usize {
        self.rows.div_ceil(TASKS_PER_THREAD * self.team().size)
    }

    /// Calls `work` with each row of `x` and of `y`. It must be inlined always.
    fn map_rows(&self, x: &[f32], y: &mut [f32], work: impl Fn(&[f32], &mut [f32]) + Sync) {
        let (columns, part) = (self.columns, self.height() * self.columns);
        self.share(
            x.chunks(part).zip(y.chunks_mut(part)),
            #[inline(always)]
            |(x, y)| {
                for (x, y) in x.chunks(columns).zip(y.chunks_mut(columns)) {
                    work(x, y);
                }
            },
        );
    }
}

pub(super) fn softmax(
    matrix: NormShape,
    x: &[f32],
    y: &mut [f32],
    options: &[i64],
) -> Result<(), KernelError> {
    let &[kind @ 0..=2] = options else { return Err(UNFIT) };
    let (is_safe, is_logarithm) = (kind == 1, kind == 2);
    matrix.map_rows(
        x,
        y,
        #[inline(always)]
        |x, y| {
            // A NaN reaches the whole row through the total.
            let shift =
                Some(peak(x)).filter(|&peak| !is_safe || peak != f32::NEG_INFINITY).unwrap_or(0.0);
            map(
                y,
                [x],
                #[inline(always)]
                |[x]| vector_math::exp(x - shift),
            );
            let total = sum([y], |[weight]| weight);
            if is_logarithm {
                let logarithm = total.ln();
                map(y, [x], |[x]| x - shift - logarithm);
            } else if total != 0.0 {
                let inverse = 1.0 / total;
                update(y, [], |weight, []| weight * inverse);
            }
        },
    );
    Ok(())
}

pub(super) fn rms_norm(matrix: NormShape, [x, eps, weight]: [&[f32]; 3], y: &mut [f32]) {
    matrix.map_rows(
        x,
        y,
        #[inline(always)]
        |x, y| {
            let inverse = (sum([x], |[x]| x * x) / x.len() as f32 + eps[0]).sqrt().recip();
            map(y, [x, weight], |[x, weight]| x * inverse * weight);
        },
    );
}

pub(super) fn layer_norm(
    matrix: NormShape,
    [x, eps, weight, bias]: [&[f32]; 4],
    [y, means, inverses]: [&mut [f32]; 3],
) {
    let (height, columns, count) = (matrix.height(), matrix.columns, matrix.columns as f32);
    let part = height * columns;
    matrix.share(
        izip!(
            x.chunks(part),
            y.chunks_mut(part),
            means.chunks_mut(height),
            inverses.chunks_mut(height)
        ),
        #[inline(always)]
        |(x, y, means, inverses)| {
            for (x, y, saved_mean, saved_inverse) in
                izip!(x.chunks(columns), y.chunks_mut(columns), means, inverses)
            {
                let mean = sum([x], |[x]| x) / count;
                // Without the mean's rounding error, equal elements become exactly 0, as in PyTorch.
                let error = sum([x], |[x]| x - mean) / count;
                let variance = sum([x], |[x]| (x - mean) * (x - mean)) / count - error * error;
                let inverse = (maximum(variance, 0.0) + eps[0]).sqrt().recip();
                map(y, [x, weight, bias], |[x, weight, bias]| {
                    (x - mean - error) * inverse * weight + bias
                });
                (*saved_mean, *saved_inverse) =
                    (if error.is_nan() { mean } else { mean + error }, inverse);
            }
        },
    );
}

pub(super) fn layer_norm_gradient(
    matrix: NormShape,
    [dy, x, means, inverses, weight]: [&[f32]; 5],
    [dx, d_weight, d_bias]: [&mut [f32]; 3],
) -> Result<(), KernelError> {
    let (height, columns, count) =
        (matrix.rows.div_ceil(matrix.team().size), matrix.columns, matrix.columns as f32);
    let (part, mut sums) = (height * columns, Vec::new());
    for _ in 0..matrix.rows.div_ceil(height) {
        sums.push([ColumnSums::new(columns)?, ColumnSums::new(columns)?]);
    }
    matrix.share(
        izip!(
            dy.chunks(part),
            x.chunks(part),
            dx.chunks_mut(part),
            means.chunks(height),
            inverses.chunks(height),
            &mut sums
        ),
        #[inline(always)]
        |(dy, x, dx, means, inverses, [of_weight, of_bias])| {
            for (dy, x, dx, &mean, &inverse) in izip!(
                dy.chunks(columns),
                x.chunks(columns),
                dx.chunks_mut(columns),
                means,
                inverses
            ) {
                let standard = |x: f32| (x - mean) * inverse;
                let average = sum([dy, weight], |[dy, weight]| dy * weight) / count;
                let moment =
                    sum([dy, weight, x], |[dy, weight, x]| dy * weight * standard(x)) / count;
                map(dx, [dy, weight, x], |[dy, weight, x]| {
                    (dy * weight - average - standard(x) * moment) * inverse
                });
                of_weight.add([dy, x], |[dy, x]| dy * standard(x));
                of_bias.add([dy], |[dy]| dy);
            }
        },
    );
    ColumnSums::join(sums.iter().map(|[of_weight, _]| of_weight), d_weight)?;
    ColumnSums::join(sums.iter().map(|[_, of_bias]| of_bias), d_bias)
}

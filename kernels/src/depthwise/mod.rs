//! `depthwise`: correlates each channel of `[batch, height, width, channels]` with its own filter, from
//! `[height, width, channels]`. Taps that meet padding are left out, so nothing is padded.
//!
//! After an [`Epilogue`], the plan has the batch and the channels, and then a [`Geometry`] for each of the two axes.
#![allow(unsafe_code)]

mod geometry;
#[cfg(test)]
mod tests;

use crate::contraction::tile::{load, most_vectors, store};
use crate::epilogue::Epilogue;
use crate::loops::block;
use crate::threads::{Team, Threads};
use crate::{Call, InvalidCall, KernelError, scratch};
use geometry::{Geometry, PIXELS, Pixels};
use pulp::{Arch, Simd, WithSimd};

/// About how many elements of a row of the output are one task.
const TASK_ELEMENTS: usize = 8 << 10;

pub(crate) fn depthwise(arch: Arch, mut call: Call) -> Result<(), KernelError> {
    let epilogue = &Epilogue::take(&mut call)?;
    let Call {
        plan: &[batch, channels, ref axes @ ..],
        operands: [input, filter],
        results: [output],
        threads,
    } = call
    else {
        return Err(InvalidCall("other than two operands and one result"));
    };
    let (input, filter, output) = (input.elements()?, filter.elements()?, output.elements()?);
    let unfit = || InvalidCall("a plan that leaves its buffers");
    let (&[down, across], []) = axes.as_chunks() else { return Err(unfit()) };
    let (down, across) = Geometry::new(down).zip(Geometry::new(across)).ok_or_else(unfit)?;
    let has = |length: usize, sizes: [i64; 4]| {
        sizes.into_iter().try_fold(1_i64, |all, size| all.checked_mul(size).filter(|_| size > 0))
            == Some(length as i64)
    };
    let fits = has(input.len(), [batch, down.inputs, across.inputs, channels])
        && has(filter.len(), [1, down.taps, across.taps, channels])
        && has(output.len(), [batch, down.outputs, across.outputs, channels]);
    fits.then_some(()).ok_or_else(unfit)?;
    let images = Images { input, filter, down, across, channels: channels as usize };
    arch.dispatch(DepthwiseJob { images, output, epilogue, threads })
}

/// Operands that have the plan's sizes.
struct Images<'a> {
    input: &'a [f32],
    filter: &'a [f32],
    down: Geometry,
    across: Geometry,
    channels: usize,
}

struct DepthwiseJob<'a> {
    images: Images<'a>,
    output: &'a mut [f32],
    epilogue: &'a Epilogue<'a>,
    threads: &'a dyn Threads,
}

impl WithSimd for DepthwiseJob<'_> {
    type Output = Result<(), KernelError>;

    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { ref images, mut output, epilogue, threads } = self;
        let (width, channels, length) =
            (images.across.outputs as usize, images.channels, output.len());
        let span =
            width.div_ceil((width * channels).div_ceil(TASK_ELEMENTS)).next_multiple_of(PIXELS);
        let mut spans = scratch::with_capacity(width.div_ceil(span))?;
        for index in 0..width.div_ceil(span) {
            spans.push(images.across.tiles(block(index, span, width))?);
        }
        let tasks = (0..length / (width * channels) * spans.len()).map(|task| {
            let (row, pixels) = (task / spans.len(), block(task % spans.len(), span, width));
            let part = output.split_off_mut(..pixels.len() * channels).unwrap_or_default();
            (row, (row * width + pixels.start) * channels, &spans[task % spans.len()], part)
        });
        let products = length as f64 * (images.filter.len() / channels + 4) as f64;
        Team::for_work(threads, products / S::F32_LANES as f64 + epilogue.cycles(length)).share(
            tasks,
            |tasks| {
                for (row, first, tiles, part) in tasks {
                    let start_of_row =
                        part.as_mut_ptr().wrapping_sub(first - row * width * channels);
                    // SAFETY: the tiles are those of this part of the output.
                    unsafe { images.correlate_row(simd, row, tiles, start_of_row) };
                    epilogue.apply(simd, first, part);
                }
            },
        );
        Ok(())
    }
}

impl Images<'_> {
    /// # Safety
    /// `row` must count the rows of all the output's images, and `out` be its start. The tiles' pixels must be this thread's.
    unsafe fn correlate_row<S: Simd>(&self, simd: S, row: usize, tiles: &[Pixels], out: *mut f32) {
        let Self { down, across, channels, .. } = *self;
        let (image, reach) = (row / down.outputs as usize, down.reach(row % down.outputs as usize));
        let input =
            (image * down.inputs as usize + reach.input) * across.inputs as usize * channels;
        let filter = reach.tap * across.taps as usize * channels;
        let vectors = channels.div_ceil(S::F32_LANES);
        let panel = vectors.div_ceil(vectors.div_ceil(most_vectors::<S>())) * S::F32_LANES;
        for first in (0..channels).step_by(panel) {
            let strip = Strip {
                images: self,
                tiles,
                rows: reach.count,
                input: self.input[input + first..].as_ptr(),
                filter: self.filter[filter + first..].as_ptr(),
                out: out.wrapping_add(first),
                width: panel.min(channels - first),
            };
            match strip.width.div_ceil(S::F32_LANES) {
                4 if most_vectors::<S>() == 4 => simd.vectorize(FixedStrip::<4>(&strip)),
                3 if most_vectors::<S>() == 4 => simd.vectorize(FixedStrip::<3>(&strip)),
                2 => simd.vectorize(FixedStrip::<2>(&strip)),
                _ => simd.vectorize(FixedStrip::<1>(&strip)),
            }
        }
    }
}

/// Some channels of some pixels of a row. The pointers are at the first of those channels, in the first
/// pixel of that row and of the first of the `rows` that it reads.
struct Strip<'a> {
    images: &'a Images<'a>,
    tiles: &'a [Pixels],
    rows: usize,
    input: *const f32,
    filter: *const f32,
    out: *mut f32,
    width: usize,
}

/// A strip of `V` vectors.
struct FixedStrip<'a, const V: usize>(&'a Strip<'a>);

impl<const V: usize> WithSimd for FixedStrip<'_, V> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Images { down, across, channels, .. } = *self.0.images;
        let [[tap_rows, input_rows], along] =
            [down.steps(), across.steps()].map(|steps| steps.map(|step| step * channels as isize));
        let steps = [
            [
                tap_rows.wrapping_mul(across.taps as isize),
                input_rows.wrapping_mul(across.inputs as isize),
            ],
            along,
        ];
        // With a constant width, the compiler drops the masks.
        match self.0.width - (V - 1) * S::F32_LANES {
            last if last == S::F32_LANES => self.tiles(simd, steps, S::F32_LANES),
            last => self.tiles(simd, steps, last),
        }
    }
}

#[allow(
    clippy::needless_range_loop,
    reason = "the compiler unrolls these, and keeps all in registers"
)]
impl<const V: usize> FixedStrip<'_, V> {
    #[inline(always)]
    fn tiles<S: Simd>(&self, simd: S, steps: [[isize; 2]; 2], last_width: usize) {
        for pixels in self.0.tiles {
            match pixels.count {
                PIXELS => self.tile::<S, PIXELS>(simd, pixels, steps, last_width),
                3 => self.tile::<S, 3>(simd, pixels, steps, last_width),
                2 => self.tile::<S, 2>(simd, pixels, steps, last_width),
                _ => self.tile::<S, 1>(simd, pixels, steps, last_width),
            }
        }
    }

    /// `down` and `along` are the elements from one tap to the next, in the filter and in the input.
    #[inline(always)]
    fn tile<S: Simd, const P: usize>(
        &self,
        simd: S,
        pixels: &Pixels,
        [down, along]: [[isize; 2]; 2],
        last_width: usize,
    ) {
        let Strip { images: &Images { across, channels, .. }, rows, input, filter, out, .. } =
            *self.0;
        let width = |vector: usize| if vector + 1 < V { S::F32_LANES } else { last_width };
        let (filter, input) = (
            filter.wrapping_add(pixels.reach.tap * channels),
            input.wrapping_add(pixels.reach.input * channels),
        );
        let (stride, spacing) =
            (across.stride as usize * channels, across.spacing as usize * channels);
        let mut sums = [[simd.splat_f32s(0.0); V]; P];
        // SAFETY: a reach has only taps of the filter and elements of the input, and the pixels are this thread's.
        unsafe {
            for row in 0..rows as isize {
                let (mut filter, mut input) =
                    (filter.wrapping_offset(row * down[0]), input.wrapping_offset(row * down[1]));
                for _ in 0..pixels.reach.count {
                    for vector in 0..V {
                        let weight = load(simd, filter.add(vector * S::F32_LANES), width(vector));
                        for pixel in 0..P {
                            let x = load(
                                simd,
                                input.add(pixel * stride + vector * S::F32_LANES),
                                width(vector),
                            );
                            sums[pixel][vector] =
                                simd.mul_add_e_f32s(x, weight, sums[pixel][vector]);
                        }
                    }
                    (filter, input) =
                        (filter.wrapping_offset(along[0]), input.wrapping_offset(along[1]));
                }
            }
            for pixel in 0..P {
                for vector in 0..V {
                    let place = pixels.first * channels + pixel * spacing + vector * S::F32_LANES;
                    store(simd, out.add(place), width(vector), sums[pixel][vector]);
                }
            }
        }
    }
}

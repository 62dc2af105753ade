//! `grid_sample` in two and three dimensions, and its gradients.

use super::interpolation::cubic_weights_and_slopes;
use crate::factory::evenly_spaced;
use crate::prelude::{filled, leading};
use opwright_ir::{
    DType, Meta, Result, Value, abs, broadcast_to, cast, concatenate, dot, ensure, floor, gather,
    ge, gt, iota, lt, minimum, move_axis, narrow, reshape, round, scatter, select, sum_over, widen,
    zeros,
};

const LINEAR: i64 = 0;
const NEAREST: i64 = 1;
const CUBIC: i64 = 2;
const ZEROS: i64 = 0;
const REFLECTION: i64 = 2;

/// How an input of `[batch, channels, ..]` is read at the points of a grid.
pub struct GridSampling {
    lengths: Vec<i64>,
    /// The sizes of the grid, without its coordinates.
    points: Vec<i64>,
    interpolation: i64,
    padding: i64,
    aligns_corners: bool,
}

/// One element that a point reads along one axis.
#[derive(Clone, Copy)]
struct GridTap {
    place: Value,
    weight: Value,
    /// The weight's derivative by the grid's coordinate.
    slope: Value,
}

impl GridSampling {
    /// Of images with `lengths`. `modes` are ATen's numbers for the interpolation and the padding.
    pub fn new(
        lengths: &[i64],
        grid: &Meta,
        modes: [i64; 2],
        aligns_corners: bool,
    ) -> Result<Self> {
        let [interpolation, padding] = modes;
        ensure!(!lengths.contains(&0), "No image can be empty, but their sizes are {lengths:?}.");
        ensure!(
            (LINEAR..=CUBIC).contains(&interpolation) && (ZEROS..=REFLECTION).contains(&padding),
            "There is no such mode."
        );
        Ok(Self {
            lengths: lengths.to_vec(),
            points: leading(grid, 1)?,
            interpolation,
            padding,
            aligns_corners,
        })
    }

    /// The output.
    pub fn sample(&self, input: Value, grid: Value) -> Value {
        let pixels = as_pixels(move_axis(input, 1, input.rank() - 1));
        let term = |taps: &Vec<GridTap>| self.read(pixels, taps) * product(taps, None);
        move_axis(total(self.corners(grid).iter().map(term)), input.rank() - 1, 1)
    }

    /// The gradients of the input and of the grid.
    pub fn gradients(&self, grad: Value, input: Value, grid: Value) -> (Value, Value) {
        let last = input.rank() - 1;
        let (grad, input) = (move_axis(grad, 1, last), move_axis(input, 1, last));
        let (corners, pixels) = (self.corners(grid), as_pixels(input));
        let spread = |sum, taps: &Vec<GridTap>| {
            let pixel = reshape(self.pixel(taps), &self.points);
            scatter(sum, &[0], &[pixel], grad * product(taps, None), |a, b| a + b)
        };
        let along = |axis| {
            let term = |taps: &Vec<GridTap>| self.read(pixels, taps) * product(taps, Some(axis));
            let slope = sum_over(grad * total(corners.iter().map(term)), &[last]);
            reshape(slope, &[&slope.sizes()[..], &[1]].concat())
        };
        let slopes: Vec<Value> = (0..self.lengths.len()).rev().map(along).collect();
        let grad_input = reshape(corners.iter().fold(zeros(pixels), spread), &input.sizes());
        (move_axis(grad_input, last, 1), concatenate(&slopes, last))
    }

    /// Each choice of one tap for each axis. The grid lists its coordinates from the last axis on.
    fn corners(&self, grid: Value) -> Vec<Vec<GridTap>> {
        let mut corners = vec![Vec::new()];
        for (coordinate, &length) in (0..self.lengths.len() as i64).rev().zip(&self.lengths) {
            let taps = self.taps(narrow(grid, grid.rank() - 1, coordinate, 1), length);
            let extended = |corner: &Vec<GridTap>| -> Vec<_> {
                taps.iter().map(|&tap| [&corner[..], &[tap]].concat()).collect()
            };
            corners = corners.iter().flat_map(extended).collect();
        }
        corners
    }

    fn taps(&self, coordinate: Value, length: i64) -> Vec<GridTap> {
        let scale = (length - i64::from(self.aligns_corners)) as f64 / 2.0;
        let position = (coordinate + 1.0) * scale - if self.aligns_corners { 0.0 } else { 0.5 };
        let one = zeros(position) + 1.0;
        if self.interpolation == CUBIC {
            let (start, (weights, slopes)) =
                (floor(position), cubic_weights_and_slopes(position - floor(position)));
            let place = |step: usize| self.padded(start + (step as f64 - 1.0), length).0;
            let tap = |step| GridTap {
                place: place(step),
                weight: weights[step],
                slope: slopes[step] * scale,
            };
            return (0..4).map(tap).collect();
        }
        let (position, direction) = self.padded(position, length);
        if self.interpolation == NEAREST {
            return vec![GridTap { place: round(position), weight: one, slope: zeros(one) }];
        }
        let (place, slope) = (floor(position), one * direction * scale);
        vec![
            GridTap { place, weight: place + 1.0 - position, slope: -slope },
            GridTap { place: place + 1.0, weight: position - place, slope },
        ]
    }

    /// Where the padding takes `position`, and the derivative of that.
    fn padded(&self, mut position: Value, length: i64) -> (Value, Value) {
        let mut direction = zeros(position) + 1.0;
        if self.padding == ZEROS {
            return (position, direction);
        }
        let (last, edge) = ((length - 1) as f64, if self.aligns_corners { 0.0 } else { -0.5 });
        let span = last - 2.0 * edge;
        if self.padding == REFLECTION && span > 0.0 {
            let distance = abs(position - edge);
            let rest = distance - floor(distance / (2.0 * span)) * (2.0 * span);
            direction = select(gt(rest, span) ^ lt(position, edge), -direction, direction);
            position = minimum(rest, 2.0 * span - rest) + edge;
        }
        let is_inside = gt(position, 0) & lt(position, last);
        (select(gt(position, 0), minimum(position, last), 0), select(is_inside, direction, 0))
    }

    /// The number of the pixel at `taps`, within the batch. One outside its image, or at NaN, is −1.
    fn pixel(&self, taps: &[GridTap]) -> Value {
        let sizes = [&self.points[..], &[1]].concat();
        let within = |number: Value, (tap, &length): (&GridTap, &i64)| {
            let is_inside = ge(number, 0) & ge(tap.place, 0) & lt(tap.place, length as f64);
            select(is_inside, number * length + cast(tap.place, DType::I64), -1)
        };
        taps.iter().zip(&self.lengths).fold(iota(&sizes, 0), within)
    }

    /// The channels of `pixels` at `taps`, and zeros outside the image.
    fn read(&self, pixels: Value, taps: &[GridTap]) -> Value {
        let pixel = self.pixel(taps);
        select(lt(pixel, 0), 0, gather(pixels, &[0], &[reshape(pixel, &self.points)]))
    }
}

/// Channels-last images, as a matrix with a row for each pixel.
fn as_pixels(images: Value) -> Value {
    let sizes = images.sizes();
    let (pixels, channels) = sizes.split_at(sizes.len() - 1);
    reshape(images, &[pixels.iter().product(), channels[0]])
}

/// The product of the weights, or its derivative along one axis.
fn product(taps: &[GridTap], derived: Option<usize>) -> Value {
    let factor =
        |(axis, tap): (usize, &GridTap)| if derived == Some(axis) { tap.slope } else { tap.weight };
    taps.iter().enumerate().map(factor).fold(1.0.into(), |all: Value, each| all * each)
}

fn total(terms: impl Iterator<Item = Value>) -> Value {
    terms.fold(0.0.into(), |sum: Value, term| sum + term)
}

/// Each step is rounded to `dtype`, as in PyTorch, whose gradient takes the same points.
fn pixel_centres(count: i64, aligns_corners: bool, dtype: DType) -> Value {
    if count <= 1 {
        return filled(dtype, &[count], 0);
    }
    let centres = evenly_spaced(filled(dtype, &[], -1), filled(dtype, &[], 1), count);
    if aligns_corners {
        return centres;
    }
    cast(widen(cast(widen(centres) * (count - 1), dtype)) / count, dtype)
}

/// `affine_grid`: each point of an image, from −1 to 1 along each axis, under the maps `theta`.
pub fn affine_points(theta: Value, aligns_corners: bool, out: &Meta) -> Value {
    let (rank, dtype) = (out.rank(), theta.dtype());
    let points = [&out.sizes()[1..rank - 1], &[1]].concat();
    let coordinate = |axis: usize| {
        let mut along = vec![1; points.len()];
        along[axis] = points[axis];
        broadcast_to(reshape(pixel_centres(points[axis], aligns_corners, dtype), &along), &points)
    };
    let ones = filled(dtype, &points, 1);
    let columns: Vec<Value> = (0..rank - 2).rev().map(coordinate).chain([ones]).collect();
    let base =
        reshape(concatenate(&columns, rank - 2), &[points.iter().product(), rank as i64 - 1]);
    let base = broadcast_to(base, &[&out.sizes()[..1], &base.sizes()[..]].concat());
    reshape(dot(base, move_axis(theta, 1, 2)), out.sizes())
}

//! The taps with which each kind of interpolation reads one axis.
//!
//! Which element a position falls on turns on rounding, so positions are computed in the same
//! precision and by the same steps as in PyTorch's CPU kernels.

use super::stencil::Tap;
use std::f64::consts::PI;
use std::ops::{Add, Mul, Sub};

/// The curve that weighs the elements around a position, in an antialiased interpolation.
#[derive(Clone, Copy, Debug)]
pub enum Filter {
    /// That of linear interpolation.
    Triangle,
    /// Keys' cubic, with Pillow's constant of −0.5.
    Cubic,
    /// A sinc in a window of three lobes.
    Lanczos,
}

impl Filter {
    fn radius(self) -> f64 {
        match self {
            Self::Triangle => 1.0,
            Self::Cubic => 2.0,
            Self::Lanczos => 3.0,
        }
    }

    fn weight_at(self, distance: f64) -> f64 {
        let sinc = |t: f64| if t == 0.0 { 1.0 } else { (PI * t).sin() / (PI * t) };
        match self {
            _ if distance >= self.radius() => 0.0,
            Self::Triangle => 1.0 - distance,
            Self::Cubic if distance < 1.0 => near_cubic(distance, -0.5),
            Self::Cubic => far_cubic(distance, -0.5),
            Self::Lanczos => sinc(distance) * sinc(distance / 3.0),
        }
    }
}

/// The constant of Keys' cubic where it is not antialiased.
pub(super) const CUBIC_CONSTANT: f64 = -0.75;

/// A number, or a tensor of them.
pub(super) trait Real:
    Copy
    + Mul<Output = Self>
    + Mul<f64, Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
{
}

impl Real for f64 {}
impl Real for opwright_ir::Value {}

fn near_cubic<T: Real>(t: T, a: f64) -> T {
    (t * (a + 2.0) - (a + 3.0)) * t * t + 1.0
}

fn far_cubic<T: Real>(t: T, a: f64) -> T {
    ((t * a - 5.0 * a) * t + 8.0 * a) * t - 4.0 * a
}

/// The weights of the four elements around a position that lies `t` past the second.
pub(super) fn cubic_weights<T: Real>(t: T) -> [T; 4] {
    let (a, back) = (CUBIC_CONSTANT, t * -1.0);
    [far_cubic(t + 1.0, a), near_cubic(t, a), near_cubic(back + 1.0, a), far_cubic(back + 2.0, a)]
}

/// An axis that goes from one size to another.
#[derive(Clone, Copy)]
pub(super) struct ResampledAxis {
    pub from: i64,
    pub to: i64,
    /// The factor that the caller gave, which can differ from `to / from`.
    pub scale: Option<f64>,
    pub aligns_corners: bool,
    /// Whether positions are `f64` and not `f32`.
    pub is_precise: bool,
}

impl ResampledAxis {
    /// The element on which the corner of `place` falls, or its centre if `is_exact`.
    pub(super) fn nearest(self, place: i64, is_exact: bool, is_vectorized: bool) -> Vec<Tap> {
        let position = match (is_exact, is_vectorized) {
            (false, true) if self.to == self.from => return vec![(place, 1.0)],
            (false, true) if self.to == 2 * self.from => return vec![(place / 2, 1.0)],
            (false, _) => place as f64 * self.step(),
            (true, true) => (place as f64 + 0.5) * self.step(),
            (true, false) => self.position(place) + 0.5,
        };
        vec![(self.split(position).0, 1.0)]
    }

    pub(super) fn linear(self, place: i64) -> Vec<Tap> {
        if self.from == self.to {
            return vec![(place, 1.0), (place, 0.0)];
        }
        let (index, fraction) = self.split(self.position(place).max(0.0));
        self.clamped(index, &[1.0 - fraction, fraction])
    }

    pub(super) fn cubic(self, place: i64) -> Vec<Tap> {
        let (index, fraction) = self.split(self.position(place));
        self.clamped(index - 1, &cubic_weights(fraction))
    }

    /// `filter`, stretched over as many elements as one result stands for.
    pub(super) fn antialiased(self, place: i64, filter: Filter) -> Vec<Tap> {
        let stretch = self.step().max(1.0);
        let centre = self.rounded(self.step() * (place as f64 + 0.5));
        let radius = self.rounded(filter.radius() * stretch);
        let edge = |position: f64| ((self.rounded(position) + 0.5) as i64).clamp(0, self.from);
        let weight = |index: i64| filter.weight_at((index as f64 - centre + 0.5).abs() / stretch);
        let indices = edge(centre - radius)..edge(centre + radius);
        let total: f64 = indices.clone().map(weight).sum();
        let total = if total == 0.0 { 1.0 } else { total };
        indices.map(|index| (index, weight(index) / total)).collect()
    }

    /// Each element, by the share of `place` that it covers. As in OpenCV, slivers do not count.
    pub(super) fn covered(self, place: i64) -> Vec<Tap> {
        let start = place as f64 * self.step();
        let end = (start + self.step()).min(self.from as f64);
        let overlap = |index: i64| end.min(index as f64 + 1.0) - start.max(index as f64);
        let indices = (start as i64..end.ceil() as i64).filter(|&index| overlap(index) > 1e-3);
        // OpenCV keeps the weights in single precision, whatever the image has.
        indices.map(|index| (index, f64::from((overlap(index) / (end - start)) as f32))).collect()
    }

    /// OpenCV's stand-in for [`Self::covered`] where an image grows along any axis.
    pub(super) fn straddled(self, place: i64) -> Vec<Tap> {
        let index = (place as f64 * self.step()) as i64;
        let beyond = (place + 1) as f64 - (index as f64 + 1.0) / self.step();
        let fraction = (beyond as f32).max(0.0).fract();
        self.clamped(index, &[1.0 - fraction, fraction].map(f64::from))
    }

    /// How far apart in the input two neighbours of the output lie.
    pub(super) fn step(self) -> f64 {
        self.rounded(match self.scale {
            _ if self.aligns_corners && self.to == 1 => 0.0,
            _ if self.aligns_corners => (self.from - 1) as f64 / (self.to - 1) as f64,
            Some(scale) => 1.0 / scale,
            None => self.from as f64 / self.to as f64,
        })
    }

    /// Where `place` lies in the input. PyTorch's kernels compile to a fused multiply-add here.
    fn position(self, place: i64) -> f64 {
        let shift = if self.aligns_corners { 0.0 } else { 0.5 };
        self.rounded((place as f64 + shift).mul_add(self.step(), -shift))
    }

    /// The element at or before `position`, and how far past it that lies. PyTorch rounds even an
    /// `f64` to `f32` first.
    fn split(self, position: f64) -> (i64, f64) {
        let index = ((position as f32).floor() as i64).min(self.from - 1);
        (index, (position - index as f64).clamp(0.0, 1.0))
    }

    /// Neighbours from `first` with these weights. One beyond an edge takes the edge.
    fn clamped(self, first: i64, weights: &[f64]) -> Vec<Tap> {
        let index = |offset: i64| first.saturating_add(offset).clamp(0, self.from - 1);
        (0..).map(index).zip(weights.iter().copied()).collect()
    }

    fn rounded(self, number: f64) -> f64 {
        if self.is_precise { number } else { f64::from(number as f32) }
    }
}

/// The weights of four neighbours around `fraction`, and their derivatives by it.
pub(super) fn cubic_weights_and_slopes<T: Real>(fraction: T) -> ([T; 4], [T; 4]) {
    const A: f64 = -0.75;
    let (t, rest) = (fraction, fraction * -1.0 + 1.0);
    let near_slope = |t: T| (t * (3.0 * (A + 2.0)) - 2.0 * (A + 3.0)) * t;
    let far_slope = |t: T| (t * (3.0 * A) - 10.0 * A) * t + 8.0 * A;
    (
        cubic_weights(fraction),
        [far_slope(t + 1.0), near_slope(t), near_slope(rest) * -1.0, far_slope(rest + 1.0) * -1.0],
    )
}
